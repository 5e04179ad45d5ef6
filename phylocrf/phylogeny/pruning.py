"""The likelihood of alignment columns on a tree, under several substitution models at once."""

from collections.abc import Sequence

import numpy as np

from phylocrf.phylogeny.columns import MISSING
from phylocrf.phylogeny.recursion import Recursion
from phylocrf.phylogeny.substitution import SubstitutionModel
from phylocrf.phylogeny.tree import Tree


class Pruning:
    """Scores patterns whose entries are `species`, the target first. Safe to share between threads.

    `branch_weights` (branches, models), in the order of `branch_names`, raise each branch's transition probabilities to
    a power. With all of them 1, that is Felsenstein's pruning. A species that the tree lacks counts as missing.
    """

    def __init__(
        self,
        tree: Tree,
        species: Sequence[str],
        models: Sequence[SubstitutionModel],
        branch_weights: np.ndarray | None = None,
    ) -> None:
        self.models = tuple(models)
        self._recursion = Recursion(tree, tuple(species))
        lengths = np.array(self._recursion.tree.lengths[: self._recursion.branches], float)
        if np.isnan(lengths).any():
            raise ValueError("the tree lacks branch lengths; fit_tree gives them")
        self._transitions = lane_transitions(models, lengths)
        self._potentials = self._transitions
        if branch_weights is not None:
            self._potentials = self._transitions ** np.tile(branch_weights, _categories(models))[:, None, None, :]
        self._top = top_potentials(models, self._potentials)

    @property
    def branch_names(self) -> list[str]:
        """Looking from the target, the leaf under each branch, or the first and last leaves of the clade."""
        tree = self._recursion.tree
        under = [[name] if name else [] for name in tree.names]
        for node in range(self._recursion.branches):
            under[tree.parents[node]] = under[tree.parents[node]][:1] + under[node]
        return [tree.names[node] or f"{under[node][0]}..{under[node][-1]}" for node in range(self._recursion.branches)]

    def conditional(self, patterns: np.ndarray) -> np.ndarray:
        """float32 (patterns, models): log P(informants | target); 0 with no informant or an unknown target base."""
        logs = np.empty((len(patterns), len(self.models)), np.float32)
        self._recursion.log_likelihoods(patterns, self._potentials, self._top, logs)
        logs[patterns[:, 0] == MISSING] = 0
        return logs

    def joint(self, patterns: np.ndarray) -> np.ndarray:
        """(patterns, models): the log-probability of all that is observed in a column."""
        logs = np.empty((len(patterns), len(self.models)))
        self._recursion.log_likelihoods(patterns, self._potentials, self._top, logs)
        target = np.log([[*model.frequencies, 1] for model in self.models]).T
        return logs + target[patterns[:, 0]]

    def branch_weight_gradient(self, patterns: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """(branches, models): the gradient of the sum of `coefficients` (patterns, models) times `conditional`."""
        used = (patterns[:, 0] != MISSING) & coefficients.any(axis=1)
        _, by_potentials, by_top = self._recursion.gradient(
            patterns[used], self._potentials, self._top, coefficients[used]
        )
        by_potentials[-1:] = by_top[:4] * _lane_weights(self.models)
        by_lane = (by_potentials * self._potentials * np.log(self._transitions)).sum(axis=(1, 2))
        return by_lane.reshape(len(by_lane), _categories(self.models), len(self.models)).sum(axis=1)


def lane_transitions(models: Sequence[SubstitutionModel], lengths: np.ndarray) -> np.ndarray:
    """(branches, 4, 4, lanes), as a Recursion takes them. A model with fewer rates than the others has idle lanes."""
    lanes = np.full((len(lengths), 4, 4, _categories(models), len(models)), 0.25)
    for number, model in enumerate(models):
        lanes[..., : len(model.rates), number] = model.transitions(lengths).transpose(0, 2, 3, 1)
    return lanes.reshape(len(lengths), 4, 4, _categories(models) * len(models))


def top_potentials(models: Sequence[SubstitutionModel], potentials: np.ndarray) -> np.ndarray:
    """(5, 4, lanes) for a Recursion. Below an unknown target base, the bases have their stationary frequencies."""
    top = np.empty((5, 4, potentials.shape[3]))
    top[:] = np.tile(np.transpose([model.frequencies for model in models]), _categories(models))
    if len(potentials):
        top[:4] = potentials[-1]
    return top * _lane_weights(models)


def _categories(models: Sequence[SubstitutionModel]) -> int:
    return max(len(model.rates) for model in models)


def _lane_weights(models: Sequence[SubstitutionModel]) -> np.ndarray:
    weights = np.zeros((_categories(models), len(models)))
    for number, model in enumerate(models):
        weights[: len(model.rates), number] = model.rate_weights
    return weights.ravel()
