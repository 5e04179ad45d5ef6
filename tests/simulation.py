"""Alignment columns drawn from a model."""

from collections.abc import Sequence

import numpy as np

from phylocrf.phylogeny.substitution import SubstitutionModel
from phylocrf.phylogeny.tree import Tree


def evolve(
    tree: Tree, species: Sequence[str], model: SubstitutionModel, target: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """uint8 (species, length): the bases `target` (A, C, G or T) of the first species, and what the others have."""
    tree = tree.rooted_at(species[0])
    categories = random.choice(len(model.rates), len(target), p=model.rate_weights)
    thresholds = model.transitions(np.array(tree.lengths[:-2], float)).cumsum(axis=3)[..., :3]
    bases = np.tile(target.astype(np.uint8), (len(tree.parents), 1))
    for node in reversed(range(len(thresholds))):
        draws = random.random((len(target), 1))
        bases[node] = (draws > thresholds[node, categories, bases[tree.parents[node]]]).sum(axis=1)
    return bases[[tree.names.index(name) for name in species]]
