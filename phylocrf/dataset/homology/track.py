"""A track of homologs: the exons and signals that survive in the target, and which homologs a gene has."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

import numpy as np

from phylocrf.dataset.genome import Genome
from phylocrf.dataset.track import Track
from phylocrf.formats.genes.gff3 import phases
from phylocrf.genome.genes import Transcript
from phylocrf.genome.genetic_code import GeneticCode, read_codons
from phylocrf.genome.homologs import HOMOLOG_RECORD, PROTEINS, Homolog, Origin
from phylocrf.genome.region import Hint, N, Span, reverse_complement
from phylocrf.genome.rules import MIN_INTRON, SPLICE_MOTIFS, START_CODON

_FLANK = 3  # bases beside a homolog that hold its outer signals
_DONORS, _ACCEPTORS = (SPLICE_MOTIFS[:2, half].tolist() for half in (slice(2), slice(2, 4)))
_INTRONS = SPLICE_MOTIFS.tolist()

_Record = tuple[int, int, Hint, int, float]
"""Its start and end, its hint, its phase if it is coding, and its identity."""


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
        rows, is_stop = [np.empty((0, 11))], code.is_stop
        for homolog in self.homologs:
            records, whole, intact = surviving(homolog, genome, is_stop)
            voter = voters.setdefault(homolog.origin if self.kind == PROTEINS else homolog.origin.source, len(voters))
            table, offset = np.empty((len(records), 11)), self._offsets[homolog.sequence]
            table[:, [0, 1, 2, 4, 5]] = np.reshape(records, (-1, 5))
            table[:, :2] += offset
            table[:, 3] = 1 if homolog.strand == "+" else -1
            rank = min((homolog.score / rival.score for rival in self.rivals(homolog)), default=1)
            rank *= probabilities.get(homolog.origin, 1)
            table[:, 6:] = rank, homolog.score / best[homolog.origin], whole, intact, voter
            rows.append(table)
        table = np.concatenate(rows)
        table = table[np.lexsort(table[:, [10, 4, 3, 2, 1, 0]].T)]
        changes = np.diff(table, axis=0, prepend=-2) != 0
        firsts = np.flatnonzero(changes[:, :5].any(axis=1))
        counts = np.add.reduceat(changes[:, [0, 1, 2, 3, 4, 10]].any(axis=1), firsts, dtype=int)
        pooled = np.empty(len(firsts), HOMOLOG_RECORD)
        for field, column in zip(
            pooled.dtype.names or (), [*np.maximum.reduceat(table, firsts).T[:10], counts], strict=True
        ):
            pooled[field] = column
        pooled["value"] = np.where(pooled["hint"] == Hint.CODING, pooled["value"], counts)
        return pooled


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
    bases, inside = np.full(right - left, N, np.uint8), Span(homolog.sequence, max(left, 0), min(right, length))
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
        if part.closes is Hint.STOP:
            end += 3 * bool(stops[end] and not stops[end - 3])  # Proteins, and some annotations, leave the stop out.
        intact &= not stops[start + part.phase : max(end - (5 if part.closes is Hint.STOP else 2), 0) : 3].any()
        records.append((start, end, Hint.CODING, part.phase, part.identity))
        acceptor = bases[start - 2 : start].tolist()
        if part.opens is Hint.START and codons[start] == START_CODON:
            records.append((start, start + 3, Hint.START, 0, part.identity))
        if part.opens is Hint.ACCEPTOR and acceptor in _ACCEPTORS:
            records.append((start - 1, start, Hint.ACCEPTOR, 0, part.identity))
        if part.opens is Hint.ACCEPTOR and donor and start - donor[0] >= MIN_INTRON and donor[1] + acceptor in _INTRONS:
            records.append((donor[0], start, Hint.INTRON, 0, min(part.identity, donor[2])))
        donor = (end, bases[end : end + 2].tolist(), part.identity) if part.closes is Hint.DONOR else None
        if donor and donor[1] in _DONORS:
            records.append((end, end + 1, Hint.DONOR, 0, part.identity))
        if part.closes is Hint.STOP and stops[end - 3]:
            records.append((end - 3, end, Hint.STOP, 0, part.identity))
    joins = sum(record[2] in (Hint.START, Hint.INTRON, Hint.STOP) for record in records)
    placed = (
        (*((left + one[0], left + one[1]) if plus else (right - one[1], right - one[0])), *one[2:]) for one in records
    )
    kept = [record for record in placed if record[0] >= 0 and record[1] <= length]
    return kept, intact and joins == len(homolog.parts) + 1, intact
