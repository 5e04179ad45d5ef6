"""From the model's raw posteriors to the probability of matching an annotated isoform, by beta calibration."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from phylocrf.sensors.sequence.classifier import logistic

_UNCHANGED = (1.0, 0.0, 0.0)


@dataclass(frozen=True)
class Curve:
    """A logistic regression on logit p, -log(1 - p) and 1. By default it leaves p as it is."""

    weights: tuple[float, ...] = _UNCHANGED

    def __call__(self, raw: Sequence[float]) -> list[float]:
        return logistic(_regressors(raw) @ self.weights).tolist()

    @classmethod
    def fit(cls, raw: Sequence[float], right: Sequence[bool]) -> Self:
        """By Newton's method, with a unit Gaussian prior about no change."""
        design, weights = _regressors(raw), np.zeros(3)
        for _ in range(25):
            fitted = logistic(design @ weights)
            gradient = design.T @ (fitted - right) + weights - _UNCHANGED
            weights -= np.linalg.solve(design.T * (fitted * (1 - fitted)) @ design + np.eye(3), gradient)
        return cls(tuple(weights.tolist()))


@dataclass(frozen=True)
class Calibration:
    transcripts: Curve = Curve()
    exons: Curve = Curve()


def _regressors(raw: Sequence[float]) -> np.ndarray:
    bounded = np.clip(raw, 1e-6, 1 - 1e-4)
    return np.column_stack([np.log(bounded / (1 - bounded)), -np.log1p(-bounded), np.ones(len(bounded))])
