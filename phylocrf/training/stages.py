"""The stages of training, in order."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import os

from phylocrf.model import Situation
from phylocrf.region import ALIGNMENT, MASK
from phylocrf.scoring import FINAL, SCREEN, Sensors, Weights
from phylocrf.training.completeness import completeness, filled_in
from phylocrf.training.design import Design
from phylocrf.training.examples import Example, richest
from phylocrf.training.networks import fit_site_networks
from phylocrf.training.objective import Belief
from phylocrf.training.run import Run
from phylocrf.training.screening import Screened, screen, screen_designs
from phylocrf.training.sensors import CrossFit, fit_sensors
from phylocrf.training.situations import calibrate, situations
from phylocrf.training.weights import fit_weights, generative_weights, likelihood_of, prior_weights

logger = logging.getLogger(__name__)

# Even a finished annotation lacks about a tenth of what looks like a gene, mostly transposons and pseudogenes.
_COMPLETE = float(os.environ.get("COMPLETE", 0.8))
_FILLING_ROUNDS = int(os.environ.get("FILL", 1))
# Situations that lack an input are trained on this many genes, which is plenty for a few hundred weights.
_FALLBACK_GENES = 1000


@dataclass(frozen=True)
class Draft:
    """Sensors, and a screen for each situation."""

    fitted: CrossFit
    screens: dict[frozenset[str], Weights]
    screened: list[Screened]


def train_on(run: Run, examples: Sequence[Example], trusted: bool) -> tuple[Sensors, tuple[Situation, ...], float]:
    """Also returns how complete the annotation is. If it is `trusted`, all outside its genes and unknowns is intergenic."""
    labelled, share = examples, 1.0
    if not trusted:
        first = draft(run, examples, Belief(missing=0.7), situations(examples)[:1])
        share = completeness(examples, [own.genes for own in first.screened])
        if share < _COMPLETE:
            logger.info(
                "the annotation holds about %.0f%% of the genes, so what it leaves out counts as unknown", 100 * share
            )
            for round_ in range(_FILLING_ROUNDS):
                if round_:
                    first = draft(run, labelled, Belief(np.inf), situations(examples)[:1])
                labelled = [filled_in(own, passed.genes) for own, passed in zip(examples, first.screened, strict=True)]
        else:
            logger.info(
                "the annotation looks complete (%.0f%%), so what it leaves out counts as intergenic", 100 * share
            )
    belief = Belief(np.inf if share >= _COMPLETE else -np.log1p(-share), run.settings.margin)
    final = draft(run, labelled, Belief(np.inf), situations(labelled))
    if os.environ.get("PSEUDO"):
        examples, belief = labelled, replace(belief, missing=np.inf)
    fitted = fit_site_networks(run, final.fitted, labelled, final.screened)

    def design(task: tuple[Example, Screened]) -> Design:
        reading = fitted.reading(task[0])
        return Design.of(task[0], reading, reading.graph(task[1].sites, FINAL), FINAL)

    designs = list(run.each("computing features", design, list(zip(examples, final.screened, strict=True))))
    sample = [designs[index] for index in richest(examples, _FALLBACK_GENES)]
    trained: list[Situation] = []
    for inputs in run.counted("fitting weights", situations(labelled)):
        likelihood = likelihood_of(run, fitted.final, sample if trained else designs, FINAL, inputs)
        screen_weights = dict(final.screens[inputs - {MASK}])
        if run.settings.train_weights:
            weights, b = fit_weights(
                run, likelihood, prior_weights(run, fitted.final), screen_weights, belief, rounds=3
            )
        else:
            weights = screen_weights = generative_weights(run, fitted.final.given(inputs))
        trained.append(
            Situation(tuple(sorted(inputs)), screen_weights, weights, calibrate(likelihood, weights, belief.complete))
        )
    return fitted.final, tuple(trained), share


def draft(run: Run, examples: Sequence[Example], belief: Belief, wanted: Sequence[frozenset[str]]) -> Draft:
    """The screen does not read the mask. The site classifiers build on the one without evidence, so it comes first."""
    fitted = fit_sensors(run, examples)
    designs, prior = screen_designs(run, fitted, examples), prior_weights(run, fitted.final)
    distinct = {inputs - {MASK} for inputs in wanted} | {
        inputs - {MASK} & example.block.inputs for inputs in wanted[:1] for example in examples
    }
    screens: dict[frozenset[str], Weights] = {}
    for inputs in run.counted(
        "fitting the screen", sorted(distinct, key=lambda own: (len(own - {ALIGNMENT}) > 0, -len(own), sorted(own)))
    ):
        screens[inputs], _ = fit_weights(
            run, likelihood_of(run, fitted.final, designs, SCREEN, inputs), prior, prior, belief, rounds=2
        )
    return Draft(fitted, screens, screen(run, fitted, examples, screens))
