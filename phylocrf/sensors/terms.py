"""The shapes that features take: values at sites, and values at bases that add up along exons and introns.

All are linear in their weights. Prediction needs only their weighted sum; training also needs the `columns` one by one.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.grammar.sites import EXON_ENDS, INTRON_ENDS, NO_SITES, Place, Sites
from phylocrf.sensors.running_sums import add_running_sums


@dataclass(frozen=True)
class AtSites:
    """Features of one kind of site, of all sites, or of the junctions."""

    names: tuple[str, ...]
    place: Place
    measure: Callable[[Sites, np.ndarray], np.ndarray]
    """Gives (rows, names) for those rows of the sites. One feature may come as a plain vector."""

    @classmethod
    def named(cls, place: Place, measure: Callable[[Sites, np.ndarray], dict[str, np.ndarray]]) -> "AtSites":
        """From a function that gives each feature by name."""
        names = tuple(measure(NO_SITES, np.empty(0, int)))
        return cls(names, place, lambda sites, rows: np.column_stack(list(measure(sites, rows).values())))

    def columns(self, sites: Sites) -> np.ndarray:
        rows = sites.rows[self.place]
        values = self.measure(sites, rows) if len(rows) else np.empty(0)
        return values.reshape(len(rows), len(self.names))

    def add_scores(self, scores: np.ndarray, sites: Sites, weights: np.ndarray) -> None:
        _add_at_rows(scores, sites.rows[self.place], np.ascontiguousarray(self.columns(sites), float), weights)


@dataclass(frozen=True)
class AtBases:
    """Features that look each base's symbol up in a table. An intergenic base scores 0."""

    place: ClassVar[Place] = "sites"

    symbols: np.ndarray
    """Unsigned (bases,), or (bases, 4) to give the three places in a codon and an intron a symbol each."""
    coding: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Tables of (symbols,), or (symbols, 3) to tell the places in a codon apart."""
    intron: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.coding, *self.intron)

    def columns(self, sites: Sites) -> np.ndarray:
        values = np.zeros((len(self.names), len(sites.kinds)))
        for column, weights in zip(values, np.eye(len(values)), strict=True):
            self.add_scores(column, sites, weights)
        return values.T

    def add_scores(self, scores: np.ndarray, sites: Sites, weights: np.ndarray) -> None:
        add_running_sums(scores, sites, [(self.symbols, self.table(weights))])

    def table(self, weights: np.ndarray) -> np.ndarray:
        """(symbols, 4): the weighted score of each symbol at the three places in a codon, and in an intron."""
        tables = [*self.coding.values(), *self.intron.values()]
        total = np.zeros((4, len(tables[0])))  # NumPy is quick only along long rows
        for index in np.flatnonzero(weights):
            places = slice(3) if index < len(self.coding) else slice(3, 4)
            total[places] += np.multiply(weights[index], tables[index].T, order="C")
        return np.stack(list(total), axis=1)


@dataclass(frozen=True)
class PerBase:
    """Features that are the same at every base, which makes a length geometric without any edge of its own."""

    place: ClassVar[Place] = "sites"

    names: tuple[str, ...]
    values: np.ndarray
    """(names, 2): in an exon and in an intron."""

    def columns(self, sites: Sites) -> np.ndarray:
        return (self.values @ (EXON_ENDS, INTRON_ENDS)).T[sites.kinds] * sites.positions[:, None]

    def add_scores(self, scores: np.ndarray, sites: Sites, weights: np.ndarray) -> None:
        by_kind = weights @ self.values @ (EXON_ENDS, INTRON_ENDS)
        scores[: len(sites.kinds)] += by_kind.take(sites.kinds) * sites.positions


Term = AtSites | AtBases | PerBase


def label_marginals(sites: Sites, marginals: np.ndarray, length: int) -> np.ndarray:
    """(4, bases): the probability of each place in a codon and of an intron, from those of the sites.

    It is linear, and is the derivative of the sites' total score by an entry of `AtBases.table`.
    """
    marginals, lanes = marginals[: len(sites.kinds)], (sites.positions - sites.phases) % 3
    labels = np.empty((4, length))
    for lane in range(3):
        opening = -EXON_ENDS[sites.kinds] * marginals * (lanes == lane)
        coding = np.bincount(sites.positions, opening, length + 1).cumsum()[:length]
        for place in range(3):
            labels[place, (lane + place) % 3 :: 3] = coding[(lane + place) % 3 :: 3]
    labels[3] = np.bincount(sites.positions, -INTRON_ENDS[sites.kinds] * marginals, length + 1).cumsum()[:length]
    return labels


def log_levels(depths: np.ndarray, levels: int) -> np.ndarray:
    """Symbols below `levels`: the rounded log2 of one more than each depth."""
    return np.minimum(np.log2(depths + 1) + 0.5, levels - 1).astype(np.uint16)


def hats(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """(values, knots): weights on these draw any curve that is straight between the knots and level outside them."""
    return np.column_stack([np.interp(values, knots, peak) for peak in np.eye(len(knots))])


@kernel
def _add_at_rows(scores: np.ndarray, rows: np.ndarray, values: np.ndarray, weights: np.ndarray) -> None:
    """scores[rows] += values @ weights, which NumPy is slow at for so few columns."""
    for column in range(len(weights)):
        for index in range(len(rows)):
            scores[np.uint64(rows[index])] += values[index, column] * weights[column]
