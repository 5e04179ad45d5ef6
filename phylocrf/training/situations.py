"""Weights and calibration for each combination of inputs, so that a model predicts well from whatever it is given."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

from phylocrf.calibration import Calibration
from phylocrf.features.phylogeny import LatentPhylogeny
from phylocrf.model import Situation
from phylocrf.region import ALIGNMENT, MASK
from phylocrf.scoring import FINAL
from phylocrf.training.blocks import FOLDS
from phylocrf.training.design import Design
from phylocrf.training.examples import Example, fair_sample
from phylocrf.training.held_out import best_trust, calibrate
from phylocrf.training.latent import LatentLikelihood, fit_branch_weights
from phylocrf.training.objective import Belief
from phylocrf.training.run import Run
from phylocrf.training.screening import Screens
from phylocrf.training.sensors import CrossFit
from phylocrf.training.weights import blended, fit_weights, generative_weights, likelihood_of, tempered

# An input is given weights only if the sequences that have it hold this many genes, or half of them all.
_FEWEST_GENES = 30
# Situations that lack an input are trained on this many genes, which is plenty for a hundred or so weights.
_FALLBACK_GENES = 1200


def situations(examples: Sequence[Example]) -> list[frozenset[str]]:
    """The best informed first: with and without the alignment, the mask and the evidence.

    With both alignment and mask, as far as there are any, also without each track and with each alone.
    """
    present = frozenset().union(*(example.block.inputs for example in examples))
    tracks = present - {ALIGNMENT, MASK}
    some = [*(tracks - {track} for track in sorted(tracks)), *({track} for track in sorted(tracks))]
    combined = [present, *(present - tracks | own for own in some)]
    combined += (present.difference(*lacking) for lacking in product(([], [ALIGNMENT]), ([], tracks), ([], [MASK])))
    enough = min(_FEWEST_GENES, _genes(examples) / 2)
    return [
        inputs
        for inputs in dict.fromkeys(combined)
        if _genes(own for own in examples if own.block.inputs >= inputs) >= enough
    ]


def fit_situations(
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


def _genes(examples: Iterable[Example]) -> int:
    return sum(len(example.genes) for example in examples)
