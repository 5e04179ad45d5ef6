"""Markov chains on DNA whose order adapts to the data: a context seen seldom leans on the one a base shorter."""

import numpy as np

from phylocrf.genome.genetic_code import NO_CODON


def log_conditionals(counts: np.ndarray, leaning: float) -> np.ndarray:
    """log P(last base | those before) from (4 ** k,) counts of k-mers. `leaning` is the pseudocount of a context."""
    counts = counts.reshape(-1, 4)
    if len(counts) == 1:
        shorter, leaning = np.full(4, 0.25), 1.0
    else:
        shorter = np.tile(np.exp(log_conditionals(counts.reshape(4, -1).sum(axis=0), leaning)).reshape(-1, 4), (4, 1))
    return np.log((counts + leaning * shorter) / (counts.sum(axis=1, keepdims=True) + leaning)).ravel()


HEXAMERS = (NO_CODON + 1) ** 2
"""The number of symbols in `Strand.hexamers`."""


def hexamer_log_odds(counts: np.ndarray, background: np.ndarray, leaning: float) -> np.ndarray:
    """A table over `Strand.hexamers` from two arrays of their counts. It is 0 wherever a base is unknown."""
    foreground, other = (
        log_conditionals(table.reshape(NO_CODON + 1, -1)[:NO_CODON, :NO_CODON].ravel(), leaning)
        for table in (counts, background)
    )
    return np.pad((foreground - other).reshape(NO_CODON, NO_CODON), (0, 1)).ravel()
