"""Train the latent-variable PhyloCRF: a weight for each branch and label, by CML together with all the others."""

from functools import partial

import numpy as np

from phylocrf.crf.optimiser import minimise, with_prior
from phylocrf.features.phylogeny import COLUMN_FEATURES, LatentPhylogeny, column_gradient, column_term, pruning
from phylocrf.parallel import in_order
from phylocrf.phylogeny.pruning import Pruning
from phylocrf.scoring import Weights
from phylocrf.strand import both_strands
from phylocrf.training.design import Design
from phylocrf.training.objective import Belief, Likelihood
from phylocrf.training.priors import prior_of
from phylocrf.training.run import Run

_NAMES = tuple(f"latent.{name}" for name in COLUMN_FEATURES)
# Of each log weight. Every base of a label feels its weights, so a few percent is already a large change.
_PRIOR_SD = 0.1
_STEPS = 20  # each prunes every column twice


class LatentLikelihood:
    """The loss as a function of the ordinary weights, followed by the logs of the branch weights.

    Each call rewrites the feature's values in the designs.
    """

    def __init__(self, run: Run, sensor: LatentPhylogeny, likelihood: Likelihood, belief: Belief) -> None:
        self.run, self.models, self.likelihood, self.belief = run, sensor.models, likelihood, belief
        self.shape = (len(pruning(run.relatives, self.models).branch_names), len(self.models))
        self._columns = {
            id(design): [strand.columns for strand in both_strands(design.example.block.region(), run.code, None)]
            for design in likelihood.designs
        }

    def branch_weights(self, point: np.ndarray) -> np.ndarray:
        logs = point[len(self.likelihood.names) :].clip(-3, 3)  # a line search may try anything
        return np.exp(logs).reshape(self.shape)

    def __call__(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        weights, branch_weights = point[: len(self.likelihood.names)], self.branch_weights(point)
        pruned = pruning(self.run.relatives, self.models, branch_weights)
        own_weights = weights[[self.likelihood.names.index(name) for name in _NAMES]]
        list(in_order(partial(self._rewrite, pruned), self.likelihood.designs, self.run.threads))

        def by_branch(design: Design, surplus: np.ndarray) -> np.ndarray:
            strands = zip(self._columns[id(design)], design.graph.sites, design.graph.by_strand(surplus), strict=True)
            total = sum(column_gradient(columns, pruned, own_weights, sites, uses) for columns, sites, uses in strands)
            return np.ravel(total) * np.ravel(branch_weights)

        return self.likelihood(weights, self.belief, by_branch)

    def _rewrite(self, pruned: Pruning, design: Design) -> None:
        parts = (part for part in design.parts if _NAMES[0] in part.names)
        for part, sites, columns in zip(parts, design.graph.sites, self._columns[id(design)], strict=True):
            part.values[[part.names.index(name) for name in _NAMES]] = column_term(columns, pruned).columns(sites).T


def fit_branch_weights(latent: LatentLikelihood, start: Weights) -> tuple[dict[str, float], LatentPhylogeny]:
    """All weights, from `start` and Felsenstein's pruning. The designs are left with the values of the result."""
    run, likelihood, count = latent.run, latent.likelihood, latent.shape[0] * latent.shape[1]
    prior = prior_of(likelihood.names, run.settings.prior_width, run.self_trained)
    precision, point = np.append(prior.precision, [_PRIOR_SD**-2] * count), np.pad(likelihood.vector(start), (0, count))
    curvature = np.diag(precision)
    curvature[:-count, :-count] += likelihood.curvature(point[:-count], latent.belief)
    curvature[-count:, -count:] += likelihood.genes * np.eye(count)  # a guess, which L-BFGS corrects
    objective = with_prior(latent, np.pad(prior.mean, (0, count)), precision)
    point, _ = minimise(objective, point, iterations=_STEPS, tolerance=1e-5, curvature=curvature)
    latent(point)
    return dict(zip(likelihood.names, point[:-count].tolist(), strict=True)), LatentPhylogeny(
        latent.models, latent.branch_weights(point)
    )
