"""Content: a three-periodic Markov chain for coding sequence and a plain one for introns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from phylocrf.features.markov import HEXAMERS, hexamer_log_odds
from phylocrf.features.sensor import Context, Label, Labels, Sensor
from phylocrf.features.terms import AtBases, Term
from phylocrf.genetic_code import NO_CODON
from phylocrf.strand import Strand

# A context needs about this many sightings before it is trusted over the shorter one.
_LEANING = 150.0


@dataclass(frozen=True)
class Content(Sensor):
    cross_fitted = True
    log_odds = ("coding", "intron")

    coding: np.ndarray
    """(hexamers, 3)"""
    intron: np.ndarray

    @classmethod
    def tally(cls, strand: Strand, labels: Labels) -> np.ndarray:
        cells = labels.bases.astype(np.uint16) * HEXAMERS + strand.hexamers
        return np.bincount(cells, minlength=len(Label) * HEXAMERS).reshape(len(Label), HEXAMERS)

    @classmethod
    def fit(cls, tallies: Sequence[np.ndarray], context: Context) -> Self:
        counts = np.sum(tallies, axis=0)
        odds = [hexamer_log_odds(row, counts[Label.INTERGENIC], _LEANING) for row in counts[: Label.INTERGENIC]]
        # The grammar sees to stops. In an exon one is the true end, or is a codon that an intron splits.
        odds[Label.CODON_3][np.tile(context.code.is_stop, NO_CODON + 1)] = 0
        return cls(np.column_stack(odds[: Label.INTRON]), odds[Label.INTRON])

    def terms(self, strand: Strand) -> Iterator[Term]:
        yield AtBases(strand.hexamers, {"coding": self.coding}, {"intron": self.intron})
