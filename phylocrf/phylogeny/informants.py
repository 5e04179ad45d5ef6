"""The informants as the target sees them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phylocrf.phylogeny.tree import Tree


@dataclass(frozen=True)
class InformantTree:
    tree: Tree
    """In substitutions per site."""
    species: tuple[str, ...]
    """The target, then the informants in the order of a region's rows."""

    @cached_property
    def _distances(self) -> np.ndarray:
        return self.tree.distances(self.species)

    def shares(self) -> np.ndarray:
        """Each informant's share of a vote: more for a distant one, less for one with close kin among the others."""
        between = self._distances
        from_target = between[0, 1:] + 1e-6
        in_common = (from_target[:, None] + from_target - between[1:, 1:]) / 2
        votes = from_target / np.sqrt(in_common.sum(axis=1))
        return votes / votes.sum()

    def outwards(self) -> np.ndarray:
        """(informants, 2): each informant, nearest first, with the nearest of those before it (-1 for the target)."""
        between = self._distances
        order = np.append(0, 1 + np.argsort(between[0, 1:], kind="stable"))
        nearest = [order[np.argmin(between[order[rank], order[:rank]])] for rank in range(1, len(order))]
        return np.column_stack([order[1:], nearest]) - 1
