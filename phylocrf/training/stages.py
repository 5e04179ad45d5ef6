"""The stages of training, in order."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

from phylocrf.model.libraries import Library
from phylocrf.model.pretrained import START
from phylocrf.model.scoring import Sensors
from phylocrf.model.weight_sets import Correction, WeightSet
from phylocrf.sensors.comparative.phylogeny import LatentPhylogeny, Phylogeny
from phylocrf.training.context import TrainingContext
from phylocrf.training.data.completeness import Completeness, judge
from phylocrf.training.data.examples import Example, Screened, count_genes, fair_sample
from phylocrf.training.sensors.crossfit import FEWEST_GENES, CrossFit
from phylocrf.training.unsupervised.self_training import SelfTraining, fit_all_sensors
from phylocrf.training.weights.corrections import fit_plain, fit_tracks, fit_unlearned
from phylocrf.training.weights.priors import UsualWeights, usual_weights
from phylocrf.training.weights.screening import feature_matrices, screen

log = logging.getLogger(__name__)

_UNLEARNED_GENES = 600  # enough for the few weights that have no usual value


@dataclass(frozen=True)
class Trained:
    sensors: Sensors
    corrections: tuple[Correction, ...]
    libraries: dict[str, Library]
    genes: int
    completeness: float | None


def train_on(context: TrainingContext, known: Sequence[Example], unannotated: Sequence[Example]) -> Trained:
    """Label what the annotation leaves open, fit the sensors to all labels, and then the weights to the known genes."""
    self_training = SelfTraining(context.for_labelling(), [*known, *unannotated])
    if unsound := self_training.drop_unsound_tracks():
        log.warning("%s agrees with this genome's genes no more than by chance, and is not used", ", ".join(unsound))
        context = replace(context, tracks=self_training.context.tracks)
        known = self_training.examples[: len(known)]
    completeness = _judged(known, self_training) if known else None
    complete = completeness is not None and completeness.is_complete
    share = completeness.share if completeness else None
    labelled = known if complete and not unannotated else self_training.labelled(closed=len(known) if complete else 0)
    fitted, usual, screened = fit_all_sensors(context, labelled, lenient=bool(known) or not context.is_usual)
    if fitted.table == START:
        log.info("there are under %d genes to learn from, so the model is the pretrained one", FEWEST_GENES)
        corrections = list(usual.corrections)
    elif context.is_usual and not known:
        corrections = _unsupervised(context, fitted, usual, labelled, screened)
    else:
        fitted, corrections = _supervised(context, fitted, labelled, screened[: len(known)] if known else screened)
        if not complete:
            # The usual weights suit only the usual model, so any other has none to fall back on.
            corrections = _blended(usual.corrections, corrections, share if share and context.is_usual else 1)
    return Trained(fitted.final, tuple(corrections), usual.libraries, count_genes(known or labelled), share)


def _judged(known: Sequence[Example], self_training: SelfTraining) -> Completeness:
    completeness = judge(known, [genes for genes, _ in self_training.first_genes[: len(known)]])
    percent, lacking = 100 * completeness.share, " or ".join(completeness.lacking)
    if completeness.is_complete:
        log.info("where it has genes the annotation looks complete (%.0f%%), so the rest there is intergenic", percent)
    else:
        gaps = f", and next to no {lacking} ones" if lacking else ""
        log.info("the annotation holds about %.0f%% of the genes%s, so the others are predicted", percent, gaps)
    return completeness


def _supervised(
    context: TrainingContext, fitted: CrossFit, labelled: Sequence[Example], screened: Sequence[Screened]
) -> tuple[CrossFit, list[Correction]]:
    """Weights from the examples that were screened. Those with evidence are added to those without."""
    if context.settings.latent_phylogeny and "phylogeny" in fitted.final.families:
        models = cast(Phylogeny, fitted.final.families["phylogeny"]).models
        fitted = fitted.with_sensor("latent", LatentPhylogeny(models, None))
    usual, examples = usual_weights(context, fitted, labelled), labelled[: len(screened)]
    bare = [example.without(context.tracks) for example in examples]
    without_tracks = screen(context, fitted, usual, bare, lenient=True) if context.tracks else screened
    fitted, corrections = fit_plain(context, fitted, usual, feature_matrices(context, fitted, bare, without_tracks))
    if context.tracks:
        corrections += fit_tracks(
            context, fitted, usual, corrections, feature_matrices(context, fitted, examples, screened)
        )
    return fitted, corrections


def _unsupervised(
    context: TrainingContext,
    fitted: CrossFit,
    usual: UsualWeights,
    labelled: Sequence[Example],
    screened: Sequence[Screened],
) -> list[Correction]:
    if not usual.unlearned:
        return list(usual.corrections)
    chosen = fair_sample(labelled, _UNLEARNED_GENES)
    matrices = feature_matrices(
        context, fitted, [labelled[index] for index in chosen], [screened[index] for index in chosen]
    )
    return [*usual.corrections, *fit_unlearned(context, fitted, usual, matrices)]


def _blended(usual: Sequence[Correction], fitted: Sequence[Correction], share: float) -> list[Correction]:
    """Weights that were fitted partly to predictions count by the share of known genes, and cannot calibrate."""

    def part(change: Correction, factor: float, calibration: dict[str, float]) -> Correction:
        return replace(
            change, weights=replace(change.weights * factor if factor else WeightSet(), calibration=calibration)
        )

    return [
        *(part(change, 1 - share, change.weights.calibration) for change in usual),
        *(part(change, share, {}) for change in fitted),
    ]
