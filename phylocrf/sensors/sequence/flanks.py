"""Flanks: Markov chains for the mostly untranslated stretches before a start and after a stop."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from phylocrf.grammar.sites import SiteKind, Sites
from phylocrf.grammar.strand import Strand
from phylocrf.sensors.sensor import FitOptions, Label, Labels, Sensor
from phylocrf.sensors.sequence.markov import HEXAMERS, hexamer_log_odds
from phylocrf.sensors.terms import AtSites, Term

_BOUNDS = {SiteKind.START: np.array([-200, -100, -40, 0]), SiteKind.STOP: np.array([0, 40, 100, 200])}
_LEANING = 300.0


@dataclass(frozen=True)
class Flanks(Sensor):
    family = "flanks"
    on_by_default = False
    priors = {"*": (0.1, 0.08)}
    screens = False
    cross_fitted = True

    tables: np.ndarray
    """(2, hexamers): before a start and after a stop."""

    @classmethod
    def tally(cls, strand: Strand, labels: Labels) -> np.ndarray:
        flanks = [(labels.sites[kind][:, None] + np.arange(at[0], at[-1])).ravel() for kind, at in _BOUNDS.items()]
        samples = [strand.hexamers[at[(at >= 0) & (at < len(strand))]] for at in flanks]
        samples.append(strand.hexamers[labels.bases == Label.INTERGENIC.value])
        return np.array([np.bincount(sample, minlength=HEXAMERS) for sample in samples])

    @classmethod
    def fit(cls, tallies: Sequence[np.ndarray], options: FitOptions) -> Self:
        *flanks, background = np.sum(tallies, axis=0)
        return cls(np.array([hexamer_log_odds(counts, background, _LEANING) for counts in flanks]))

    def terms(self, strand: Strand) -> Iterator[Term]:
        for (kind, bounds), table in zip(_BOUNDS.items(), self.tables, strict=True):
            names = tuple(f"{kind.name.lower()}_from_{bound}" for bound in bounds[:-1])
            yield AtSites(names, kind, partial(_between, strand, table, bounds))


def _between(strand: Strand, table: np.ndarray, bounds: np.ndarray, sites: Sites, rows: np.ndarray) -> np.ndarray:
    sums = np.append(0, np.cumsum(table[strand.hexamers]))
    return np.diff(sums[strand.within_piece(sites.positions[rows], bounds)])
