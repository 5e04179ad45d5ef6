"""From the model's raw posteriors to the probability of matching an annotated isoform, by beta calibration.

That is a logistic regression on logit p, -log(1 - p) and 1. With no weights it leaves p as it is.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from phylocrf.model.weight_sets import Weights
from phylocrf.sensors.sequence.classifier import logistic

Level = Literal["transcript", "exon"]
REGRESSORS = ("logit", "tail", "constant")


def calibrated(weights: Weights, level: Level, raw: Sequence[float]) -> list[float]:
    regressors = _regressors(raw)
    change = regressors @ [weights.get(f"{level}.{name}", 0) for name in REGRESSORS]
    return logistic(regressors[:, 0] + change).tolist()


def fit_calibration(level: Level, raw: Sequence[float], right: Sequence[bool]) -> dict[str, float]:
    """By Newton's method, with a unit Gaussian prior."""
    regressors, weights = _regressors(raw), np.zeros(len(REGRESSORS))
    for _ in range(25):
        fitted = logistic(regressors[:, 0] + regressors @ weights)
        hessian = regressors.T * (fitted * (1 - fitted)) @ regressors + np.eye(len(weights))
        step = np.linalg.solve(hessian, regressors.T @ (fitted - right) + weights)
        weights -= step / max(np.abs(step).max(), 1)  # a full step may overshoot where the posteriors are far off
    return {f"{level}.{name}": weight for name, weight in zip(REGRESSORS, weights.tolist(), strict=True)}


def _regressors(raw: Sequence[float]) -> np.ndarray:
    bounded = np.clip(raw, 1e-6, 1 - 1e-4)
    return np.column_stack([np.log(bounded / (1 - bounded)), -np.log1p(-bounded), np.ones(len(bounded))])
