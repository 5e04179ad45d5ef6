"""A track of homologs: the exons and signals that survive in the target, and which homologs a gene has."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from phylocrf.dataset.genome import Genome
from phylocrf.dataset.track import Track
from phylocrf.formats.evidence.records import STRANDS
from phylocrf.genome.genes import Transcript, phases
from phylocrf.genome.genetic_code import GeneticCode, read_codons
from phylocrf.genome.homologs import HOMOLOG_RECORD, PROTEINS, Homolog, Origin
from phylocrf.genome.region import Hint, N, Span, reverse_complement
from phylocrf.genome.rules import MIN_INTRON, SPLICE_MOTIFS, START_CODON

_FLANK = 3  # bases beside a homolog that hold its outer signals
_DONORS, _ACCEPTORS = (SPLICE_MOTIFS[:2, half].tolist() for half in (slice(2), slice(2, 4)))
_INTRONS = SPLICE_MOTIFS.tolist()

_IDENTIFYING = ("start", "end", "hint", "strand", "value")
"""Records that agree in these fields are pooled."""


class _Record(NamedTuple):
    start: int
    end: int
    hint: Hint
    phase: int
    """0 unless it is coding."""
    identity: float


class HomologTrack(Track):
    def __init__(
        self,
        kind: str,
        homologs: Sequence[Homolog],
        genome: Genome,
        code: GeneticCode,
        probabilities: Mapping[Origin, float] | None = None,
    ) -> None:
        """A homolog of a predicted gene has its rank multiplied by that gene's probability."""
        super().__init__(kind, genome.store, genome.size)
        self._offsets = genome.offsets
        self.homologs = sorted(homologs, key=lambda homolog: self._offsets[homolog.sequence] + homolog.start)
        self._lefts = [self._offsets[homolog.sequence] + homolog.start for homolog in self.homologs]
        self._rights = list(accumulate((self._offsets[one.sequence] + one.end for one in self.homologs), max))
        # On a short sequence too, it tells something that no homolog was found.
        self.sequences, self.matched = set(genome.lengths), len(homologs)
        self._index(self._pooled(genome, code, probabilities or {}))

    def content(self) -> Iterator[bytes]:
        yield from super().content()
        yield from (repr(homolog.origin).encode() for homolog in self.homologs)

    def matches(self, transcript: Transcript) -> list[tuple[Homolog, int]]:
        """The homologs that are in frame with half of it, or with half of themselves, and at how many bases."""
        exons = [(*exon, phase) for exon, phase in zip(transcript.exons, phases(transcript), strict=True)]
        found = (
            (homolog, _in_frame(exons, homolog))
            for homolog in self.near(transcript.sequence, transcript.start, transcript.end)
            if homolog.strand == transcript.strand
        )
        return [(one, bases) for one, bases in found if 2 * bases >= min(transcript.coding_length, one.coding_length)]

    def near(self, sequence: str, start: int, end: int) -> list[Homolog]:
        offset = self._offsets[sequence]
        near = self.homologs[bisect_left(self._rights, offset + start) : bisect_left(self._lefts, offset + end)]
        return [homolog for homolog in near if homolog.sequence == sequence and homolog.end > start]

    def rivals(self, homolog: Homolog) -> list[Homolog]:
        """The homologs that score higher, and are in frame with a third of it."""
        exons, needed = [part[:3] for part in homolog.parts], homolog.coding_length / 3
        near = self.near(homolog.sequence, homolog.start, homolog.end)
        better = (other for other in near if other.score > homolog.score and other.strand == homolog.strand)
        return [other for other in better if _in_frame(exons, other) > needed]

    def _pooled(self, genome: Genome, code: GeneticCode, probabilities: Mapping[Origin, float]) -> np.ndarray:
        best: dict[Origin, float] = defaultdict(lambda: 1)
        for homolog in self.homologs:
            best[homolog.origin] = max(best[homolog.origin], homolog.score)
        voters: dict[Origin | str, int] = {}
        parts, votes = [np.empty(0, HOMOLOG_RECORD)], []
        for homolog in self.homologs:
            records, whole, intact = surviving(homolog, genome, code.is_stop)
            offset, strand = self._offsets[homolog.sequence], STRANDS[homolog.strand]
            rank = min((homolog.score / rival.score for rival in self.rivals(homolog)), default=1)
            rank *= probabilities.get(homolog.origin, 1)
            home = homolog.score / best[homolog.origin]
            rows = [
                (offset + start, offset + end, hint, strand, phase, identity, rank, home, whole, intact, 0)
                for start, end, hint, phase, identity in records
            ]
            parts.append(np.array(rows, HOMOLOG_RECORD))
            voter = homolog.origin if self.kind == PROTEINS else homolog.origin.source
            votes += [voters.setdefault(voter, len(voters))] * len(records)
        return _merged(np.concatenate(parts), np.array(votes, int))


def _merged(records: np.ndarray, voters: np.ndarray) -> np.ndarray:
    """Records that agree become one, with the greatest of each other field and the number of their distinct voters."""
    order = np.lexsort([voters, *(records[field] for field in reversed(_IDENTIFYING))])
    records, voters = records[order], voters[order]
    is_first = np.any([np.diff(records[field], prepend=-2) != 0 for field in _IDENTIFYING], axis=0)
    firsts = np.flatnonzero(is_first)
    merged = records[firsts]
    for field in ("identity", "rank", "home", "whole", "intact"):
        merged[field] = np.maximum.reduceat(records[field], firsts)
    merged["voters"] = np.add.reduceat(is_first | (np.diff(voters, prepend=-1) != 0), firsts, dtype=int)
    merged["value"] = np.where(merged["hint"] == Hint.CODING, merged["value"], merged["voters"])
    return merged


def _in_frame(exons: Sequence[tuple[int, int, int]], homolog: Homolog) -> int:
    """The bases that exons, each with its phase, share with a homolog of their strand in its reading frame."""
    return sum(
        min(end, part.end) - max(start, part.start)
        for start, end, phase in exons
        for part in homolog.parts
        if part.start < end and start < part.end
        if (start - part.start if homolog.strand == "+" else part.end - end) % 3 == (part.phase - phase) % 3
    )


def surviving(homolog: Homolog, genome: Genome, is_stop: np.ndarray) -> tuple[list[_Record], bool, bool]:
    """Its exons, and each signal that the target has too; whether it is whole; and whether it is intact."""
    plus, length = homolog.strand == "+", genome.lengths[homolog.sequence]
    left, right = homolog.start - _FLANK, homolog.end + _FLANK
    inside = Span(homolog.sequence, max(left, 0), min(right, length))
    bases = np.full(right - left, N, np.uint8)
    bases[inside.start - left : inside.end - left] = genome.bases(inside)
    bases = bases if plus else reverse_complement(bases)
    codons = read_codons(bases)
    stops = is_stop[codons]
    records: list[_Record] = []
    intact, donor = not homolog.shifted, None
    for part in homolog.parts:
        start, end = (part.start - left, part.end - left) if plus else (right - part.end, right - part.start)
        if not _FLANK <= start < end <= len(bases) - _FLANK:  # An overhang reaches past the part before it.
            continue
        if part.closes is Hint.STOP and stops[end] and not stops[end - 3]:
            end += 3  # Proteins, and some annotations, leave the stop out.
        intact &= not stops[start + part.phase : max(end - (5 if part.closes is Hint.STOP else 2), 0) : 3].any()
        records.append(_Record(start, end, Hint.CODING, part.phase, part.identity))
        acceptor = bases[start - 2 : start].tolist()
        if part.opens is Hint.START and codons[start] == START_CODON:
            records.append(_Record(start, start + 3, Hint.START, 0, part.identity))
        if part.opens is Hint.ACCEPTOR and acceptor in _ACCEPTORS:
            records.append(_Record(start - 1, start, Hint.ACCEPTOR, 0, part.identity))
        if part.opens is Hint.ACCEPTOR and donor and start - donor[0] >= MIN_INTRON and donor[1] + acceptor in _INTRONS:
            records.append(_Record(donor[0], start, Hint.INTRON, 0, min(part.identity, donor[2])))
        donor = (end, bases[end : end + 2].tolist(), part.identity) if part.closes is Hint.DONOR else None
        if donor and donor[1] in _DONORS:
            records.append(_Record(end, end + 1, Hint.DONOR, 0, part.identity))
        if part.closes is Hint.STOP and stops[end - 3]:
            records.append(_Record(end - 3, end, Hint.STOP, 0, part.identity))
    joins = sum(record.hint in (Hint.START, Hint.INTRON, Hint.STOP) for record in records)
    placed = []
    for record in records:
        start, end = (left + record.start, left + record.end) if plus else (right - record.end, right - record.start)
        if start >= 0 and end <= length:
            placed.append(record._replace(start=start, end=end))
    return placed, intact and joins == len(homolog.parts) + 1, intact
