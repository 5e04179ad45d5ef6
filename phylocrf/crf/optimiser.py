"""L-BFGS, in coordinates that a rough Hessian makes round."""

from collections.abc import Callable

import numpy as np

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""Weights to the loss and its gradient."""

# Steps remembered. Gradients cost far more than the two-loop recursion, so this is above scipy's 10.
_MEMORY = 30


def with_prior(objective: Objective, mean: np.ndarray, precision: np.ndarray | float) -> Objective:
    """Add the negative log of an independent Gaussian prior on each weight."""

    def penalised(weights: np.ndarray) -> tuple[float, np.ndarray]:
        (loss, gradient), pull = objective(weights), precision * (weights - mean)
        return loss + pull @ (weights - mean) / 2, gradient + pull

    return penalised


def minimise(
    objective: Objective,
    start: np.ndarray,
    *,
    iterations: int,
    tolerance: float,
    curvature: np.ndarray | None = None,
) -> tuple[np.ndarray, float]:
    """The best weights found and their loss. It stops when a step gains less than `tolerance` times the loss.

    `curvature` is an estimate of the Hessian, whole or its diagonal. It changes the route, not the minimum.
    """
    from scipy.linalg import solve_triangular
    from scipy.optimize import minimize

    if curvature is not None and curvature.ndim == 2:
        stretch = solve_triangular(np.linalg.cholesky(curvature), np.eye(len(start)), lower=True).T
        apply: Callable[[np.ndarray, np.ndarray], np.ndarray] = np.matmul
    else:
        stretch, apply = np.ones(len(start)) if curvature is None else curvature**-0.5, np.multiply

    def rounded(step: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = objective(start + apply(stretch, step))
        return loss, apply(stretch.T, gradient)

    options = {"maxiter": iterations, "ftol": tolerance, "maxcor": _MEMORY}
    result = minimize(rounded, np.zeros(len(start)), jac=True, method="L-BFGS-B", options=options)
    return start + apply(stretch, result.x), float(result.fun)
