"""The stages of training, in order."""

import logging
from collections.abc import Sequence
from typing import cast

from phylocrf.features.phylogeny import LatentPhylogeny, Phylogeny
from phylocrf.model import Situation
from phylocrf.scoring import FINAL, Sensors
from phylocrf.training.blocks import FOLDS
from phylocrf.training.completeness import completeness, filled_in
from phylocrf.training.design import Design
from phylocrf.training.examples import Example
from phylocrf.training.networks import fit_site_networks
from phylocrf.training.objective import Belief
from phylocrf.training.run import Run
from phylocrf.training.screening import Screened, fit_screens, screen
from phylocrf.training.sensors import CrossFit, fit_sensors
from phylocrf.training.situations import fit_situations, situations

logger = logging.getLogger(__name__)

# Even a finished annotation lacks some of what looks like a gene, mostly transposons and pseudogenes.
_COMPLETE = 0.85
# At a low price for contradicting the annotation, the final weights give up on hopeless genes and spend themselves on
# those within reach. Without false genes to hold them back, they must give up sooner.
_CONTRADICTION, _CONTRADICTION_IF_PARTIAL = 4.0, 2.0


def judge(run: Run, examples: Sequence[Example]) -> tuple[float, Sequence[Example]]:
    """How complete the annotation is; and, for the sensors to learn from, the examples with what it lacks filled in."""
    fitted = fit_sensors(run, examples)
    offered = situations(examples)
    best = {next(own for own in offered if own <= example.block.inputs) for example in examples}
    screens = fit_screens(run, fitted, examples, sorted(best, key=offered.index), Belief(completeness=0.5))
    predictions = [own.genes for own in screen(run, fitted, examples, screens)]
    share = completeness(examples, predictions)
    if share >= _COMPLETE:
        logger.info("the annotation looks complete (%.0f%%), so what it leaves out counts as intergenic", 100 * share)
        return share, examples
    logger.info("the annotation holds about %.0f%% of the genes, so what it leaves out counts as unknown", 100 * share)
    return share, [filled_in(example, genes) for example, genes in zip(examples, predictions, strict=True)]


def train_on(
    run: Run, examples: Sequence[Example], labelled: Sequence[Example], share: float
) -> tuple[Sensors, tuple[Situation, ...]]:
    """Weights learn from the `examples`, which hold this `share` of the genes, and sensors from the `labelled` ones.

    Evidence is added to a finished model, so that it changes nothing for a sequence that has none.
    """
    offered, fitted = situations(examples), fit_sensors(run, labelled)
    bare = [example.without(run.tracks) for example in examples]
    screening, belief = _beliefs(run, share)
    plain = [inputs for inputs in offered if inputs.isdisjoint(run.tracks)]
    screens = fit_screens(run, fitted, bare, plain, screening)
    screened = screen(run, fitted, bare, screens)
    fitted = fit_site_networks(run, fitted, labelled, screened)
    if run.settings.latent_phylogeny and "phylogeny" in fitted.final.families:
        latent = LatentPhylogeny(cast(Phylogeny, fitted.final.families["phylogeny"]).models, None)
        fitted = fitted.with_sensor("latent", latent, [latent] * FOLDS)
    fitted, trained = fit_situations(run, fitted, _designs(run, fitted, bare, screened), plain, screens, belief, {})
    if informed := [inputs for inputs in offered if inputs not in plain]:
        screens = fit_screens(run, fitted, examples, informed, screening)
        examples = [example for example in examples if any(own <= example.block.inputs for own in informed)]
        designs = _designs(run, fitted, examples, screen(run, fitted, examples, screens))
        fitted, trained = fit_situations(run, fitted, designs, informed, screens, belief, trained)
    return fitted.final, tuple(trained[inputs] for inputs in offered)


def _beliefs(run: Run, share: float) -> tuple[Belief, Belief]:
    """For the screen, and for the final weights."""
    if share >= _COMPLETE:
        return Belief(), Belief(margin=0 if run.self_trained else run.settings.margin, contradiction=_CONTRADICTION)
    # Where no gene is known to be false, a margin would only make genes likelier everywhere.
    return Belief(share), Belief(share, contradiction=_CONTRADICTION_IF_PARTIAL)


def _designs(run: Run, fitted: CrossFit, examples: Sequence[Example], screened: Sequence[Screened]) -> list[Design]:
    def design(index: int) -> Design:
        reading = fitted.reading(examples[index])
        return Design.of(examples[index], reading, reading.graph(screened[index].sites, FINAL), FINAL)

    return list(run.each("computing features", design, range(len(examples))))
