"""Proteins in FASTA."""

import re
import string
from collections.abc import Iterator

from phylocrf.errors import InputError
from phylocrf.formats.fasta import pieces
from phylocrf.formats.files import Source, decode

RESIDUES = b"ACDEFGHIKLMNPQRSTVWYX"

_SKIPPED = b" \t\n-"
_NOT_PROTEIN = 0
_SAMPLE, _NUCLEOTIDES = 200, 0.9  # so many lines hold DNA or RNA if more than this share of their letters could
_UNIPROT_TAGS = re.compile(r" (OS|OX|GN|PE|SV|n|Tax)=.*")
_FULL_NAME = re.compile(r"(?:Rec|Sub)Name: Full=([^;]*)")


def _letters() -> bytes:
    """Rare and ambiguous residues, and the star or dot of a stop, are X."""
    letters = bytearray([_NOT_PROTEIN] * 256)
    for letter in (string.ascii_letters + "*.").encode():
        letters[letter] = upper if (upper := ord(chr(letter).upper())) in RESIDUES else ord("X")
    return bytes(letters)


_LETTERS = _letters()


def is_fasta(source: Source) -> bool:
    return next((line for line in source.first_lines() if line.strip()), "").startswith(">")


def holds_proteins(source: Source) -> bool:
    letters = "".join(line.strip() for line in source.first_lines()[:_SAMPLE] if not line.startswith(">")).upper()
    return is_fasta(source) and sum(map(letters.count, "ACGTUN")) <= _NUCLEOTIDES * len(letters)


def read_proteins(source: Source) -> Iterator[tuple[bytes, bytes]]:
    """Each record's header, and its RESIDUES without a final stop. Names may repeat."""
    header = None
    held: list[bytes] = []
    for line, is_header, text in pieces(source):
        if is_header:
            if header is not None:
                yield header, b"".join(held).rstrip(b"X")
            header, held = text, []
        elif residues := text.translate(_LETTERS, _SKIPPED):
            if _NOT_PROTEIN in residues:
                letter = text.translate(None, _SKIPPED)[residues.index(_NOT_PROTEIN)]
                line += text.count(b"\n", 0, text.index(letter))
                raise InputError(f"expected a protein, and found {chr(letter)!r}", source.path, line)
            held.append(residues)
    if header is not None:
        yield header, b"".join(held).rstrip(b"X")


def name_and_description(header: bytes) -> tuple[str, str]:
    """Without UniProt's tags, and without the further titles that NCBI joins on with Ctrl-A."""
    name, _, description = " ".join(decode(header).partition("\x01")[0].split()).partition(" ")
    return name or "unnamed", full[1] if (full := _FULL_NAME.match(description)) else _UNIPROT_TAGS.sub("", description)
