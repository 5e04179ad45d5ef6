"""A column's probability as the sum over every assignment of bases to the ancestors."""

from itertools import product

import numpy as np
from scipy.linalg import expm


def joint(tree, species, model, pattern):
    """On the tree as it is rooted."""
    observed = {name: base for name, base in zip(species, pattern, strict=True) if base < 4}
    choices = [[observed[name]] if name in observed else range(4) for name in tree.names]
    total = 0
    for rate, weight in zip(model.rates, model.rate_weights, strict=True):
        matrices = [expm(model.rate_matrix * rate * length) for length in tree.lengths[:-1]]
        total += weight * _sum_over(tree, choices, matrices, model.frequencies)
    return total


def weighted_conditional(tree, species, model, pattern, powers):
    """With each branch's probabilities raised to its power. Branches above nothing observed are left out."""
    tree = tree.rooted_at(species[0])
    observed = {name: base for name, base in zip(species, pattern, strict=True) if base < 4}
    needed = [name in observed for name in tree.names]
    for node, parent in enumerate(tree.parents[:-1]):
        needed[parent] |= needed[node]
    choices = [
        [observed[name]] if name in observed else range(4 if need else 1)
        for name, need in zip(tree.names, needed, strict=True)
    ]
    total = 0
    for rate, weight in zip(model.rates, model.rate_weights, strict=True):
        matrices = [
            expm(model.rate_matrix * rate * length) ** power if need else np.ones((4, 4))
            for length, power, need in zip(tree.lengths[:-1], [*powers, 1], needed[:-1], strict=True)
        ]
        total += weight * _sum_over(tree, choices, matrices, np.ones(4))
    return total


def _sum_over(tree, choices, matrices, root):
    bases = np.array(list(product(*choices))).T
    steps = [matrix[bases[tree.parents[node]], bases[node]] for node, matrix in enumerate(matrices)]
    return (root[bases[-1]] * np.prod(steps, axis=0)).sum()
