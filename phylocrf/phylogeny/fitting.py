"""Substitution models and branch lengths by maximum likelihood.

Everywhere, `patterns` (patterns, species) are distinct columns, the target first, and `counts` their weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from phylocrf.crf.optimiser import minimise
from phylocrf.phylogeny.columns import MISSING
from phylocrf.phylogeny.distances import pairwise_distances
from phylocrf.phylogeny.pruning import lane_transitions, top_potentials
from phylocrf.phylogeny.recursion import Recursion
from phylocrf.phylogeny.substitution import SubstitutionModel
from phylocrf.phylogeny.tree import Tree

_TRANSITIONS = np.array([[0.0, 1, 0, 0, 1, 0]])
FAMILIES = {
    "JC69": (False, np.zeros((0, 6))),
    "K80": (False, _TRANSITIONS),
    "HKY85": (True, _TRANSITIONS),
    "GTR": (True, np.vstack([_TRANSITIONS, np.eye(6)[:4]])),
}
"""Whether a family has base frequencies of its own, and the directions in which its log exchangeabilities may move."""

# Patterns times species in a fit. Rare patterns beyond this are sampled, which costs about 1% in each parameter.
CELLS = 150_000

# Of a Gaussian prior on each log parameter, about its start. It decides only what the columns leave open.
_PRIOR_PRECISION = 0.5
# For a branch of unknown length, until the columns say more.
_USUAL_LENGTH = 0.1
_ITERATIONS, _TOLERANCE = 100, 1e-7


def fit_model(
    tree: Tree, species: Sequence[str], patterns: np.ndarray, counts: np.ndarray, family: str = "HKY85", rates: int = 3
) -> SubstitutionModel:
    """The model for a tree with known lengths. Its `rates` categories have free rates and free weights."""
    likelihood = _Likelihood.of(tree, species, patterns, counts, family, rates, CELLS)
    lengths = np.array(likelihood.recursion.tree.lengths[: likelihood.recursion.branches], float)
    return likelihood.maximum(lengths, _observed_rate(likelihood, lengths, species), free_lengths=False)[1]


def fit_tree(
    tree: Tree,
    species: Sequence[str],
    patterns: np.ndarray,
    counts: np.ndarray,
    family: str = "HKY85",
    rates: int = 3,
    cells: int = CELLS,
) -> tuple[Tree, SubstitutionModel]:
    """The tree of these species, rooted at the target, in substitutions per site; and a model with mean rate 1.

    The given lengths are only a start, so they may be absent or in any unit.
    """
    likelihood = _Likelihood.of(tree, species, patterns, counts, family, rates, cells)
    rooted, branches = likelihood.recursion.tree, likelihood.recursion.branches
    lengths = np.nan_to_num(np.array(rooted.lengths[:branches], float), nan=_USUAL_LENGTH)
    lengths = np.maximum(lengths, 0.05 * lengths.sum() / max(branches, 1))  # a log length near -inf would not move
    lengths, model = likelihood.maximum(lengths * _observed_rate(likelihood, lengths, species), 1, free_lengths=True)
    return _with_lengths(rooted, lengths * model.mean_rate), model.scaled(1 / model.mean_rate)


def thinned(patterns: np.ndarray, counts: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `size` patterns. Common ones keep their counts; of the rare, an even sample stands for all."""
    if len(patterns) <= size:
        return patterns, counts
    step = counts.sum() / size
    for _ in range(10):
        common = counts >= step
        step = counts[~common].sum() / max(size - common.sum(), 1)
    kept = np.diff(np.floor(np.cumsum(np.minimum(counts / step, 1)) + 0.5), prepend=0) > 0
    return patterns[kept], np.maximum(counts[kept], step)


@dataclass(frozen=True)
class _Likelihood:
    recursion: Recursion
    patterns: np.ndarray
    counts: np.ndarray
    frequencies: np.ndarray
    directions: np.ndarray
    categories: int

    @classmethod
    def of(
        cls,
        tree: Tree,
        species: Sequence[str],
        patterns: np.ndarray,
        counts: np.ndarray,
        family: str,
        rates: int,
        cells: int,
    ) -> "_Likelihood":
        """Base frequencies are counted, not optimised, and only in columns that compare two species."""
        free_frequencies, directions = FAMILIES[family]
        patterns, counts = patterns[counts > 0], counts[counts > 0].astype(float)
        used = (patterns != MISSING).sum(axis=1) > 1
        patterns, counts = thinned(patterns[used], counts[used], max(cells // len(species), 1000))
        seen = 1 + free_frequencies * np.bincount(patterns.ravel(), np.repeat(counts, len(species)), 5)[:4]
        return cls(Recursion(tree, tuple(species)), patterns, counts, seen / seen.sum(), directions, rates)

    def model(self, parameters: np.ndarray) -> SubstitutionModel:
        """From the logs of the rates, of their weights, and of the family's exchangeabilities."""
        rates, weights = np.exp(parameters[: 2 * self.categories]).reshape(2, -1)
        exchangeabilities = np.exp(parameters[2 * self.categories :] @ self.directions)
        return SubstitutionModel(self.frequencies, exchangeabilities, rates, weights / weights.sum())

    def gradient(self, parameters: np.ndarray, lengths: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The log-likelihood given the target, and its derivatives by the parameters and by the log lengths."""
        model = self.model(parameters)
        transitions = lane_transitions([model], lengths)
        top = top_potentials([model], transitions)
        total, by_transitions, by_top = self.recursion.gradient(self.patterns, transitions, top, self.counts[:, None])
        by_transitions[-1:] = by_top[:4] * model.rate_weights
        by_time = np.einsum("bijr,ik,bkjr->br", by_transitions, model.rate_matrix, transitions)
        by_time *= np.outer(lengths, model.rates)
        shares = (by_top * top).sum(axis=(0, 1))
        by_exchange = []
        for nudge in 1e-5 * np.eye(len(parameters))[2 * self.categories :]:  # only the 4 by 4 exponentials are redone
            up, down = (lane_transitions([self.model(parameters + sign * nudge)], lengths) for sign in (1, -1))
            by_exchange.append((by_transitions * (up - down)).sum() / 2e-5)
        by_parameters = np.concatenate([by_time.sum(axis=0), shares - shares.sum() * model.rate_weights, by_exchange])
        return total, by_parameters, by_time.sum(axis=1)

    def maximum(self, lengths: np.ndarray, rate: float, free_lengths: bool) -> tuple[np.ndarray, SubstitutionModel]:
        spread = 3.0 ** np.arange(self.categories)
        exchange = np.log(2) * (np.arange(len(self.directions)) == 0)
        start = np.concatenate([np.log(rate * spread / spread.mean()), np.zeros(self.categories), exchange])
        split = len(start)
        changes = self.counts.sum() * np.minimum(rate * lengths, 1) / 2
        curvature = np.full(split, min(changes.sum(), self.counts.sum()) / (2 * self.categories))
        if free_lengths:
            start, curvature = np.concatenate([start, np.log(lengths)]), np.concatenate([curvature, changes])

        def unpacked(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            point = np.clip(point, start - 20, start + 20)  # a line search may try anything
            return point[:split], np.exp(point[split:]) if free_lengths else lengths

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            total, *derivatives = self.gradient(*unpacked(point))
            pull = _PRIOR_PRECISION * (point - start)
            return pull @ (point - start) / 2 - total, pull - np.concatenate(derivatives)[: len(point)]

        curvature += _PRIOR_PRECISION
        best, _ = minimise(objective, start, iterations=_ITERATIONS, tolerance=_TOLERANCE, curvature=curvature)
        parameters, fitted = unpacked(best)
        return fitted, self.model(parameters)


def _observed_rate(likelihood: _Likelihood, lengths: np.ndarray, species: Sequence[str]) -> float:
    """The factor that takes the target's distances along these lengths to those in the columns; 1 with no columns."""
    tree = _with_lengths(likelihood.recursion.tree, lengths)
    depths = np.zeros(len(tree.parents))
    for node in reversed(range(len(lengths))):
        depths[node] = depths[tree.parents[node]] + lengths[node]
    leaves = dict(zip(tree.names, depths, strict=True))
    observed, compared = pairwise_distances(likelihood.patterns, likelihood.counts, rows=1)
    expected = np.array([leaves.get(name, 0) for name in species])
    return float((compared[0, 1:] @ observed[0, 1:] + 1) / (compared[0, 1:] @ expected[1:] + 1))


def _with_lengths(rooted: Tree, lengths: np.ndarray) -> Tree:
    return replace(rooted, lengths=(*lengths.tolist(), *rooted.lengths[len(lengths) :]))
