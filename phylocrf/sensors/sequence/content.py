"""Content: a three-periodic Markov chain for coding sequence and a plain one for introns, for each local GC level."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.genome.genetic_code import NO_CODON
from phylocrf.genome.region import C, G, N
from phylocrf.grammar.sites import SiteKind
from phylocrf.grammar.strand import Strand
from phylocrf.sensors.sensor import FitOptions, Label, Labels, Sensor
from phylocrf.sensors.sequence.markov import HEXAMERS, hexamer_log_odds
from phylocrf.sensors.terms import AtBases, Term

# A context needs about this many sightings before it is trusted over the shorter one.
_LEANING = 150.0
_REACH = 3000  # far enough either way that an exon does not set its own level
# An average intron tells no more than so many bases. Over kilobases, the chain would learn the isochores and repeats of
# the training genes, and a model that trains itself would turn ever more such sequence into introns.
_TELLING = 200
_LEVELS, _LOWEST_GC, _GC_STEP = 9, 0.3, 0.04
# Each level also learns from its neighbours and, in case it was never seen, a little from all.
_POOLING = np.exp(-0.5 * np.subtract.outer(np.arange(_LEVELS), np.arange(_LEVELS)) ** 2) + 0.003


@dataclass(frozen=True)
class Content(Sensor):
    family = "content"
    priors = {"coding": (0.3, 0.15), "intron": (0.1, 0.1)}
    cross_fitted = True
    log_odds = ("coding",)

    table: np.ndarray
    """float32 (levels * hexamers, 4): against intergenic, at the three places in a codon and in an intron."""

    @classmethod
    def tally(cls, strand: Strand, labels: Labels) -> tuple[np.ndarray, int]:
        """How often each symbol has each label, and the number of introns."""
        cells = _symbols(strand).astype(int) * len(Label) + labels.bases
        counts = np.bincount(cells, minlength=_LEVELS * HEXAMERS * len(Label))
        return counts.astype(np.int32).reshape(-1, len(Label)), len(labels.sites[SiteKind.DONOR])

    @classmethod
    def fit(cls, tallies: Sequence[tuple[np.ndarray, int]], options: FitOptions) -> Self:
        total, introns = np.zeros_like(tallies[0][0], int), sum(count for _, count in tallies)
        for counts, _ in tallies:
            total += counts
        pooled = (_POOLING @ total.reshape(_LEVELS, -1)).reshape(_LEVELS, HEXAMERS, len(Label))
        table = np.empty((_LEVELS, HEXAMERS, Label.INTERGENIC), np.float32)
        for level, label in np.ndindex(_LEVELS, Label.INTERGENIC):
            counts = pooled[level].T
            table[level, :, label] = hexamer_log_odds(counts[label], counts[Label.INTERGENIC], _LEANING)
        table[:, :, Label.INTRON] /= max(total[:, Label.INTRON].sum() / (_TELLING * max(introns, 1)), 1)
        # The grammar sees to stops. In an exon one is the true end, or is a codon that an intron splits.
        table[:, np.tile(options.code.is_stop, NO_CODON + 1), Label.CODON_3] = 0
        return cls(table.reshape(_LEVELS * HEXAMERS, -1))

    def terms(self, strand: Strand) -> Iterator[Term]:
        coding, intron = self.table[:, : Label.INTRON], self.table[:, Label.INTRON]
        yield AtBases(_symbols(strand), {"coding": coding}, {"intron": intron})


def gc_levels(strand: Strand) -> np.ndarray:
    """uint16: by the share of G and C among the known bases of the same sequence within _REACH of each base."""
    levels = np.zeros(len(strand), np.uint16)
    _slide(strand.bases, np.ascontiguousarray(strand.pieces), levels)
    return levels


def _symbols(strand: Strand) -> np.ndarray:
    return gc_levels(strand) * HEXAMERS + strand.hexamers


@kernel
def _slide(bases: np.ndarray, pieces: np.ndarray, levels: np.ndarray) -> None:
    for piece in range(len(pieces)):
        sequence, out = bases[pieces[piece, 0] : pieces[piece, 1]], levels[pieces[piece, 0] : pieces[piece, 1]]
        # Running counts, which stand still for _REACH places before the first base and after the last.
        strong, known = np.zeros(len(sequence) + 2 * _REACH, np.int32), np.zeros(len(sequence) + 2 * _REACH, np.int32)
        strong_total = known_total = 0
        for i in range(len(sequence) + _REACH - 1):
            base = sequence[i] if i < len(sequence) else N
            strong_total += (base == C) | (base == G)
            known_total += base != N
            strong[i + _REACH + 1], known[i + _REACH + 1] = strong_total, known_total
        for i in range(len(sequence)):
            share = (strong[i + 2 * _REACH] - strong[i]) / max(known[i + 2 * _REACH] - known[i], 1)
            out[i] = min(max((share - _LOWEST_GC) / _GC_STEP, 0.0), _LEVELS - 1.0)
