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
        scores[sites.rows[self.place]] += self.columns(sites) @ weights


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
        symbols = self.symbols if self.symbols.ndim == 2 else self.symbols[:, None]
        _add_running_sums(scores, sites.positions, sites.kinds, sites.phases, symbols, self.table(weights))

    def table(self, weights: np.ndarray) -> np.ndarray:
        """(symbols, 4): the weighted score of each symbol at the three places in a codon, and in an intron."""
        tables = [*self.coding.values(), *self.intron.values()]
        total = np.zeros((len(tables[0]), 4))
        for index in np.flatnonzero(weights):
            places = slice(3) if index < len(self.coding) else slice(3, 4)
            total[:, places] += weights[index] * tables[index].reshape(len(total), -1)
        return total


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
def sum_between(symbols: np.ndarray, table: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """(sites, stretches): the sum of `table[symbol]` between each two neighbouring bounds of a site."""
    sums = np.empty((len(bounds), bounds.shape[1] - 1), np.float32)
    for site in range(len(bounds)):
        for stretch in range(sums.shape[1]):
            total = 0.0
            for at in range(bounds[site, stretch], bounds[site, stretch + 1]):
                total += table[symbols[np.uint64(at)]]
            sums[site, stretch] = total
    return sums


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

    The sum for phase k is that of the reading frame in which k bases of a codon have just been passed.
    """
    phase0 = phase1 = phase2 = intron = 0.0
    at = np.uint64(0)
    for site in range(len(positions)):
        end = np.uint64(positions[site])
        while at < end:
            first = second = third = spliced = symbols[at, 0]
            if symbols.shape[1] > 1:
                second, third, spliced = symbols[at, 1], symbols[at, 2], symbols[at, 3]
            phase0, phase1, phase2 = phase2 + table[third, 2], phase0 + table[first, 0], phase1 + table[second, 1]
            intron += table[spliced, 3]
            at += np.uint64(1)
        coding = phase0 if phases[site] == 0 else phase1 if phases[site] == 1 else phase2
        scores[site] += _EXON_ENDS[kinds[site]] * coding + _INTRON_ENDS[kinds[site]] * intron
