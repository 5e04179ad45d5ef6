"""The second step of training: all weights together, by L-BFGS under a Gaussian prior."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import os, time

from phylocrf.crf.optimiser import minimise
from phylocrf.scoring import Pass, Sensors, Weights
from phylocrf.training.design import Design
from phylocrf.training.objective import Belief, Likelihood
from phylocrf.training.run import Run

# Sums over bases treat neighbours as independent, so training starts from well below their generative weight of 1.
_TEMPERED = 0.4
# A fresh Hessian after this many steps is cheaper than more steps with a stale one.
_STEPS = 10


def generative_weights(run: Run, sensors: Sensors) -> dict[str, float]:
    """Weight 1 on each log-odds."""
    families = (family for family in sensors.families if family != "signals" or run.settings.features.signals)
    return {f"{family}.{name}": 1.0 for family in families for name in sensors.families[family].log_odds}


def prior_weights(run: Run, sensors: Sensors) -> dict[str, float]:
    """The mean of the prior."""
    untempered = ("signals.", "lengths.")
    return {name: 1.0 if name.startswith(untempered) else _TEMPERED for name in generative_weights(run, sensors)}


def likelihood_of(
    run: Run, sensors: Sensors, designs: Sequence[Design], stage: Pass, inputs: frozenset[str]
) -> Likelihood:
    """Over the designs that have these inputs, and the features that the inputs and the settings allow."""
    designs = [design for design in designs if design.example.block.inputs >= inputs]
    slot_columns = sensors.slot_columns(stage)
    needs = dict.fromkeys(slot_columns, "") | {name: need for design in designs for name, need in design.needs.items()}
    names = [name for name, need in needs.items() if need in {"", *inputs}]
    if run.settings.generative:
        names = [name for name in names if name in generative_weights(run, sensors)]
    if not run.settings.features.signals:
        names = [name for name in names if not name.startswith("signals.")]
    return Likelihood(designs, slot_columns, names, run.threads)


def fit_weights(
    run: Run, likelihood: Likelihood, prior: Weights, start: Weights, belief: Belief, rounds: int
) -> tuple[dict[str, float], Belief]:
    """The best weights. If the annotation may be incomplete, how complete it is is fitted with them."""
    mean, weights = likelihood.vector(prior), likelihood.vector(start)
    precision, complete = run.settings.prior_sd**-2, belief.complete

    def believed(point: np.ndarray) -> Belief:
        return belief if complete else replace(belief, missing=float(np.exp(np.clip(point[-1], -12, 3))))

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        """The last coordinate is the log of `Belief.missing`."""
        now, pull = believed(point), precision * (point[:-1] - mean)
        loss, gradient, lacking = likelihood(point[:-1], now)
        slope = 0.0
        if not complete:
            loss -= likelihood.genes * np.log(-np.expm1(-now.missing))
            slope = now.missing * (lacking - likelihood.genes / np.expm1(now.missing))
        if os.environ.get("V"):
            print("   ", round(loss + pull @ (point[:-1] - mean) / 2, 1), end="")
        return loss + pull @ (point[:-1] - mean) / 2, np.append(gradient + pull, slope)

    point, last = np.append(weights, 0 if complete else np.log(belief.missing)), np.inf
    for _ in range(rounds):
        curvature = np.diag(np.append(np.full(len(weights), precision), likelihood.genes / 2 + 1))
        curvature[:-1, :-1] += likelihood.curvature(point[:-1], believed(point))
        point, loss = minimise(objective, point, iterations=_STEPS, tolerance=1e-5, curvature=curvature)
        if os.environ.get("V"):
            print(" |", believed(point))
        if last - loss < 1e-3 * likelihood.genes:
            break
        last = loss
    return dict(zip(likelihood.names, point[:-1].tolist(), strict=True)), believed(point)
