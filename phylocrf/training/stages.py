"""The stages of training, in order."""

import logging
from collections.abc import Mapping, Sequence
from typing import cast

from phylocrf.calibration import Calibration
from phylocrf.features.phylogeny import LatentPhylogeny, Phylogeny
from phylocrf.model import Situation
from phylocrf.region import ALIGNMENT, MASK
from phylocrf.scoring import FINAL, Sensors
from phylocrf.training.blocks import FOLDS
from phylocrf.training.completeness import completeness, filled_in
from phylocrf.training.design import Design
from phylocrf.training.examples import Example, fair_sample
from phylocrf.training.held_out import best_trust, calibrate
from phylocrf.training.latent import LatentLikelihood, fit_branch_weights
from phylocrf.training.networks import fit_site_networks
from phylocrf.training.objective import Belief
from phylocrf.training.run import Run
from phylocrf.training.screening import Screened, Screens, fit_screens, screen
from phylocrf.training.sensors import CrossFit, fit_sensors
from phylocrf.training.situations import situations
from phylocrf.training.weights import blended, fit_weights, generative_weights, likelihood_of, tempered

logger = logging.getLogger(__name__)

# Even a finished annotation lacks some of what looks like a gene, mostly transposons and pseudogenes.
_COMPLETE = 0.85
# At a low price for contradicting the annotation, the final weights give up on hopeless genes and spend themselves on
# those within reach. Without false genes to hold them back, they must give up sooner.
_CONTRADICTION, _CONTRADICTION_IF_PARTIAL = 4.0, 2.0
# Situations that lack an input are trained on this many genes, which is plenty for a hundred or so weights.
_FALLBACK_GENES = 1200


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
    fitted, trained = _fit_situations(run, fitted, _designs(run, fitted, bare, screened), plain, screens, belief, {})
    if informed := [inputs for inputs in offered if inputs not in plain]:
        screens = fit_screens(run, fitted, examples, informed, screening)
        examples = [example for example in examples if any(own <= example.block.inputs for own in informed)]
        designs = _designs(run, fitted, examples, screen(run, fitted, examples, screens))
        fitted, trained = _fit_situations(run, fitted, designs, informed, screens, belief, trained)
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


def _fit_situations(
    run: Run,
    fitted: CrossFit,
    designs: Sequence[Design],
    wanted: Sequence[frozenset[str]],
    screens: Screens,
    belief: Belief,
    known: Mapping[frozenset[str], Situation],
) -> tuple[CrossFit, dict[frozenset[str], Situation]]:
    """The `known` situations and the `wanted` ones. Those with evidence need their like without it to be known."""
    sample = [designs[index] for index in fair_sample([design.example for design in designs], _FALLBACK_GENES)]
    trained = dict(known)
    for inputs in run.counted("fitting weights", wanted):
        likelihood = likelihood_of(run, fitted.final, designs if inputs == wanted[0] else sample, FINAL, inputs)
        screen_weights = dict(screens[inputs - {MASK}])
        if not run.settings.train_weights:
            weights = screen_weights = generative_weights(run, fitted.final.given(inputs))
        else:
            weights = fit_weights(run, likelihood, belief, rounds=3)
            latent = fitted.final.families.get("latent")
            if isinstance(latent, LatentPhylogeny) and latent.branch_weights is None and ALIGNMENT in inputs:
                weights, latent = fit_branch_weights(LatentLikelihood(run, latent, likelihood, belief), weights)
                fitted = fitted.with_sensor("latent", latent, [latent] * FOLDS)
            if belief.margin:
                weights = tempered(likelihood, weights)
            if plain := known.get(inputs.difference(run.tracks)):
                trust = best_trust(likelihood, plain.final, weights, belief)
                weights = blended(plain.final, weights, trust)
                screen_weights = blended(plain.screen, screen_weights, trust)
        # Its own predictions cannot tell a model how often it is right.
        calibration = Calibration() if run.self_trained else calibrate(likelihood, weights, belief)
        trained[inputs] = Situation(tuple(sorted(inputs)), screen_weights, weights, calibration)
    return fitted, trained
