"""A topology from alignment columns: neighbour joining, then interchanges, since it draws long branches together."""

from collections.abc import Iterator, Sequence

import numpy as np

from phylocrf.phylogeny.distances import neighbour_joining
from phylocrf.phylogeny.fitting import fit_tree
from phylocrf.phylogeny.pruning import Pruning
from phylocrf.phylogeny.tree import Tree

# Neighbour joining is trusted across branches longer than this, in substitutions per site.
_DOUBTFUL = 0.05
# Trees that are tried, which bounds the time for hundreds of species. A dozen species need about half as many.
_TRIALS = 60


def infer_topology(species: Sequence[str], patterns: np.ndarray, counts: np.ndarray) -> Tree:
    """Makes each nearest-neighbour interchange that raises the likelihood, until none does."""

    def judged(tree: Tree) -> tuple[float, Tree]:
        fitted, model = fit_tree(tree, species, patterns, counts, rates=1)
        return float(counts @ Pruning(fitted, species, [model]).joint(patterns)[:, 0]), fitted

    score, tree = judged(neighbour_joining(species, patterns, counts))
    waiting = _interchanges(tree)
    for _ in range(_TRIALS):
        if (neighbour := next(waiting, None)) is None:
            break
        new_score, fitted = judged(neighbour)
        if new_score > score + 1:
            score, tree, waiting = new_score, fitted, _interchanges(fitted)
    return tree


def _interchanges(tree: Tree) -> Iterator[Tree]:
    """Across each short inner branch, shortest first, a child swaps with its uncle. The tree is rooted at a leaf."""
    inner = [(tree.lengths[node] or 0, node) for node, name in enumerate(tree.names[:-3]) if not name]
    for _, node in sorted(branch for branch in inner if branch[0] < _DOUBTFUL):
        for child in range(2):
            below = tree.branches()
            siblings = below[tree.parents[node]]
            uncle = int(siblings[0][0] == node)
            below[node][child], siblings[uncle] = siblings[uncle], below[node][child]
            yield Tree.grown(len(below) - 1, below.__getitem__, tree.names.__getitem__)
