"""Fitting the weights of a log-linear model under a Gaussian prior."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from phylocrf.crf.optimiser import Objective, minimise, with_prior

Weights = dict[str, np.ndarray]
Loss = Callable[[Weights], tuple[float, Weights]]
"""Weights to the loss on some data, without the prior, and its gradient."""

# Up to this many features, their whole covariance is cheap beside one gradient.
_WHITENED = 1000
# The variance of a position's label under a fitted model, roughly. It scales the estimated curvature.
_LABEL_VARIANCE = 0.05
# AdaGrad's largest change of a weight, for features of size 1.
_STEP = 0.3


def flat(weights: Weights) -> np.ndarray:
    return np.concatenate([weights[name].ravel() for name in sorted(weights)])


def shaped(vector: np.ndarray, like: Weights) -> Weights:
    names = sorted(like)
    parts = np.split(vector, np.cumsum([like[name].size for name in names])[:-1])
    return {name: part.reshape(like[name].shape) for name, part in zip(names, parts, strict=True)}


def penalised(loss: Loss, like: Weights, c2: float) -> Objective:
    """The loss plus c2 times the sum of the squared weights, as a function of the flat weights."""
    if c2 < 0:
        raise ValueError("c2 must be at least 0")

    def objective(vector: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(shaped(vector, like))
        return value, flat(gradient)

    return with_prior(objective, np.zeros_like(flat(like)), 2 * c2)


def by_lbfgs(
    loss: Loss, start: Weights, c2: float, features: Any, iterations: int, tolerance: float
) -> tuple[Weights, float]:
    """The best weights found, and their penalised loss.

    The search runs where `features` (positions, features) are uncorrelated, which saves most of its steps. The weights
    that multiply them are those whose name ends in "features".
    """
    origin, objective = flat(start), penalised(loss, start, c2)
    whiten = _whitening(features, _LABEL_VARIANCE / start["features"].shape[-1], 2 * c2 + 1e-3)

    def rescaled(name: str, part: np.ndarray) -> np.ndarray:
        if name.endswith("features"):
            return whiten(part)
        return part / math.sqrt(2 * c2 + 1 + _LABEL_VARIANCE * features.shape[0] / max(part.size, 1))

    def preconditioned(step: np.ndarray) -> np.ndarray:
        return flat({name: rescaled(name, part) for name, part in shaped(step, start).items()})

    def objective_of_step(step: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(origin + preconditioned(step))
        return value, preconditioned(gradient)

    step, value = minimise(objective_of_step, np.zeros_like(origin), iterations=iterations, tolerance=tolerance)
    return shaped(origin + preconditioned(step), start), value


def by_sgd(batches: Sequence[Loss], start: Weights, c2: float, epochs: int, random: np.random.Generator) -> Weights:
    """AdaGrad on the batches in random order. The result is the average over the second half of the steps."""
    weights = flat(start)
    squares, total = np.full_like(weights, 1e-8), np.zeros_like(weights)
    order = np.concatenate([random.permutation(len(batches)) for _ in range(epochs)])
    objectives = [penalised(batch, start, c2 / len(batches)) for batch in batches]
    for step, batch in enumerate(order):
        gradient = objectives[batch](weights)[1]
        squares += gradient**2
        weights -= _STEP * gradient / np.sqrt(squares)
        if step >= len(order) // 2:
            total += weights
    return shaped(total / (len(order) - len(order) // 2), start)


def _whitening(features: Any, variance: float, ridge: float) -> Callable[[np.ndarray], np.ndarray]:
    """Multiplication by the inverse square root of the estimated curvature, which is symmetric."""
    if features.shape[1] > _WHITENED:
        scales = (variance * (features * features).sum(axis=0) + ridge) ** -0.5
        return lambda weights: scales[:, None] * weights
    products = features.T @ features
    values, vectors = np.linalg.eigh(products if isinstance(products, np.ndarray) else products.toarray())
    root = vectors * (variance * np.maximum(values, 0) + ridge) ** -0.5 @ vectors.T
    return lambda weights: root @ weights
