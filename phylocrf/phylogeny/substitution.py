"""Reversible models of base substitution, with a mixture of rates across columns."""

from dataclasses import dataclass, replace

import numpy as np

PAIRS = np.triu_indices(4, 1)
"""AC, AG, AT, CG, CT and GT: the order of the exchangeabilities."""

# Above the rounding error of the eigenvectors, and far below any real probability of change.
_LEAST_PROBABILITY = 1e-12


@dataclass(frozen=True)
class SubstitutionModel:
    frequencies: np.ndarray
    """(4,) of A, C, G and T."""
    exchangeabilities: np.ndarray
    """(6,) for PAIRS. Only their ratios matter."""
    rates: np.ndarray
    """(categories,): expected substitutions per unit of branch length."""
    rate_weights: np.ndarray
    """(categories,): the share of columns that has each rate."""

    @property
    def mean_rate(self) -> float:
        return float(self.rates @ self.rate_weights)

    @property
    def rate_matrix(self) -> np.ndarray:
        """(4, 4), scaled to one substitution per unit of time."""
        matrix = np.zeros((4, 4))
        matrix[PAIRS] = self.exchangeabilities
        matrix = (matrix + matrix.T) * self.frequencies
        leaving = matrix.sum(axis=1)
        return (matrix - np.diag(leaving)) / (self.frequencies @ leaving)

    def transitions(self, lengths: np.ndarray) -> np.ndarray:
        """(branches, categories, 4, 4): the probability of each base below a branch, given each base above it."""
        root = np.sqrt(self.frequencies)
        values, vectors = np.linalg.eigh(self.rate_matrix * root[:, None] / root)
        values[-1] = 0  # exactly, or its rounding error would grow with the length
        change = np.expm1(np.multiply.outer(np.outer(lengths, self.rates), values))
        matrices = np.eye(4) + (vectors / root[:, None] * change[..., None, :]) @ (vectors.T * root)
        return np.maximum(matrices, _LEAST_PROBABILITY)

    def scaled(self, factor: float) -> "SubstitutionModel":
        return replace(self, rates=self.rates * factor)
