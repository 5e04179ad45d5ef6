"""STAR's table of splice junctions, SJ.out.tab."""

from collections.abc import Iterator

from phylocrf.formats.evidence.records import TRANSCRIPTS, EvidenceRecord, RecordBatch, count, in_batches, parse_table
from phylocrf.formats.files import Source
from phylocrf.formats.tables import coordinate
from phylocrf.genome.region import Hint

_STRANDS = {0: 0, 1: 1, 2: -1}


def read_star(source: Source) -> Iterator[RecordBatch]:
    expected = "a row of SJ.out.tab: a sequence and 8 whole numbers"
    return in_batches(TRANSCRIPTS, parse_table(source.lines(), _junction, expected, source.path))


def _junction(line: str) -> Iterator[EvidenceRecord]:
    sequence, first, last, strand, _, _, unique, multiple, _ = line.split()
    reads = count(unique) + count(multiple)
    yield sequence, coordinate(first) - 1, coordinate(last), Hint.INTRON, _STRANDS[coordinate(strand)], reads
