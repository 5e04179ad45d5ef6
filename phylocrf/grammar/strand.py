"""A region read along one strand. Features are written for the plus strand, and see the minus strand mirrored."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.genome.genetic_code import NO_CODON, GeneticCode, read_codons
from phylocrf.genome.intervals import paint_max
from phylocrf.genome.region import BASE_BITS, Evidence, Hint, N, Region, reverse_complement
from phylocrf.grammar.pileup import Pileup, pile_up
from phylocrf.phylogeny.columns import Columns, distinct_columns
from phylocrf.phylogeny.informants import InformantTree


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
        """uint16: the six bases that end with each base, as `65 * first codon + second codon`."""
        codons = np.pad(self.codons, (5, 0), constant_values=NO_CODON).astype(np.uint16)
        return codons[:-5] * (NO_CODON + 1) + codons[3:-2]

    @cached_property
    def columns(self) -> Columns:
        return distinct_columns(self.bases, self.informants)

    @cached_property
    def pileup(self) -> Pileup:
        assert self.relatives
        return pile_up(self.bases, self.informants, self.relatives.shares())

    def records(self, track: str, hint: Hint, strand: int = 1) -> np.ndarray:
        """A track's records of one kind that may lie on this strand, or with `strand=-1` on the other."""
        records = self.evidence[track].records
        return records[(records["hint"] == hint.value) & (records["strand"] != -strand)]

    def within_piece(self, positions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """(positions, offsets): their sums, stopping at the ends of the sequence that each position lies in."""
        piece = self.pieces[np.searchsorted(self.pieces[:, 0], positions, side="right") - 1]
        return np.clip(positions[:, None] + offsets, piece[:, :1], piece[:, 1:])

    def deepest(self, starts: np.ndarray, ends: np.ndarray, depths: np.ndarray, offsets: tuple[int, int]) -> np.ndarray:
        """At each base, the greatest depth of the intervals that hold it once their ends are moved by the offsets."""
        left, right = (self.within_piece(at, np.array([by])) for at, by in zip((starts, ends), offsets, strict=True))
        return paint_max(len(self), left.ravel(), right.ravel(), depths)


def both_strands(region: Region, code: GeneticCode, relatives: InformantTree | None) -> tuple[Strand, Strand]:
    plus = Strand(region.bases, region.masked, region.informants, region.evidence, region.pieces, code, relatives)
    minus = Strand(
        reverse_complement(region.bases),
        region.masked[::-1].copy(),
        _mirror_informants(region.informants),
        {name: _mirror_evidence(evidence, len(region)) for name, evidence in region.evidence.items()},
        len(region) - plus.pieces[::-1, ::-1],
        code,
        relatives,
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
        last = len(row) - 1
        for i in range(len(row)):
            base = row[last - i] & BASE_BITS
            out[i] = base ^ 3 if base < N else base
        for i in range(last):
            out[i] |= row[last - 1 - i] & ~BASE_BITS
    return mirrored
