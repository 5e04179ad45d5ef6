"""BED12 alignments and junctions, and bedGraph."""

import math
from collections.abc import Iterator
from itertools import pairwise

from phylocrf.formats.evidence.records import (
    NUMBERS,
    STRANDS,
    TRANSCRIPTS,
    EvidenceRecord,
    RecordBatch,
    columns,
    count,
    in_batches,
    integers,
    parse_table,
    spliced,
)
from phylocrf.formats.files import Source
from phylocrf.formats.genes.gff import coordinate
from phylocrf.genome.genes import Interval
from phylocrf.genome.region import Hint

_EXPECTED = "a BED12 row: 12 columns, ending in the lists of block sizes and starts"


def read_alignments(source: Source) -> Iterator[RecordBatch]:
    return in_batches(TRANSCRIPTS, parse_table(source.lines(), _alignment, _EXPECTED, source.path))


def read_junctions(source: Source) -> Iterator[RecordBatch]:
    """The two blocks of a row are the anchors of its reads, and the score is their number."""
    return in_batches(TRANSCRIPTS, parse_table(source.lines(), _junction, _EXPECTED, source.path))


def read_bedgraph(source: Source) -> Iterator[RecordBatch]:
    expected = "a bedGraph row: a sequence, a start, a greater end and a number"
    return in_batches(NUMBERS, parse_table(source.lines(), _number, expected, source.path))


def are_junctions(rows: list[list[str]]) -> bool:
    """Whether all rows have two blocks, and are called junctions or else differ in their introns as reads would not."""
    try:
        introns = [(row[0], row[5], left[1], right[0]) for row in rows for left, right in [_blocks(row)]]
    except (ValueError, LookupError):
        return False
    return all("junc" in row[3].lower() for row in rows) or len(set(introns)) == len(introns)


def _blocks(fields: list[str]) -> list[Interval]:
    left = coordinate(fields[1])
    sizes_and_starts = zip(integers(fields[10]), integers(fields[11]), strict=True)
    return [(left + start, left + start + size) for size, start in sizes_and_starts]


def _alignment(line: str) -> Iterator[EvidenceRecord]:
    fields = columns(line)
    return spliced(fields[0], _blocks(fields), 0)


def _junction(line: str) -> Iterator[EvidenceRecord]:
    fields = columns(line)
    reads = 1 if fields[4] == "." else count(fields[4]) or 1
    for (_, start), (end, _) in pairwise(_blocks(fields)):
        yield fields[0], start, end, Hint.INTRON, STRANDS.get(fields[5], 0), reads


def _number(line: str) -> Iterator[EvidenceRecord]:
    sequence, start, end, text = line.split()
    value = 0.0 if text in (".", "NA") else float(text)
    yield sequence, coordinate(start), coordinate(end), Hint.NUMBER, 0, 0 if math.isnan(value) else value
