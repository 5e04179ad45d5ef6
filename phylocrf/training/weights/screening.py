"""Put the training data through the screen, and through the final pass."""

from collections.abc import Sequence

from phylocrf.genome.region import ALIGNMENT
from phylocrf.model.scoring import FINAL, SCREEN, Scorer
from phylocrf.training.context import TrainingContext
from phylocrf.training.data.examples import Example, Screened
from phylocrf.training.sensors.crossfit import CrossFit
from phylocrf.training.weights.feature_matrix import FeatureMatrix
from phylocrf.training.weights.priors import UsualWeights


def screen(
    context: TrainingContext, fitted: CrossFit, usual: UsualWeights, examples: Sequence[Example], lenient: bool = False
) -> list[Screened]:
    """If `lenient`, a site also stays if it would pass without the alignment, or without the tracks."""

    def one(example: Example) -> Screened:
        features, inputs = fitted.features(example), example.block.inputs
        fewer = (inputs - {ALIGNMENT}, inputs.difference(context.tracks)) if lenient else ()
        screens = [usual.given(some).screen for some in dict.fromkeys((inputs, *fewer))]
        graph = features.screened(screens, example.block.cuts, SCREEN)
        scorer = Scorer(features.sensors, SCREEN, screens[0])
        posterior = graph.lattice.posterior(scorer.node_scores(features, graph), scorer.slot_scores)
        return Screened(graph.sites, graph.by_strand(graph.by_row(posterior.nodes)))

    return list(context.each("screening", one, examples))


def feature_matrices(
    context: TrainingContext, fitted: CrossFit, examples: Sequence[Example], screened: Sequence[Screened]
) -> list[FeatureMatrix]:
    def one(index: int) -> FeatureMatrix:
        features = fitted.features(examples[index])
        return FeatureMatrix.of(examples[index], features, features.graph(screened[index].sites, FINAL), FINAL)

    return list(context.each("computing features", one, range(len(examples))))
