"""A region read along one strand. Features are written for the plus strand, and see the minus strand mirrored."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.genome.genetic_code import GeneticCode, read_codons, read_hexamers
from phylocrf.genome.intervals import look_up, paint_max, sum_at
from phylocrf.genome.region import BASE_BITS, Evidence, Hint, Memo, N, Region, reverse_complement
from phylocrf.grammar.pileup import Pileup, pile_up
from phylocrf.grammar.satellites import without_satellites
from phylocrf.grammar.sites import SiteKind
from phylocrf.phylogeny.columns import Columns, distinct_columns
from phylocrf.phylogeny.informants import InformantTree

# The hint for each signal, and the bases from the site that such a hint must hold.
_HINTED = {
    SiteKind.START: (Hint.START, 0, 3),
    SiteKind.DONOR: (Hint.DONOR, 0, 1),
    SiteKind.ACCEPTOR: (Hint.ACCEPTOR, -1, 0),
    SiteKind.STOP: (Hint.STOP, -3, 0),
}


@dataclass(frozen=True)
class Strand:
    """As Region, but from 5' to 3'."""

    bases: np.ndarray
    masked: np.ndarray
    informants: np.ndarray
    evidence: dict[str, Evidence]
    pieces: np.ndarray
    code: GeneticCode
    relatives: InformantTree | None
    origins: np.ndarray
    """For each piece, how far it begins from the 5' end of its sequence."""
    memo: Memo | None
    plus: "Strand | None" = None
    """Of the minus strand, the one that it mirrors."""

    def __len__(self) -> int:
        return len(self.bases)

    @cached_property
    def codons(self) -> np.ndarray:
        """uint8: the codon that begins at each base."""
        return read_codons(self.bases)

    @cached_property
    def informant_codons(self) -> list[np.ndarray]:
        return [read_codons(row) for row in self.informants]

    @cached_property
    def hexamers(self) -> np.ndarray:
        """uint16: the six bases that end with each base."""
        return read_hexamers(self.codons)

    @cached_property
    def columns(self) -> Columns:
        return self.plus.columns.mirrored() if self.plus else distinct_columns(self.bases, self.informants)

    @cached_property
    def pileup(self) -> Pileup:
        assert self.relatives
        return pile_up(self.bases, self.informants, self.relatives.shares())

    def records(self, track: str, hint: Hint, strand: int = 1) -> np.ndarray:
        """A track's records of one kind that may lie on this strand, or with `strand=-1` on the other."""
        records = self.evidence[track].records
        return records[(records["hint"] == hint.value) & (records["strand"] != -strand)]

    def signals(self, track: str, kind: SiteKind) -> tuple[np.ndarray, np.ndarray]:
        """The records of one signal in a track of homologs, and the position of each one's site."""
        hint, first, _ = _HINTED[kind]
        records = self.records(track, hint)
        return records, records["start"] - first

    def support(self, track: str, kind: SiteKind, positions: np.ndarray) -> np.ndarray:
        """The total count of the track's hints that hold each site, and of its introns that begin or end there."""
        hint, first, last = _HINTED[kind]
        hints = self.records(track, hint)
        hints = hints[hints["end"] - hints["start"] >= last - first]
        starts, ends, counts = hints["start"] - first, hints["end"] - last + 1, np.maximum(hints["value"], 1)
        total = sum_at(starts, ends, counts, positions)
        if kind in (SiteKind.DONOR, SiteKind.ACCEPTOR):
            introns = self.records(track, Hint.INTRON)
            total += look_up(introns["start" if kind is SiteKind.DONOR else "end"], introns["value"], positions)
        return total

    def within_piece(self, positions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """(positions, offsets): their sums, stopping at the ends of the sequence that each position lies in."""
        piece = self.pieces[np.searchsorted(self.pieces[:, 0], positions, side="right") - 1]
        return np.clip(positions[:, None] + offsets, piece[:, :1], piece[:, 1:])

    def deepest(self, starts: np.ndarray, ends: np.ndarray, depths: np.ndarray, offsets: tuple[int, int]) -> np.ndarray:
        """At each base, the greatest depth of the intervals that hold it once their ends are moved by the offsets."""
        left, right = (self.within_piece(at, np.array([by])) for at, by in zip((starts, ends), offsets, strict=True))
        return paint_max(len(self), left.ravel(), right.ravel(), depths)


def both_strands(region: Region, code: GeneticCode, relatives: InformantTree | None) -> tuple[Strand, Strand]:
    """Satellites are blanked, and so count as gaps in the assembly."""
    pieces = region.pieces
    before, after = (np.zeros_like(pieces) if region.beyond is None else region.beyond).T
    bases = without_satellites(region.bases)
    plus = Strand(
        bases, region.masked, region.informants, region.evidence, pieces, code, relatives, before, region.memo
    )
    minus = replace(
        plus,
        bases=reverse_complement(bases),
        masked=region.masked[::-1].copy(),
        informants=_mirror_informants(region.informants),
        evidence={name: _mirror_evidence(evidence, len(region)) for name, evidence in region.evidence.items()},
        pieces=len(region) - pieces[::-1, ::-1],
        origins=after[::-1],
        plus=plus,
    )
    return plus, minus


def _mirror_evidence(evidence: Evidence, length: int) -> Evidence:
    records = evidence.records.copy()
    records["start"], records["end"] = length - evidence.records["end"], length - evidence.records["start"]
    records["strand"] *= -1
    return replace(evidence, records=records)


@kernel
def _mirror_informants(informants: np.ndarray) -> np.ndarray:
    """Reverse and complement each row. An insertion stays between the same two bases, so it moves to the other."""
    mirrored = np.empty_like(informants)
    for species in range(len(informants)):
        row, out = informants[species], mirrored[species]
        for i in range(len(row)):
            base = row[np.uint64(len(row) - 1 - i)] & BASE_BITS
            out[i] = base ^ 3 if base < N else base
        for i in range(len(row) - 1):
            out[i] |= row[np.uint64(len(row) - 2 - i)] & ~BASE_BITS
    return mirrored
