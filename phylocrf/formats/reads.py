"""Transcripts and reads that are not yet aligned, in FASTA or FASTQ."""

import re
from collections.abc import Iterator

from phylocrf.errors import InputError
from phylocrf.formats.fasta import pieces
from phylocrf.formats.files import Source, decode
from phylocrf.formats.proteins import holds_proteins, is_fasta

_NOT_A_BASE = re.compile(r"[^ACGTUNRYSWKMBDHVX]", re.IGNORECASE)
_FASTQ = "expected FASTQ: a line that begins with @, the bases, a line that begins with +, and a quality for each base"


def holds_reads(source: Source) -> bool:
    lines = [line for line in source.first_lines() if line.strip()][:2]
    is_fastq = len(lines) == 2 and lines[0].startswith("@") and lines[1].strip().isalpha()
    return is_fastq or (is_fasta(source) and not holds_proteins(source))


def read_reads(source: Source) -> Iterator[str]:
    """The bases of each record."""
    for line, bases in _fasta(source) if is_fasta(source) else _fastq(source):
        if wrong := _NOT_A_BASE.search(bases):
            raise InputError(f"expected bases in this record, and found {wrong[0]!r}", source.path, line)
        yield bases


def _fasta(source: Source) -> Iterator[tuple[int, str]]:
    first, held = 0, bytearray()
    for line, is_header, text in pieces(source):
        if is_header:
            if first:
                yield first, decode(bytes(held))
            first, held = line, bytearray()
        else:
            held += text.translate(None, b" \t\n")
    yield first, decode(bytes(held))


def _fastq(source: Source) -> Iterator[tuple[int, str]]:
    lines = source.lines()
    for number, header in lines:
        if header.strip():
            bases, plus, qualities = (next(lines, (0, ""))[1].strip() for _ in range(3))
            if not (header.startswith("@") and plus.startswith("+") and len(bases) == len(qualities)):
                raise InputError(_FASTQ, source.path, number)
            yield number, bases
