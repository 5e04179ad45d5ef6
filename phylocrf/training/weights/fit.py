"""Fit weights by L-BFGS under a Gaussian prior: those of one model, or changes that several likelihoods share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from phylocrf.crf.optimiser import minimise, with_prior
from phylocrf.model.scoring import FINAL, Pass, Sensors
from phylocrf.model.weight_sets import Weights, added, scaled
from phylocrf.sensors.comparative.phylogeny import COLUMN_FEATURES
from phylocrf.training.context import TrainingContext
from phylocrf.training.weights.feature_matrix import FeatureMatrix
from phylocrf.training.weights.objective import Likelihood, LossSettings

# A fresh Hessian after this many steps is cheaper than more steps with a stale one.
_STEPS = 10
# The relative gains of a step and of a round below which no prediction changes any more.
_TOLERANCE, _SETTLED = 2e-5, 0.01
# Wrong genes in an annotation make the likeliest factor too small: posterior decoding does best at about twice that.
_SHARPER = 2.0

Prior = Mapping[str, tuple[float, float]]
"""The mean and the standard deviation of each weight that is to be fitted."""
Changes = dict[str, dict[str, float]]
"""Several sets of weights, each under a key."""
ONLY = "only"
"""The key where there is just one set."""


@dataclass(frozen=True)
class Group:
    """Examples whose weights are `base`, plus each change times its factor."""

    likelihood: Likelihood
    factors: Mapping[str, float] = field(default_factory=lambda: {ONLY: 1})
    base: Weights = field(default_factory=dict)

    def weights(self, changes: Mapping[str, Weights]) -> dict[str, float]:
        return added(self.base, *(scaled(changes[key], factor) for key, factor in self.factors.items()))


def generative_weights(context: TrainingContext, sensors: Sensors) -> dict[str, float]:
    """Weight 1 on each log-odds."""
    families = (family for family in sensors.families if family != "signals" or context.settings.uses("signals"))
    return {f"{family}.{name}": 1.0 for family in families for name in sensors.families[family].log_odds}


def likelihood_of(
    context: TrainingContext, sensors: Sensors, matrices: Sequence[FeatureMatrix], stage: Pass, inputs: frozenset[str]
) -> Likelihood:
    """Over the matrices that have these inputs, and the features that the inputs and the settings allow."""
    matrices = [matrix for matrix in matrices if matrix.example.block.inputs >= inputs]
    slot_columns = sensors.slot_columns(stage)
    needs = dict.fromkeys(slot_columns, "") | {name: need for matrix in matrices for name, need in matrix.needs.items()}
    names = [name for name, need in needs.items() if need in {"", *inputs}]
    if context.settings.generative:
        names = [name for name in names if name in generative_weights(context, sensors)]
    if not context.settings.uses("signals"):
        names = [name for name in names if not name.startswith("signals.")]
    if "latent" in sensors.families and stage is FINAL:  # It takes the place of the fixed feature.
        names = [name for name in names if name.removeprefix("phylogeny.") not in COLUMN_FEATURES]
    return Likelihood(matrices, slot_columns, names, context.threads)


def fit_weights(
    groups: Sequence[Group], prior: Prior, loss_settings: LossSettings, rounds: int = 3
) -> dict[str, float]:
    """`fit_changes` for one set of weights, which all groups share."""
    return fit_changes(groups, {ONLY: prior}, loss_settings, rounds)[ONLY]


def fit_changes(
    groups: Sequence[Group], priors: Mapping[str, Prior], loss_settings: LossSettings, rounds: int = 3
) -> Changes:
    """The changes that minimise the sum of the groups' losses. `priors` has one for each key."""
    unknowns = [(key, name) for key, prior in priors.items() for name in prior]
    mean, deviation = np.array([priors[key][name] for key, name in unknowns]).T
    maps = [(group.likelihood, group.likelihood.vector(group.base), _mixing(group, unknowns)) for group in groups]
    samples = max(4, 2 * len(unknowns) // sum(len(group.likelihood.matrices) for group in groups))

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        total, by_unknown = 0.0, np.zeros(len(point))
        for likelihood, base, mixing in maps:
            part, gradient = likelihood(base + mixing @ point, loss_settings)
            total += part
            by_unknown += gradient @ mixing
        return total, by_unknown

    objective, point, last = with_prior(loss, mean, deviation**-2), mean, np.inf
    for _ in range(rounds):
        curvature = np.diag(deviation**-2)
        for likelihood, base, mixing in maps:
            curvature += mixing.T @ likelihood.curvature(base + mixing @ point, loss_settings, samples) @ mixing
        point, reached = minimise(objective, point, iterations=_STEPS, tolerance=_TOLERANCE, curvature=curvature)
        if last - reached < _SETTLED * reached:
            break
        last = reached
    fitted = dict(zip(unknowns, point.tolist(), strict=True))
    return {key: {name: fitted[key, name] for name in prior} for key, prior in priors.items()}


def _mixing(group: Group, unknowns: Sequence[tuple[str, str]]) -> np.ndarray:
    """(the group's features, unknowns): the derivative of each weight by each unknown."""
    rows = {name: row for row, name in enumerate(group.likelihood.names)}
    mixing = np.zeros((len(rows), len(unknowns)))
    for column, (key, name) in enumerate(unknowns):
        if name in rows:
            mixing[rows[name], column] = group.factors.get(key, 0)
    return mixing


def tempering(groups: Sequence[Group], changes: Changes) -> float:
    """A margin inflates all weights. This common factor restores the posteriors, and keeps the best parse."""
    vectors = [(group.likelihood, group.likelihood.vector(group.weights(changes))) for group in groups]

    def objective(log_factor: np.ndarray) -> tuple[float, np.ndarray]:
        factor = np.exp(log_factor.clip(-3, 3))
        results = [(*likelihood(vector * factor, LossSettings()), vector) for likelihood, vector in vectors]
        return sum(loss for loss, _, _ in results), factor * sum(gradient @ vector for _, gradient, vector in results)

    curvature = np.array([5.0 * sum(group.likelihood.genes for group in groups)])
    log_factor, _ = minimise(objective, np.array([-1.2]), iterations=5, tolerance=1e-3, curvature=curvature)
    return _SHARPER * float(np.exp(log_factor[0]))


def inflation_by(margin: float) -> float:
    """The usual inverse of `tempering`."""
    return 1 + margin / 2


def inflated(prior: Prior, margin: float) -> Prior:
    """For weights that are fitted with this margin, and will be tempered."""
    factor = inflation_by(margin)
    return {name: (mean * factor, deviation * factor) for name, (mean, deviation) in prior.items()}
