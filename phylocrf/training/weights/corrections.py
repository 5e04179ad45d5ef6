"""Fit the base weights and a correction for each input, so that a model predicts well from whatever it is given."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from phylocrf.genome.region import ALIGNMENT, MASK
from phylocrf.model.scoring import FINAL
from phylocrf.model.weight_sets import Correction, WeightSet, added, as_corrections, scaled, weights_for
from phylocrf.sensors.comparative.phylogeny import LatentPhylogeny
from phylocrf.training.context import TrainingContext
from phylocrf.training.data.examples import count_genes, fair_sample
from phylocrf.training.sensors.crossfit import CrossFit
from phylocrf.training.weights.feature_matrix import FeatureMatrix
from phylocrf.training.weights.fit import (
    ONLY,
    Group,
    fit_changes,
    fit_weights,
    generative_weights,
    inflated,
    inflation_by,
    likelihood_of,
    tempering,
)
from phylocrf.training.weights.latent import LatentLikelihood, fit_branch_weights
from phylocrf.training.weights.objective import LossSettings
from phylocrf.training.weights.priors import UsualWeights
from phylocrf.training.weights.validation import calibrate, judge, trusted

# Weights for sequences that lack an input are fitted on this many genes, which is plenty for a hundred or so.
_FALLBACK_GENES = 1200
_USUAL_GENES = 120  # the fitted weights are averaged with the usual ones, which count as much as so many genes
_FEWEST_GENES = 10  # an input that reaches fewer known genes keeps its usual correction


def plain_input_sets(fitted: CrossFit) -> list[frozenset[str]]:
    """With and without the alignment and the mask, the best informed first."""
    choices = [([name], ()) for name in (ALIGNMENT, MASK) if name in fitted.inputs]
    return [frozenset().union(*choice) for choice in product(*choices)]


def fit_plain(
    context: TrainingContext, fitted: CrossFit, usual: UsualWeights, matrices: Sequence[FeatureMatrix]
) -> tuple[CrossFit, list[Correction]]:
    """The base, and the corrections for the alignment and the mask."""
    settings, examples = context.settings, [matrix.example for matrix in matrices]
    sample = [matrices[index] for index in fair_sample(examples, _FALLBACK_GENES)]
    loss_settings = LossSettings(settings.margin)
    wanted: dict[frozenset[str], WeightSet] = {}
    for inputs in context.counted("fitting weights", plain_input_sets(fitted)):
        if inputs and count_genes(example for example in examples if example.block.inputs >= inputs) < _FEWEST_GENES:
            wanted[inputs] = usual.given(inputs)
            continue
        likelihood = likelihood_of(context, fitted.final, sample if wanted else matrices, FINAL, inputs)
        screen, weights = usual.given(inputs).parts[:2]
        if settings.train_weights:
            groups = [Group(likelihood)]
            prior = inflated(usual.prior(likelihood.names, weights, settings.prior_width), settings.margin)
            weights = fit_weights(groups, prior, loss_settings)
            latent = fitted.final.families.get("latent")
            if isinstance(latent, LatentPhylogeny) and latent.branch_weights is None and ALIGNMENT in inputs:
                joint = LatentLikelihood(context, latent, likelihood, loss_settings)
                weights, latent = fit_branch_weights(joint, weights, prior)
                fitted = fitted.with_sensor("latent", latent)
            weights = scaled(weights, tempering(groups, {ONLY: weights}) if settings.margin else 1)
            if context.is_usual:
                share = likelihood.genes / (likelihood.genes + _USUAL_GENES)
                weights = added(scaled(weights, share), scaled(usual.given(inputs).final, 1 - share))
        else:
            screen = weights = generative_weights(context, fitted.final.given(inputs))
        wanted[inputs] = WeightSet(screen, weights, calibrate(judge(likelihood, weights)))
    return fitted, as_corrections(wanted)


def fit_tracks(
    context: TrainingContext,
    fitted: CrossFit,
    usual: UsualWeights,
    plain: Sequence[Correction],
    matrices: Sequence[FeatureMatrix],
) -> list[Correction]:
    """One correction for each track, all in one fit. Tracks are dropped at random, so that any subset of them works."""
    settings, tracks = context.settings, sorted(fitted.inputs.intersection(context.tracks))
    by_inputs, random = defaultdict(list), np.random.default_rng(0)
    for matrix in matrices:
        if present := sorted(matrix.example.block.inputs.intersection(tracks)):
            dropped = random.permutation(present)[1:][random.random(len(present) - 1) < random.random() ** 2]
            by_inputs[(matrix.example.block.inputs & fitted.inputs).difference(dropped)].append(matrix)
    reached = count_genes(matrix.example for some in by_inputs.values() for matrix in some)
    if not settings.train_weights or reached < _FEWEST_GENES:
        return [change for change in usual.corrections if set(change.inputs) & set(tracks)]
    inflation = inflation_by(settings.margin)
    groups = [
        Group(
            likelihood_of(context, fitted.final, some, FINAL, inputs),
            dict.fromkeys(sorted(inputs.intersection(tracks)), 1),
            weights_for(plain, inputs).final,
        )
        for inputs, some in by_inputs.items()
    ]
    starts = {track: usual.given([track]) - usual.given([]) for track in tracks}
    priors = {
        track: inflated(
            usual.prior(_changed_by(track, groups), starts[track].final, settings.prior_width), settings.margin
        )
        for track in tracks
    }
    inflated_groups = [replace(group, base=scaled(group.base, inflation)) for group in groups]
    changes = fit_changes(inflated_groups, priors, LossSettings(settings.margin))
    changes, verdicts = trusted(groups, {track: scaled(weights, 1 / inflation) for track, weights in changes.items()})
    without_tracks = weights_for(plain, fitted.inputs).calibration
    recalibration = WeightSet(calibration=calibrate(verdicts)) - WeightSet(calibration=without_tracks)
    return [
        Correction((track,), WeightSet(starts[track].screen, changes[track]) + recalibration * (1 / len(tracks)))
        for track in tracks
    ]


def fit_unlearned(
    context: TrainingContext, fitted: CrossFit, usual: UsualWeights, matrices: Sequence[FeatureMatrix]
) -> list[Correction]:
    """Changes to the features that have no usual weight, with all others held.

    A model's own predictions could teach it only what it already believes, ever more firmly. But they do show what a
    new feature is worth.
    """
    by_inputs = defaultdict(list)
    for matrix in matrices:
        by_inputs[matrix.example.block.inputs & fitted.inputs].append(matrix)
    groups = [
        Group(likelihood_of(context, fitted.final, some, FINAL, inputs), base=usual.given(inputs).final)
        for inputs, some in by_inputs.items()
    ]
    prior = usual.prior(usual.unlearned, {}, context.settings.prior_width)
    change = fit_weights(groups, prior, LossSettings())
    return [
        Correction(
            (needs,) if needs else (),
            WeightSet(final={name: change[name] for name in change if usual.unlearned[name] == needs}),
        )
        for needs in sorted(set(usual.unlearned.values()))
    ]


def _changed_by(track: str, groups: Iterable[Group]) -> list[str]:
    """Its own features, and those that belong to no track."""
    needs = {
        name: need for group in groups for matrix in group.likelihood.matrices for name, need in matrix.needs.items()
    }
    names = dict.fromkeys(name for group in groups if track in group.factors for name in group.likelihood.names)
    return [name for name in names if needs.get(name, "") in ("", ALIGNMENT, MASK, track)]
