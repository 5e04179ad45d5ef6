"""The branch point: a motif at no fixed distance before the acceptor, found by expectation-maximisation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from phylocrf.genome.genetic_code import NO_CODON
from phylocrf.grammar.sites import SiteKind, Sites
from phylocrf.grammar.strand import Strand
from phylocrf.sensors.sensor import FitOptions, Labels, Sensor
from phylocrf.sensors.terms import AtSites, Term

_OFFSETS = np.arange(-50, -6)  # of the motif's last base
# Where EM starts: RCTRAY, weakly, as it pairs with U2 snRNA in all eukaryotes.
_CONSENSUS = np.array([[3, 2, 3, 2], [1, 5, 1, 3], [1, 1, 1, 7], [4, 1, 4, 1], [7, 1, 1, 1], [1, 5, 1, 3]]) / 10
_BASES = np.indices([4] * 6).reshape(6, -1)
_ROUNDS = 15


@dataclass(frozen=True)
class BranchPoint(Sensor):
    family = "branch_point"
    priors = {"*": (0.6, 0.25)}
    screens = False

    odds: np.ndarray
    """(hexamers,): the motif against its surroundings."""
    places: np.ndarray
    """The probability of each offset."""

    @classmethod
    def tally(cls, strand: Strand, labels: Labels) -> np.ndarray:
        return _windows(strand, labels.sites[SiteKind.ACCEPTOR])

    @classmethod
    def fit(cls, tallies: Sequence[np.ndarray], options: FitOptions) -> Self:
        windows = np.concatenate(tallies)
        background, motif = _composition(windows, np.ones(windows.shape)), _CONSENSUS
        places = np.full(len(_OFFSETS), 1 / len(_OFFSETS))
        for _ in range(_ROUNDS):
            odds = (motif / background)[np.arange(6)[:, None], _BASES].prod(axis=0)
            odds = np.pad(odds.reshape(NO_CODON, NO_CODON), (0, 1), constant_values=1).ravel()
            found = odds[windows] * places
            found /= found.sum(axis=1, keepdims=True)
            motif = _composition(windows, found)
            places = np.convolve(found.sum(axis=0) + 1, (1, 2, 1), "same")
            places /= places.sum()
        return cls(odds, places)

    def terms(self, strand: Strand) -> Iterator[Term]:
        def log_odds(sites: Sites, rows: np.ndarray) -> np.ndarray:
            return np.log(self.odds[_windows(strand, sites.positions[rows])] @ self.places)

        yield AtSites(("log_odds",), SiteKind.ACCEPTOR, log_odds)


def _windows(strand: Strand, acceptors: np.ndarray) -> np.ndarray:
    return strand.hexamers.take(acceptors[:, None] + _OFFSETS, mode="clip")


def _composition(hexamers: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(6, 4): the share of each base at each place."""
    counts = np.bincount(hexamers.ravel(), weights.ravel(), (NO_CODON + 1) ** 2).reshape(NO_CODON + 1, -1)
    by_base = np.array([np.bincount(place, counts[:NO_CODON, :NO_CODON].ravel()) for place in _BASES]) + 1
    return by_base / by_base.sum(axis=1, keepdims=True)
