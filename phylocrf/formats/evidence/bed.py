"""BED12 alignments and junctions, bedGraph and wiggle."""

import math
from collections.abc import Iterator
from itertools import pairwise

from phylocrf.formats.evidence.records import (
    NUMBERS,
    STRANDS,
    TRANSCRIPTS,
    EvidenceRecord,
    RecordBatch,
    count,
    in_batches,
    parse_table,
    spliced,
)
from phylocrf.formats.files import Source
from phylocrf.formats.genes.bed import ROW, blocks
from phylocrf.formats.tables import columns, coordinate
from phylocrf.genome.region import Hint

WIGGLE_HEADERS = ("fixedStep", "variableStep")


def read_alignments(source: Source) -> Iterator[RecordBatch]:
    return in_batches(TRANSCRIPTS, parse_table(source.lines(), _alignment, ROW, source.path))


def read_junctions(source: Source) -> Iterator[RecordBatch]:
    """The two blocks of a row are the anchors of its reads, and the score is their number."""
    return in_batches(TRANSCRIPTS, parse_table(source.lines(), _junction, ROW, source.path))


def read_bedgraph(source: Source) -> Iterator[RecordBatch]:
    expected = "a bedGraph row: a sequence, a start, a greater end and a number"
    return in_batches(NUMBERS, parse_table(source.lines(), _number, expected, source.path))


def read_wiggle(source: Source) -> Iterator[RecordBatch]:
    sequence, position, step, span = "", 0, 0, 1

    def parse(line: str) -> Iterator[EvidenceRecord]:
        nonlocal sequence, position, step, span
        fields = line.split()
        if fields[0] in WIGGLE_HEADERS:
            header = dict(field.split("=", 1) for field in fields[1:])
            sequence, span = header["chrom"], coordinate(header.get("span", "1"))
            fixed = fields[0] == "fixedStep"
            position, step = (coordinate(header["start"]) - 1, coordinate(header.get("step", "1"))) if fixed else (0, 0)
        elif len(fields) == 4:
            yield from _number(line)
        elif len(fields) != (1 if step else 2):
            raise ValueError
        else:
            start = position if step else coordinate(fields[0]) - 1
            position += step
            yield sequence, start, start + span, Hint.NUMBER, 0, _value(fields[-1])

    expected = "wiggle: a number after fixedStep, or a position and a number after variableStep"
    return in_batches(NUMBERS, parse_table(source.lines(), parse, expected, source.path))


def are_junctions(rows: list[list[str]]) -> bool:
    """Whether all rows have two blocks, and either all are called junctions or no intron is repeated."""
    try:
        introns = [(row[0], row[5], left[1], right[0]) for row in rows for left, right in [blocks(row)]]
    except (ValueError, LookupError):
        return False
    return all("junc" in row[3].lower() for row in rows) or len(set(introns)) == len(introns)


def _alignment(line: str) -> Iterator[EvidenceRecord]:
    fields = columns(line)
    return spliced(fields[0], blocks(fields), 0)


def _junction(line: str) -> Iterator[EvidenceRecord]:
    fields = columns(line)
    reads = 1 if fields[4] == "." else count(fields[4]) or 1
    for (_, start), (end, _) in pairwise(blocks(fields)):
        yield fields[0], start, end, Hint.INTRON, STRANDS.get(fields[5], 0), reads


def _number(line: str) -> Iterator[EvidenceRecord]:
    sequence, start, end, text = line.split()
    yield sequence, coordinate(start), coordinate(end), Hint.NUMBER, 0, _value(text)


def _value(text: str) -> float:
    value = 0.0 if text in (".", "NA") else float(text)
    return 0.0 if math.isnan(value) else value
