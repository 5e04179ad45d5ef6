"""What every reader of evidence gives: batches of records, each on a named sequence."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np

from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath
from phylocrf.formats.genes.gff import MAX_COORDINATE
from phylocrf.genome.genes import Interval
from phylocrf.genome.region import RECORD, Hint

TRANSCRIPTS, GENES, NUMBERS = KINDS = ("transcripts", "genes", "numbers")
STRANDS = {"+": 1, "-": -1}
MAX_VALUE = 1e30
"""Sums of such values still fit a float32."""
BATCH = 1 << 16

EvidenceRecord = tuple[str, int, int, int, int, float]
"""A sequence, then the fields of a RECORD."""

_NOT_DATA = re.compile(r"\s*(#|$)|(track|browser)( |$)")


@dataclass(frozen=True)
class RecordBatch:
    kind: str
    names: Sequence[str]
    sequences: np.ndarray
    """For each record, an index into `names`."""
    records: np.ndarray


def in_batches(kind: str, claims: Iterable[EvidenceRecord]) -> Iterator[RecordBatch]:
    remaining = iter(claims)
    while some := list(islice(remaining, BATCH)):
        table = np.array(some, [("sequence", object), *RECORD.descr])
        numbers: dict[str, int] = {}
        sequences = np.array([numbers.setdefault(name, len(numbers)) for name in table["sequence"].tolist()])
        yield RecordBatch(kind, list(numbers), sequences, table[list(RECORD.names or ())].astype(RECORD))


def is_data(line: str) -> bool:
    return not _NOT_DATA.match(line)


def parse_table(
    lines: Iterable[tuple[int, str]], parse: Callable[[str], Iterable[EvidenceRecord]], expected: str, path: FilePath
) -> Iterator[EvidenceRecord]:
    """The claims that `parse` makes of each line of data. It may raise ValueError or LookupError."""
    for number, line in lines:
        if is_data(line):
            try:
                for claim in parse(line):
                    if not (0 <= claim[1] < claim[2] <= MAX_COORDINATE and abs(claim[5]) <= MAX_VALUE):
                        raise ValueError
                    yield claim
            except (ValueError, LookupError):
                raise InputError(f"expected {expected}", path, number) from None


def columns(line: str) -> list[str]:
    """UCSC's formats may have tabs or spaces between their columns."""
    return [field.strip() for field in line.strip().split("\t")] if "\t" in line else line.split()


def count(text: str) -> float:
    """A number of reads."""
    if not 0 <= (value := float(text)) <= MAX_VALUE:
        raise ValueError
    return value


def integers(text: str) -> list[int]:
    return [int(item) for item in text.rstrip(", ").split(",")]


def spliced(sequence: str, blocks: Sequence[Interval], strand: int) -> Iterator[EvidenceRecord]:
    """What one aligned transcript claims. Its gaps are all introns here: the genome later tells which are deletions."""
    for start, end in blocks:
        if end != start:
            yield sequence, start, end, Hint.COVERAGE, 0, 1
    for (_, start), (end, _) in pairwise(blocks):
        if end > start:
            yield sequence, start, end, Hint.INTRON, strand, 1
