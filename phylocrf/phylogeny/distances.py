"""Distances between the species of an alignment, and the tree that they suggest."""

from collections.abc import Sequence

import numpy as np

from phylocrf.phylogeny.columns import MISSING
from phylocrf.phylogeny.tree import Tree

# The Jukes-Cantor distance is infinite at 3/4.
_MOST_DIFFERENT = 0.7


def pairwise_distances(
    patterns: np.ndarray, counts: np.ndarray, rows: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Jukes-Cantor distances from the first `rows` species to all, and the number of columns behind each."""

    def together(found: np.ndarray) -> np.ndarray:
        return (found[:, :rows].T * counts.astype(float)) @ found

    compared = together(patterns != MISSING)
    different = (compared - sum(together(patterns == base) for base in range(4))) / np.maximum(compared, 1e-9)
    return -0.75 * np.log1p(-np.clip(different, 0, _MOST_DIFFERENT) / 0.75), compared


def neighbour_joining(species: Sequence[str], patterns: np.ndarray, counts: np.ndarray) -> Tree:
    """A tree to start `fit_tree` from. Two species that share no column are as far apart as by way of the target."""
    distances, compared = pairwise_distances(patterns, counts)
    return joined_neighbours(species, np.where(compared > 0, distances, distances[0] + distances[0, :, None]))


def joined_neighbours(species: Sequence[str], distances: np.ndarray) -> Tree:
    """The neighbour-joining tree of any distances."""
    from Bio.Phylo.TreeConstruction import DistanceMatrix, DistanceTreeConstructor

    triangle = [[*distances[row, :row].tolist(), 0] for row in range(len(species))]
    root = DistanceTreeConstructor().nj(DistanceMatrix(list(species), triangle)).root
    return Tree.grown(
        root, lambda clade: [(child, max(child.branch_length, 1e-6)) for child in clade], lambda clade: clade.name
    )
