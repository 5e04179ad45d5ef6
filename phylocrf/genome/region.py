"""A stretch of the target with all that is known about it: the only form in which the model sees its input."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

A, C, G, T, N, GAP, ABSENT = range(7)
"""What stands at a position. Only informants have GAP (aligned, but deleted) and ABSENT (not aligned)."""
LETTERS = np.frombuffer(b"ACGTN", np.uint8)
"""Of the target's bases, in ASCII."""

BASE_BITS = 7
INSERTION_SHIFT = 3
"""An informant's byte is `base | insertion << INSERTION_SHIFT`. `insertion` tells of the bases that the informant has
between this target base and the next: 0 if none, or else 1, 2 or 3, which is their number modulo 3."""

SPACER = 128
"""Unknown bases between the pieces of a region, so that no site's window reaches into another sequence."""

SHORTEST_GAP = 10
"""This many unknown bases in a row are an assembly gap, as at the INSDC. Fewer are unread bases inside an exon."""

ALIGNMENT, MASK = "alignment", "mask"
"""The names of two optional inputs. Every other input is an evidence track and goes by the track's name."""


class Span(NamedTuple):
    sequence: str
    start: int
    end: int


class Hint(IntEnum):
    """What a record of evidence says about its interval."""

    INTRON = 0
    """An exact intron. `value` counts the reads, or the distinct transcripts of a gene track."""
    COVERAGE = 1
    """Transcribed bases, `value` deep. Overlapping records add up."""
    CODING = 2
    """A coding exon or part of one. `value` is its GFF3 phase, or -1 if that is unknown."""
    START = 3
    """The three bases of a start codon."""
    STOP = 4
    DONOR = 5
    """The first base of an intron whose other end is not given."""
    ACCEPTOR = 6
    NUMBER = 7
    """Bases at which a numeric track has `value`."""
    STRANDED = 8
    """The part of the COVERAGE that a stranded library shows to be of this strand."""
    CHAIN = 9
    """From a reader only: a long alignment, whose introns are the last `value` INTRON records before this one."""


LEVELS = (Hint.COVERAGE.value, Hint.NUMBER.value, Hint.STRANDED.value)
"""The hints that are summed base by base."""

RECORD = np.dtype([("start", "i8"), ("end", "i8"), ("hint", "u1"), ("strand", "i1"), ("value", "f4")])
"""One record of evidence. `strand` is 1, -1, or 0 if unknown."""


class Chain(NamedTuple):
    """The long reads or assembled transcripts that have the same introns. Its ends are the means of theirs."""

    start: int
    end: int
    introns: tuple[tuple[int, int], ...]
    strand: int
    reads: int

    def moved(self, offset: int) -> "Chain":
        introns = tuple((start + offset, end + offset) for start, end in self.introns)
        return self._replace(start=self.start + offset, end=self.end + offset, introns=introns)


@dataclass(frozen=True)
class Evidence:
    """What one track says about a region."""

    kind: str
    """One of "transcripts", "genes", "numbers", "informant_genes" and "proteins"."""
    depth: float
    """A typical read count over the whole track, in proportion to the library's size. 1 for other kinds."""
    records: np.ndarray
    """Each RECORD that overlaps a piece. Coding and covered intervals are clipped to it; an intron is kept if whole."""
    chains: tuple[Chain, ...] = ()
    """Those that lie whole in a piece."""


class Memo(Protocol):
    """Where a sensor may keep costly bytes for later, under a hash of all that they depend on."""

    def recall(self, key: bytes) -> np.ndarray | None: ...

    def keep(self, key: bytes, values: np.ndarray) -> None: ...


@dataclass(frozen=True)
class Region:
    """One or more spans of the target, laid end to end with SPACER unknown bases between them."""

    spans: tuple[Span, ...]
    bases: np.ndarray
    """uint8 (length,): A, C, G, T or N."""
    masked: np.ndarray
    """bool (length,): soft-masked as a repeat."""
    informants: np.ndarray
    """uint8 (informants, length)."""
    evidence: dict[str, Evidence] = field(default_factory=dict)
    kept: np.ndarray | None = None
    """bool (length,): coding in a gene that is given. No other gene may hold or cross such a base."""
    beyond: np.ndarray | None = None
    """int64 (spans, 2): the bases of each span's sequence before it and after it. By default, none."""
    memo: Memo | None = None

    def __len__(self) -> int:
        return len(self.bases)

    def blank_inputs(self) -> set[str]:
        """Those of the alignment and the tracks that say nothing at all here."""
        blank = {name for name, track in self.evidence.items() if not len(track.records)}
        return blank if (self.informants != ABSENT).any() else blank | {ALIGNMENT}

    @property
    def pieces(self) -> np.ndarray:
        """int64 (spans, 2): where each span starts and ends in the region."""
        lengths = np.array([span.end - span.start for span in self.spans], np.int64)
        ends = np.cumsum(lengths + SPACER) - SPACER
        return np.column_stack([ends - lengths, ends])


def complement(bases: np.ndarray) -> np.ndarray:
    return bases ^ (bases < N) * np.uint8(T)


def reverse_complement(bases: np.ndarray) -> np.ndarray:
    return complement(bases)[::-1].copy()
