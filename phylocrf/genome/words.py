"""A sample of a sequence's words (k-mers), chosen by their letters, so that two copies have the same sample."""

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.genome.region import N

_LENGTH = 18  # words this long seldom recur by chance
_ONE_IN = 8  # a gene still has about a hundred


def sampled_words(bases: np.ndarray, length: int = _LENGTH, one_in: int = _ONE_IN) -> tuple[np.ndarray, np.ndarray]:
    """The positions and the numbers of the sampled words. `one_in` is a power of two.

    A word and its reverse complement have one number, and a word with an unknown base has none.
    """
    positions, words = np.empty((2, len(bases)), np.int64)
    count = _sample(bases, length, one_in, positions, words)
    return positions[:count].copy(), words[:count].copy()


@kernel
def _sample(bases: np.ndarray, length: int, one_in: int, positions: np.ndarray, words: np.ndarray) -> int:
    """Fills `positions` and `words`, which are as long as `bases`, and returns how far."""
    count = known = forward = backward = 0
    for at in range(len(bases)):
        base = int(bases[at]) & 3
        known = known + 1 if bases[at] < N else 0
        forward, backward = (forward << 2 | base) & (1 << 2 * length) - 1, backward >> 2 | 3 - base << 2 * length - 2
        positions[count], words[count] = at + 1 - length, min(forward, backward)
        count += known >= length and (words[count] * 0x2545F491 >> 24) & one_in - 1 == 0
    return count
