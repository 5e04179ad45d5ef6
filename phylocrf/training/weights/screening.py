"""Train the screen, and put the training data through it."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from phylocrf.genome.region import MASK
from phylocrf.model.decoding import Decoding, decode
from phylocrf.model.scoring import SCREEN, Scorer, Weights
from phylocrf.training.context import TrainingContext
from phylocrf.training.data.examples import Example, Screened, richest
from phylocrf.training.sensors.crossfit import CrossFit
from phylocrf.training.weights.feature_matrix import FeatureMatrix
from phylocrf.training.weights.fit import fit_weights, likelihood_of
from phylocrf.training.weights.objective import LossSettings

# The screen has few weights and a large lattice, so it is trained on a sample.
_ENOUGH_BASES, _ENOUGH_GENES = 3_000_000, 300

Screens = Mapping[frozenset[str], Weights]
"""By the inputs that each needs, the best informed first. None needs the mask."""


def fit_screens(
    context: TrainingContext,
    fitted: CrossFit,
    examples: Sequence[Example],
    situations: Iterable[frozenset[str]],
    loss_settings: LossSettings,
) -> Screens:
    def matrix(index: int) -> FeatureMatrix:
        features = fitted.features(examples[index])
        return FeatureMatrix.of(examples[index], features, features.candidates(examples[index].block.cuts), SCREEN)

    matrices = list(context.each("listing candidates", matrix, richest(examples, _ENOUGH_GENES, _ENOUGH_BASES)))
    screens = {}
    for inputs in context.counted("fitting the screen", list(dict.fromkeys(own - {MASK} for own in situations))):
        likelihood = likelihood_of(context, fitted.final, matrices, SCREEN, inputs)
        screens[inputs] = fit_weights(context, likelihood, loss_settings, rounds=2)
    return screens


def screen(context: TrainingContext, fitted: CrossFit, examples: Sequence[Example], screens: Screens) -> list[Screened]:
    """A site stays if it passes any screen that the example has the inputs for. The first of those finds the genes."""

    def one(example: Example) -> Screened:
        features = fitted.features(example)
        candidates = features.candidates(example.block.cuts)
        scorers = [Scorer(features.sensors, SCREEN, screens[own]) for own in screens if own <= example.block.inputs]
        passing = np.any([scorer.passes(features, candidates) for scorer in scorers], axis=0)
        graph = features.survivors(candidates, passing, SCREEN)
        scores = scorers[0].node_scores(features, graph), scorers[0].slot_scores
        marginals = graph.by_strand(graph.by_row(graph.lattice.posterior(*scores).nodes))
        return Screened(graph.sites, marginals, decode(graph, *scores, Decoding()).genes)

    return list(context.each("screening", one, examples))
