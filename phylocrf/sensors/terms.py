"""The shapes that features take: values at sites, and values at bases that add up along exons and introns.

All are linear in their weights. Prediction needs only `add_scores`; training also needs the `columns` one by one.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.grammar.sites import EXON, INTRON, NO_SITES, Place, Sites, ends

_EXON_ENDS, _INTRON_ENDS = ends(EXON), ends(INTRON)
_STRETCH = 1024  # bases whose running sums are held at a time, so that they stay in the processor's cache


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
        table = self.table(weights).ravel()
        _add_running_sums(scores, sites.positions, sites.kinds, sites.phases, self.symbols, table)

    def table(self, weights: np.ndarray) -> np.ndarray:
        """(symbols, 4): the weighted score of each symbol at the three places in a codon, and in an intron."""
        tables = [*self.coding.values(), *self.intron.values()]
        total = np.zeros((4, len(tables[0])))  # NumPy is quick only along long rows
        for index in np.flatnonzero(weights):
            places = slice(3) if index < len(self.coding) else slice(3, 4)
            total[places] += np.multiply(weights[index], tables[index].T, order="C")
        return total.T


@dataclass(frozen=True)
class PerBase:
    """Features that are the same at every base, which makes a length geometric without any edge of its own."""

    place: ClassVar[Place] = "sites"

    names: tuple[str, ...]
    values: np.ndarray
    """(names, 2): in an exon and in an intron."""

    def columns(self, sites: Sites) -> np.ndarray:
        return (self.values @ (_EXON_ENDS, _INTRON_ENDS)).T[sites.kinds] * sites.positions[:, None]

    def add_scores(self, scores: np.ndarray, sites: Sites, weights: np.ndarray) -> None:
        by_kind = weights @ self.values @ (_EXON_ENDS, _INTRON_ENDS)
        scores[: len(sites.kinds)] += by_kind.take(sites.kinds) * sites.positions


Term = AtSites | AtBases | PerBase


def label_marginals(sites: Sites, marginals: np.ndarray, length: int) -> np.ndarray:
    """(4, bases): the probability of each place in a codon and of an intron, from those of the sites.

    It is linear, and is the derivative of the sites' total score by an entry of `AtBases.table`.
    """
    marginals, lanes = marginals[: len(sites.kinds)], (sites.positions - sites.phases) % 3
    labels = np.empty((4, length))
    for lane in range(3):
        opening = -_EXON_ENDS[sites.kinds] * marginals * (lanes == lane)
        coding = np.bincount(sites.positions, opening, length + 1).cumsum()[:length]
        for place in range(3):
            labels[place, (lane + place) % 3 :: 3] = coding[(lane + place) % 3 :: 3]
    labels[3] = np.bincount(sites.positions, -_INTRON_ENDS[sites.kinds] * marginals, length + 1).cumsum()[:length]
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


@kernel
def _add_running_sums(
    scores: np.ndarray,
    positions: np.ndarray,
    kinds: np.ndarray,
    phases: np.ndarray,
    symbols: np.ndarray,
    table: np.ndarray,
) -> None:
    """Give each site the running sum of the state that ends there, less that of the state that begins.

    The sum for phase k is that of the reading frame in which k bases of a codon have just been passed. `table` is
    (symbols, 4), flattened. Summing a whole stretch before its sites are visited leaves no branch to mispredict.
    """
    phase0 = phase1 = phase2 = intron = 0.0
    sums, site = np.zeros(4 * (_STRETCH + 1)), 0
    for start in range(0, len(symbols), _STRETCH):
        stretch = symbols[start : start + _STRETCH]
        for at in range(len(stretch)):
            if symbols.ndim == 1:
                first = second = third = spliced = stretch[at]
            else:
                first, second, third, spliced = stretch[at, 0], stretch[at, 1], stretch[at, 2], stretch[at, 3]
            phase0, phase1, phase2 = (
                phase2 + table[4 * third + 2],
                phase0 + table[4 * first],
                phase1 + table[4 * second + 1],
            )
            intron += table[4 * spliced + 3]
            sums[4 * at + 4], sums[4 * at + 5], sums[4 * at + 6], sums[4 * at + 7] = phase0, phase1, phase2, intron
        while site < len(positions) and positions[site] <= start + _STRETCH:
            here, kind = np.uint32(4 * (positions[site] - start)), kinds[site]
            scores[site] += _EXON_ENDS[kind] * sums[here + phases[site]] + _INTRON_ENDS[kind] * sums[here + 3]
            site += 1
