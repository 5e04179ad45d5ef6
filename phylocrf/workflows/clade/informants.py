"""Which few genomes inform each genome, and which one the model is trained on."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

_INFORMANTS = 4  # each costs an alignment
_ANNOTATED = 3  # of those, at most so many are chosen for their known genes
_FADING = 0.2  # what still aligns falls by e over about this many substitutions per site


def choose_informants(names: Sequence[str], distances: np.ndarray, annotated: Collection[str]) -> dict[str, list[str]]:
    """The nearest genome; the nearest with known genes; then those that add most to the tree and are still close."""
    chosen = {}
    for target, name in enumerate(names):
        others = [int(other) for other in np.argsort(distances[target], kind="stable") if other != target]
        picks = list(dict.fromkeys([others[0], *[other for other in others if names[other] in annotated][:_ANNOTATED]]))
        while len(picks) < min(_INFORMANTS, len(others)):
            worth = distances[[target, *picks]].min(axis=0) * np.exp(-distances[target] / _FADING)
            picks.append(max((other for other in others if other not in picks), key=worth.__getitem__))
        chosen[name] = sorted(names[pick] for pick in picks)
    return chosen


def pairs_to_align(
    names: Sequence[str], distances: np.ndarray, informants: Mapping[str, Sequence[str]]
) -> list[tuple[str, str]]:
    """Each genome with its informants, and the shortest links that join all genomes, so that orthologs can be."""
    # To SciPy, a distance of 0 is no link.
    ones, others = minimum_spanning_tree(distances + 1).nonzero()
    links = [(names[one], names[other]) for one, other in zip(ones, others, strict=True)]
    links += [(name, informant) for name in names for informant in informants[name]]
    return sorted({(min(link), max(link)) for link in links})


def choose_training_genome(names: Sequence[str], distances: np.ndarray, known: Mapping[str, int]) -> str:
    """The genome with the most known genes or, among equals, the most central."""
    return min(zip((-known[name] for name in names), distances.sum(axis=1).tolist(), names, strict=True))[2]
