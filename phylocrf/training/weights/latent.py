"""Train the latent-variable PhyloCRF: a weight for each branch and label, by CML together with all the others."""

from functools import partial

import numpy as np

from phylocrf.crf.optimiser import minimise, with_prior
from phylocrf.grammar.strand import both_strands
from phylocrf.model.weight_sets import Weights
from phylocrf.parallel import in_order
from phylocrf.phylogeny.pruning import Pruning
from phylocrf.sensors.comparative.phylogeny import (
    COLUMN_FEATURES,
    LatentPhylogeny,
    column_gradient,
    column_term,
    pruning,
)
from phylocrf.training.context import TrainingContext
from phylocrf.training.weights.feature_matrix import FeatureMatrix
from phylocrf.training.weights.fit import Prior
from phylocrf.training.weights.objective import Likelihood, LossSettings

_NAMES = tuple(f"latent.{name}" for name in COLUMN_FEATURES)
# Of each log weight. Every base of a label feels its weights, so a few percent is already a large change.
_PRIOR_SD = 0.1
_STEPS = 20  # each prunes every column twice


class LatentLikelihood:
    """The loss as a function of the ordinary weights, followed by the logs of the branch weights.

    Each call rewrites the feature's values in the matrices.
    """

    def __init__(
        self, context: TrainingContext, sensor: LatentPhylogeny, likelihood: Likelihood, loss_settings: LossSettings
    ) -> None:
        self.context, self.models = context, sensor.models
        self.likelihood, self.loss_settings = likelihood, loss_settings
        self.shape = (len(pruning(context.relatives, self.models).branch_names), len(self.models))
        self._columns = {
            id(matrix): [strand.columns for strand in both_strands(matrix.example.block.region(), context.code, None)]
            for matrix in likelihood.matrices
        }

    def branch_weights(self, point: np.ndarray) -> np.ndarray:
        logs = point[len(self.likelihood.names) :].clip(-3, 3)  # a line search may try anything
        return np.exp(logs).reshape(self.shape)

    def __call__(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        weights, branch_weights = point[: len(self.likelihood.names)], self.branch_weights(point)
        pruned = pruning(self.context.relatives, self.models, branch_weights)
        column_weights = weights[[self.likelihood.names.index(name) for name in _NAMES]]
        list(in_order(partial(self._rewrite, pruned), self.likelihood.matrices, self.context.threads))

        def by_branch(matrix: FeatureMatrix, surplus: np.ndarray) -> np.ndarray:
            strands = zip(self._columns[id(matrix)], matrix.graph.sites, matrix.graph.by_strand(surplus), strict=True)
            total = sum(
                column_gradient(columns, pruned, column_weights, sites, uses) for columns, sites, uses in strands
            )
            return np.ravel(total) * np.ravel(branch_weights)

        return self.likelihood(weights, self.loss_settings, by_branch)

    def _rewrite(self, pruned: Pruning, matrix: FeatureMatrix) -> None:
        parts = (part for part in matrix.parts if _NAMES[0] in part.names)
        for part, sites, columns in zip(parts, matrix.graph.sites, self._columns[id(matrix)], strict=True):
            part.values[[part.names.index(name) for name in _NAMES]] = column_term(columns, pruned).columns(sites).T


def fit_branch_weights(
    latent: LatentLikelihood, start: Weights, prior: Prior
) -> tuple[dict[str, float], LatentPhylogeny]:
    """All weights, from `start` and Felsenstein's pruning. The matrices are left with the values of the result."""
    likelihood, count = latent.likelihood, latent.shape[0] * latent.shape[1]
    mean, deviation = np.array([prior[name] for name in likelihood.names]).T
    precision, point = np.append(deviation**-2, [_PRIOR_SD**-2] * count), np.pad(likelihood.vector(start), (0, count))
    curvature = np.diag(precision)
    curvature[:-count, :-count] += likelihood.curvature(point[:-count], latent.loss_settings)
    curvature[-count:, -count:] += likelihood.genes * np.eye(count)  # a guess, which L-BFGS corrects
    objective = with_prior(latent, np.pad(mean, (0, count)), precision)
    point, _ = minimise(objective, point, iterations=_STEPS, tolerance=1e-5, curvature=curvature)
    latent(point)
    weights = dict(zip(likelihood.names, point[:-count].tolist(), strict=True))
    return weights, LatentPhylogeny(latent.models, latent.branch_weights(point))
