"""Genes and their coding transcripts. Coordinates are 0-based and half-open, on the plus strand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

Interval = tuple[int, int]


def between(exons: Sequence[Interval]) -> tuple[Interval, ...]:
    """The introns of these exons."""
    return tuple((left[1], right[0]) for left, right in pairwise(exons))


@dataclass(frozen=True)
class Transcript:
    """One coding chain, annotated or predicted. The stop codon is part of it."""

    sequence: str
    strand: str
    """Either "+" or "-"."""
    exons: tuple[Interval, ...]
    """Coding exons, left to right on either strand."""
    phase: int = 0
    """Bases to skip at the 5' end before the first whole codon."""
    has_start: bool = True
    has_stop: bool = True
    name: str = ""
    oddity: str = ""
    """Why an annotated transcript is not read as ordinary codons, such as "selenoprotein"."""
    score: float | None = None
    """The calibrated probability that an annotated isoform is exactly this one."""
    exon_scores: tuple[float, ...] = ()
    posterior: float | None = None
    """The model's raw probability of the whole transcript."""
    exon_posteriors: tuple[float, ...] = ()
    supported_introns: int | None = None
    """How many introns the evidence holds, or None without evidence."""
    utrs: tuple[Interval, ...] = ()
    """The untranslated parts of its exons, left to right. `start` and `end` leave them out."""
    reads: int | None = None
    """The reads of its weakest junction. None without reads, or without an intron."""
    share: float | None = None
    """Of its gene's expression, where the gene has several isoforms and reads tell them apart."""

    @property
    def start(self) -> int:
        return self.exons[0][0]

    @property
    def end(self) -> int:
        return self.exons[-1][1]

    @property
    def introns(self) -> tuple[Interval, ...]:
        return between(self.exons)

    @property
    def whole_exons(self) -> tuple[Interval, ...]:
        """The exons with their untranslated parts, left to right."""
        whole: list[Interval] = []
        for start, end in sorted(self.exons + self.utrs):
            whole.append((whole.pop()[0] if self.utrs and whole and whole[-1][1] == start else start, end))
        return tuple(whole)

    @property
    def extent(self) -> Interval:
        """From end to end, with the UTRs."""
        parts = self.exons + self.utrs
        return min(parts)[0], max(parts)[1]

    @property
    def coding_length(self) -> int:
        return sum(end - start for start, end in self.exons)

    @property
    def exon_lengths(self) -> list[int]:
        """From 5' to 3'."""
        return [end - start for start, end in self.exons][:: 1 if self.strand == "+" else -1]

    @property
    def partial(self) -> bool:
        return not (self.has_start and self.has_stop)

    @property
    def open_ends(self) -> tuple[bool, bool]:
        """Whether it is partial at its left end, and at its right."""
        open_5, open_3 = not self.has_start, not self.has_stop
        return (open_5, open_3) if self.strand == "+" else (open_3, open_5)

    @property
    def protein_length(self) -> int:
        """Its whole codons, less the stop."""
        return (self.coding_length - self.phase) // 3 - self.has_stop

    def moved(self, sequence: str, offset: int, **changes: Any) -> "Transcript":
        """The same transcript in other coordinates, and with any other `changes`."""
        exons, utrs = (tuple((a + offset, b + offset) for a, b in parts) for parts in (self.exons, self.utrs))
        return replace(self, sequence=sequence, exons=exons, utrs=utrs, **changes)

    def within(self, exons: Sequence[Interval]) -> "Transcript":
        """With the parts of these exons that lie beyond its coding ends as its UTRs."""
        left = ((start, min(end, self.start)) for start, end in exons if start < self.start)
        right = ((max(start, self.end), end) for start, end in exons if end > self.end)
        return replace(self, utrs=(*left, *right))


@dataclass(frozen=True)
class Frameshifted(Transcript):
    """A transcript whose phases do not follow from the lengths of its exons."""

    stated_phases: tuple[int, ...] = ()


class Counterpart(NamedTuple):
    """A relative's gene, or a protein."""

    source: str
    """The informant, or the track of proteins."""
    name: str
    description: str = ""


@dataclass(frozen=True)
class Gene:
    """The isoforms of one locus, all on one sequence and strand. A prediction's best comes first."""

    name: str
    transcripts: tuple[Transcript, ...]
    symbol: str = ""
    product: str = ""
    counterparts: tuple[Counterpart, ...] = ()
    """The informants' genes that match it, the best first."""
    best_hit: Counterpart | None = None
    """The protein that matches it best."""

    @property
    def sequence(self) -> str:
        return self.transcripts[0].sequence

    @property
    def strand(self) -> str:
        return self.transcripts[0].strand

    @property
    def start(self) -> int:
        return min(transcript.start for transcript in self.transcripts)

    @property
    def end(self) -> int:
        return max(transcript.end for transcript in self.transcripts)

    @property
    def extent(self) -> Interval:
        """From end to end, with the UTRs."""
        starts, ends = zip(*(transcript.extent for transcript in self.transcripts), strict=True)
        return min(starts), max(ends)


def named_transcripts(gene: Gene) -> Iterator[tuple[str, Transcript]]:
    """A transcript that has no name, or has its gene's, is named GENE.t1 and so on."""
    for number, transcript in enumerate(gene.transcripts, 1):
        yield transcript.name if transcript.name not in ("", gene.name) else f"{gene.name}.t{number}", transcript


def phases(transcript: Transcript) -> list[int]:
    """Of each exon, left to right."""
    if isinstance(transcript, Frameshifted):
        return list(transcript.stated_phases)
    step = 1 if transcript.strand == "+" else -1
    result = [transcript.phase]
    for start, end in transcript.exons[::step][:-1]:
        result.append((result[-1] - (end - start)) % 3)
    return result[::step]
