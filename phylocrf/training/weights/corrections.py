"""Weights and calibration for each combination of inputs, so that a model predicts well from whatever it is given."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

from phylocrf.genome.region import ALIGNMENT, MASK
from phylocrf.model.calibration import Calibration
from phylocrf.model.gene_model import WeightSet
from phylocrf.model.scoring import FINAL
from phylocrf.sensors.comparative.phylogeny import LatentPhylogeny
from phylocrf.training.context import TrainingContext
from phylocrf.training.data.blocks import FOLDS
from phylocrf.training.data.examples import Example, fair_sample
from phylocrf.training.sensors.crossfit import CrossFit
from phylocrf.training.weights.feature_matrix import FeatureMatrix
from phylocrf.training.weights.fit import blended, fit_weights, generative_weights, likelihood_of, tempered
from phylocrf.training.weights.latent import LatentLikelihood, fit_branch_weights
from phylocrf.training.weights.objective import LossSettings
from phylocrf.training.weights.screening import Screens
from phylocrf.training.weights.validation import best_trust, calibrate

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
    context: TrainingContext,
    fitted: CrossFit,
    matrices: Sequence[FeatureMatrix],
    wanted: Sequence[frozenset[str]],
    screens: Screens,
    loss_settings: LossSettings,
    known: Mapping[frozenset[str], WeightSet],
) -> tuple[CrossFit, dict[frozenset[str], WeightSet]]:
    """The `known` situations and the `wanted` ones. Those with evidence need their like without it to be known."""
    sample = [matrices[index] for index in fair_sample([matrix.example for matrix in matrices], _FALLBACK_GENES)]
    trained = dict(known)
    for inputs in context.counted("fitting weights", wanted):
        likelihood = likelihood_of(context, fitted.final, matrices if inputs == wanted[0] else sample, FINAL, inputs)
        screen_weights = dict(screens[inputs - {MASK}])
        if not context.settings.train_weights:
            weights = screen_weights = generative_weights(context, fitted.final.given(inputs))
        else:
            weights = fit_weights(context, likelihood, loss_settings, rounds=3)
            latent = fitted.final.families.get("latent")
            if isinstance(latent, LatentPhylogeny) and latent.branch_weights is None and ALIGNMENT in inputs:
                weights, latent = fit_branch_weights(
                    LatentLikelihood(context, latent, likelihood, loss_settings), weights
                )
                fitted = fitted.with_sensor("latent", latent, [latent] * FOLDS)
            if loss_settings.margin:
                weights = tempered(likelihood, weights)
            if plain := known.get(inputs.difference(context.tracks)):
                trust = best_trust(likelihood, plain.final, weights, loss_settings)
                weights = blended(plain.final, weights, trust)
                screen_weights = blended(plain.screen, screen_weights, trust)
        # Its own predictions cannot tell a model how often it is right.
        calibration = Calibration() if context.self_trained else calibrate(likelihood, weights, loss_settings)
        trained[inputs] = WeightSet(tuple(sorted(inputs)), screen_weights, weights, calibration)
    return fitted, trained


def _genes(examples: Iterable[Example]) -> int:
    return sum(len(example.genes) for example in examples)
