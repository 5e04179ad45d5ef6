"""The second step of training: all weights together, by L-BFGS under a Gaussian prior."""

from collections.abc import Sequence

import numpy as np

from phylocrf.crf.optimiser import minimise, with_prior
from phylocrf.features.phylogeny import COLUMN_FEATURES
from phylocrf.scoring import FINAL, Pass, Sensors, Weights
from phylocrf.training.design import Design
from phylocrf.training.objective import Belief, Likelihood
from phylocrf.training.run import Run

# Sums over bases treat neighbours as independent, so training starts from well below their generative weight of 1.
_TEMPERED = 0.4
# A fresh Hessian after this many steps is cheaper than more steps with a stale one.
_STEPS = 10
# The relative gains of a step and of a round below which no prediction changes any more.
_TOLERANCE, _SETTLED = 2e-5, 0.01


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
    if "latent" in sensors.families and stage is FINAL:  # It takes the place of the fixed feature.
        names = [name for name in names if name.removeprefix("phylogeny.") not in COLUMN_FEATURES]
    return Likelihood(designs, slot_columns, names, run.threads)


def fit_weights(
    run: Run, likelihood: Likelihood, prior: Weights, start: Weights, belief: Belief, rounds: int
) -> dict[str, float]:
    weights, precision = likelihood.vector(start), run.settings.prior_sd**-2
    objective = with_prior(lambda point: likelihood(point, belief), likelihood.vector(prior), precision)
    last = np.inf
    for _ in range(rounds):
        curvature = likelihood.curvature(weights, belief) + precision * np.eye(len(weights))
        weights, loss = minimise(objective, weights, iterations=_STEPS, tolerance=_TOLERANCE, curvature=curvature)
        if last - loss < _SETTLED * loss:
            break
        last = loss
    return dict(zip(likelihood.names, weights.tolist(), strict=True))
