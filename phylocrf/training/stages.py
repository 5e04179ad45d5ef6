"""The stages of training, in order."""

import logging
from collections.abc import Sequence
from typing import cast

from phylocrf.model.gene_model import WeightSet
from phylocrf.model.scoring import FINAL, Sensors
from phylocrf.sensors.comparative.phylogeny import LatentPhylogeny, Phylogeny
from phylocrf.training.context import TrainingContext
from phylocrf.training.data.blocks import FOLDS
from phylocrf.training.data.completeness import completeness, filled_in
from phylocrf.training.data.examples import Example, Screened
from phylocrf.training.sensors.crossfit import CrossFit, fit_sensors
from phylocrf.training.sensors.networks import fit_site_networks
from phylocrf.training.weights.corrections import fit_situations, situations
from phylocrf.training.weights.feature_matrix import FeatureMatrix
from phylocrf.training.weights.objective import LossSettings
from phylocrf.training.weights.screening import fit_screens, screen

logger = logging.getLogger(__name__)

# Even a finished annotation lacks some of what looks like a gene, mostly transposons and pseudogenes.
_COMPLETE = 0.85
# At a low price for contradicting the annotation, the final weights give up on hopeless genes and spend themselves on
# those within reach. Without false genes to hold them back, they must give up sooner.
_CONTRADICTION, _CONTRADICTION_IF_PARTIAL = 4.0, 2.0


def judge(context: TrainingContext, examples: Sequence[Example]) -> tuple[float, Sequence[Example]]:
    """How complete the annotation is; and, for the sensors to learn from, the examples with what it lacks filled in."""
    fitted = fit_sensors(context, examples)
    offered = situations(examples)
    best = {next(own for own in offered if own <= example.block.inputs) for example in examples}
    screens = fit_screens(context, fitted, examples, sorted(best, key=offered.index), LossSettings(completeness=0.5))
    predictions = [own.genes for own in screen(context, fitted, examples, screens)]
    share = completeness(examples, predictions)
    if share >= _COMPLETE:
        logger.info("the annotation looks complete (%.0f%%), so what it leaves out counts as intergenic", 100 * share)
        return share, examples
    logger.info("the annotation holds about %.0f%% of the genes, so what it leaves out counts as unknown", 100 * share)
    return share, [filled_in(example, genes) for example, genes in zip(examples, predictions, strict=True)]


def train_on(
    context: TrainingContext, examples: Sequence[Example], labelled: Sequence[Example], share: float
) -> tuple[Sensors, tuple[WeightSet, ...]]:
    """Weights learn from the `examples`, which hold this `share` of the genes, and sensors from the `labelled` ones.

    Evidence is added to a finished model, so that it changes nothing for a sequence that has none.
    """
    offered, fitted = situations(examples), fit_sensors(context, labelled)
    bare = [example.without(context.tracks) for example in examples]
    screening, loss_settings = _beliefs(context, share)
    plain = [inputs for inputs in offered if inputs.isdisjoint(context.tracks)]
    screens = fit_screens(context, fitted, bare, plain, screening)
    screened = screen(context, fitted, bare, screens)
    fitted = fit_site_networks(context, fitted, labelled, screened)
    if context.settings.latent_phylogeny and "phylogeny" in fitted.final.families:
        latent = LatentPhylogeny(cast(Phylogeny, fitted.final.families["phylogeny"]).models, None)
        fitted = fitted.with_sensor("latent", latent, [latent] * FOLDS)
    fitted, trained = fit_situations(
        context, fitted, _designs(context, fitted, bare, screened), plain, screens, loss_settings, {}
    )
    if informed := [inputs for inputs in offered if inputs not in plain]:
        screens = fit_screens(context, fitted, examples, informed, screening)
        examples = [example for example in examples if any(own <= example.block.inputs for own in informed)]
        matrices = _designs(context, fitted, examples, screen(context, fitted, examples, screens))
        fitted, trained = fit_situations(context, fitted, matrices, informed, screens, loss_settings, trained)
    return fitted.final, tuple(trained[inputs] for inputs in offered)


def _beliefs(context: TrainingContext, share: float) -> tuple[LossSettings, LossSettings]:
    """For the screen, and for the final weights."""
    if share >= _COMPLETE:
        return LossSettings(), LossSettings(
            margin=0 if context.self_trained else context.settings.margin, contradiction=_CONTRADICTION
        )
    # Where no gene is known to be false, a margin would only make genes likelier everywhere.
    return LossSettings(share), LossSettings(share, contradiction=_CONTRADICTION_IF_PARTIAL)


def _designs(
    context: TrainingContext, fitted: CrossFit, examples: Sequence[Example], screened: Sequence[Screened]
) -> list[FeatureMatrix]:
    def matrix(index: int) -> FeatureMatrix:
        features = fitted.features(examples[index])
        return FeatureMatrix.of(examples[index], features, features.graph(screened[index].sites, FINAL), FINAL)

    return list(context.each("computing features", matrix, range(len(examples))))
