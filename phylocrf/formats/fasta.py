"""FASTA, read in pieces so that neither a chromosome nor a line has to fit in memory."""

from collections.abc import Iterator

import numpy as np

from phylocrf.errors import InputError
from phylocrf.formats.files import MAX_LINE, Source, decode
from phylocrf.formats.genes.gff3 import escape
from phylocrf.genome.region import A, C, G, N, T

LOWER_CASE = 8
"""Added to the code of A, C, G or T."""
NOT_DNA = 255
LINE_WIDTH = 60


def _codes() -> np.ndarray:
    codes = np.full(256, NOT_DNA, np.uint8)
    codes[list(b"NRYSWKMBDHVXnryswkmbdhvx")] = N
    codes[list(b"ACGTU")] = A, C, G, T, T
    codes[list(b"acgtu")] = codes[list(b"ACGTU")] + LOWER_CASE
    return codes


CODES = _codes()
"""The code of each byte. Ambiguous bases are N."""
_TRANSLATION = CODES.tobytes()
_BLANKS = b" \t\n"


def read_fasta(source: Source) -> Iterator[str | bytes]:
    """The name of each record, and after it the CODES of its bases in any number of pieces."""
    names: set[str] = set()
    for line, is_header, text in pieces(source):
        if is_header:
            name = decode(b"".join(text.split(maxsplit=1)[:1]))
            if not name or name in names:
                problem = f"the name {name} is used twice" if name else "a sequence has no name"
                raise InputError(problem, source.path, line)
            names.add(name)
            yield name
        elif codes := text.translate(_TRANSLATION, _BLANKS):
            if not names:
                raise InputError("not FASTA: expected a line that begins with >", source.path, line)
            if NOT_DNA in codes:
                letter = text.translate(None, _BLANKS)[codes.index(NOT_DNA)]
                line += text.count(b"\n", 0, text.index(letter))
                raise InputError(f"expected DNA, and found {chr(letter)!r}", source.path, line)
            yield codes


def pieces(source: Source) -> Iterator[tuple[int, bool, bytes]]:
    """Whole headers and stretches of sequence, each after its line number and whether it is a header."""
    line, unfinished = 1, b""
    for chunk in source.text():
        bases, *records = (unfinished + chunk).split(b">")
        yield line, False, bases
        line += bases.count(b"\n")
        unfinished = b""
        parts: list[bytes] = []
        for record in records:
            header, newline, bases = record.partition(b"\n")
            parts.append(header)  # A description may itself hold ">".
            if newline:
                yield line, True, b">".join(parts)
                yield line + 1, False, bases
                line += record.count(b"\n")
                parts = []
        if parts:
            unfinished = b">".join([b"", *parts])
        if len(unfinished) > MAX_LINE:
            raise InputError(f"a header is longer than the limit of {MAX_LINE >> 20} MB", source.path, line)


def format_record(name: str, letters: str) -> str:
    lines = (letters[start : start + LINE_WIDTH] for start in range(0, len(letters), LINE_WIDTH))
    return "\n".join([f">{escape(name)}", *lines, ""])
