"""The second step of training: all weights together, by L-BFGS under a Gaussian prior."""

from collections.abc import Sequence

import numpy as np

from phylocrf.crf.optimiser import minimise, with_prior
from phylocrf.model.scoring import FINAL, Pass, Sensors, Weights
from phylocrf.sensors.comparative.phylogeny import COLUMN_FEATURES
from phylocrf.training.context import TrainingContext
from phylocrf.training.weights.feature_matrix import FeatureMatrix
from phylocrf.training.weights.objective import Likelihood, LossSettings
from phylocrf.training.weights.priors import prior_of

# A fresh Hessian after this many steps is cheaper than more steps with a stale one.
_STEPS = 10
# The relative gains of a step and of a round below which no prediction changes any more.
_TOLERANCE, _SETTLED = 2e-5, 0.01


def generative_weights(context: TrainingContext, sensors: Sensors) -> dict[str, float]:
    """Weight 1 on each log-odds."""
    families = (family for family in sensors.families if family != "signals" or context.settings.features.signals)
    return {f"{family}.{name}": 1.0 for family in families for name in sensors.families[family].log_odds}


def likelihood_of(
    context: TrainingContext, sensors: Sensors, matrices: Sequence[FeatureMatrix], stage: Pass, inputs: frozenset[str]
) -> Likelihood:
    """Over the designs that have these inputs, and the features that the inputs and the settings allow."""
    matrices = [matrix for matrix in matrices if matrix.example.block.inputs >= inputs]
    slot_columns = sensors.slot_columns(stage)
    needs = dict.fromkeys(slot_columns, "") | {name: need for matrix in matrices for name, need in matrix.needs.items()}
    names = [name for name, need in needs.items() if need in {"", *inputs}]
    if context.settings.generative:
        names = [name for name in names if name in generative_weights(context, sensors)]
    if not context.settings.features.signals:
        names = [name for name in names if not name.startswith("signals.")]
    if "latent" in sensors.families and stage is FINAL:  # It takes the place of the fixed feature.
        names = [name for name in names if name.removeprefix("phylogeny.") not in COLUMN_FEATURES]
    return Likelihood(matrices, slot_columns, names, context.threads)


def fit_weights(
    context: TrainingContext, likelihood: Likelihood, loss_settings: LossSettings, rounds: int
) -> dict[str, float]:
    prior = prior_of(likelihood.names, context.settings.prior_width, context.self_trained)
    objective = with_prior(lambda point: likelihood(point, loss_settings), *prior)
    weights, last = prior.mean, np.inf
    for _ in range(rounds):
        curvature = likelihood.curvature(weights, loss_settings) + np.diag(prior.precision)
        weights, loss = minimise(objective, weights, iterations=_STEPS, tolerance=_TOLERANCE, curvature=curvature)
        if last - loss < _SETTLED * loss:
            break
        last = loss
    return dict(zip(likelihood.names, weights.tolist(), strict=True))


def tempered(likelihood: Likelihood, weights: Weights) -> dict[str, float]:
    """A margin inflates all weights. The likeliest common factor restores the posteriors, and keeps the best parse."""
    vector = likelihood.vector(weights)

    def objective(log_factor: np.ndarray) -> tuple[float, np.ndarray]:
        scaled = vector * np.exp(log_factor.clip(-3, 3))
        loss, gradient = likelihood(scaled, LossSettings(contradiction=4))
        return loss, np.array([gradient @ scaled])

    curvature = np.array([5.0 * likelihood.genes])
    log_factor, _ = minimise(objective, np.array([-0.5]), iterations=5, tolerance=1e-3, curvature=curvature)
    return {name: weight * float(np.exp(log_factor[0])) for name, weight in weights.items()}


def blended(first: Weights, second: Weights, share: float) -> dict[str, float]:
    """The weights that lie this share of the way from the first to the second."""
    return {name: (1 - share) * first.get(name, 0) + share * second.get(name, 0) for name in {**first, **second}}
