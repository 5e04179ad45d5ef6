"""What every reader of evidence gives: batches of records, each on a named sequence."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath
from phylocrf.formats.tables import MAX_COORDINATE, is_data
from phylocrf.genome.genes import Interval, between
from phylocrf.genome.region import RECORD, Hint

TRANSCRIPTS, GENES, NUMBERS = KINDS = ("transcripts", "genes", "numbers")
STRANDS = {"+": 1, "-": -1}
MAX_VALUE = 1e30
"""Sums of such values still fit a float32."""
BATCH = 1 << 16
LONG_READ = 302
"""Aligned bases. Illumina's longest reads have 301."""
CODING_COPIES = 2
"""A CODING record's value is its phase, so its count is its number of copies. Sensors tell only none, one and more."""

EvidenceRecord = tuple[str, int, int, int, int, float]
"""A sequence, then the fields of a RECORD."""


@dataclass(frozen=True)
class RecordBatch:
    kind: str
    names: Sequence[str]
    sequences: np.ndarray
    """For each record, an index into `names`."""
    records: np.ndarray
    oriented: bool = False
    """Whether the strand of COVERAGE is only the way that a read, or its first mate, points."""
    assembled: bool = False
    """Whether each alignment is a transcript that was put together from many reads."""


def in_batches(kind: str, records: Iterable[EvidenceRecord]) -> Iterator[RecordBatch]:
    remaining = iter(records)
    while some := list(islice(remaining, BATCH)):
        table = np.array(some, [("sequence", object), *RECORD.descr])
        numbers: dict[str, int] = {}
        sequences = np.array([numbers.setdefault(name, len(numbers)) for name in table["sequence"].tolist()])
        yield RecordBatch(kind, list(numbers), sequences, table[list(RECORD.names or ())].astype(RECORD))


def parse_table(
    lines: Iterable[tuple[int, str]], parse: Callable[[str], Iterable[EvidenceRecord]], expected: str, path: FilePath
) -> Iterator[EvidenceRecord]:
    """The records that `parse` finds in each line of data. It may raise ValueError or LookupError."""
    for number, line in lines:
        if is_data(line):
            try:
                for record in parse(line):
                    if not (0 <= record[1] < record[2] <= MAX_COORDINATE and abs(record[5]) <= MAX_VALUE):
                        raise ValueError
                    yield record
            except (ValueError, LookupError):
                raise InputError(f"expected {expected}", path, number) from None


def count(text: str) -> float:
    """A number of reads."""
    if not 0 <= (value := float(text)) <= MAX_VALUE:
        raise ValueError
    return value


def spliced(sequence: str, blocks: Sequence[Interval], strand: int, direction: int = 0) -> Iterator[EvidenceRecord]:
    """The records of one aligned transcript. Each gap is an intron, until the genome shows it to be a deletion."""
    for start, end in blocks:
        if end != start:
            yield sequence, start, end, Hint.COVERAGE, direction, 1
    gaps = [(start, end) for start, end in between(blocks) if end > start]
    for start, end in gaps:
        yield sequence, start, end, Hint.INTRON, strand, 1
    if gaps and sum(end - start for start, end in blocks) >= LONG_READ:
        yield sequence, blocks[0][0], blocks[-1][1], Hint.CHAIN, strand, len(gaps)
