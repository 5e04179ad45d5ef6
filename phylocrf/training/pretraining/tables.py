"""Fit a table of weights to all its lessons at once. Each weight is a linear function of the lesson's traits."""

import logging
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from phylocrf.config import Settings
from phylocrf.model.pretrained import START, WeightTable
from phylocrf.model.weight_sets import Weights, WeightSet, scaled
from phylocrf.sensors.registry import family_of
from phylocrf.training.pretraining.lessons import Lesson
from phylocrf.training.weights.fit import (
    Changes,
    Group,
    Prior,
    fit_changes,
    fit_weights,
    inflated,
    inflation_by,
    tempering,
)
from phylocrf.training.weights.objective import LossSettings
from phylocrf.training.weights.priors import declared, untracked
from phylocrf.training.weights.validation import Verdict, calibrate, gene_f1, judge

log = logging.getLogger(__name__)

# The priors' widths, against what a family declares: of base weights, of the weights of an input, and of a correction
# to another family. A slope on a trait has half the width.
_BASE, _INPUT, _KNOCK_ON, _SLOPE = 0.3, 0.5, 0.15, 0.5
_CONTRADICTION = 2.5  # lower than with known genes, for some of the corpus is poorly annotated
_SCREEN_LOSS = LossSettings(contradiction=8)  # the screen must not give up on a gene
_STRICTER = 1.6  # times the screen's likeliest weights, far fewer sites pass and no gene is lost
_SOUND = 0.75
_ENOUGH_SPECIES = 10  # to tell how far species differ


def fit_table(lessons: Sequence[Lesson], previous: WeightTable) -> WeightTable:
    """`previous` is the prior's mean wherever it has a weight."""
    margin = Settings().margin
    screens = [Group(lesson.screen, lesson.traits, scaled(lesson.base.screen, 1 / _STRICTER)) for lesson in lessons]
    screen = fit_changes(screens, _priors(lessons, screens, previous, final=False), _SCREEN_LOSS, rounds=2)
    finals = [Group(lesson.final, lesson.traits, scaled(lesson.base.final, inflation_by(margin))) for lesson in lessons]
    priors = {trait: inflated(prior, margin) for trait, prior in _priors(lessons, finals, previous, final=True).items()}
    final = fit_changes(finals, priors, LossSettings(margin, _CONTRADICTION))
    is_base = not lessons[0].base.final
    factor = tempering(finals, final) if is_base else 1 / inflation_by(margin)
    spreads = (
        _spreads(finals, final, margin)
        if is_base and lessons[0].table != START and len(lessons) >= _ENOUGH_SPECIES
        else {}
    )
    verdicts = [judge(group.likelihood, scaled(group.weights(final), factor)) for group in finals]
    scores = (
        f"{lesson.species} {gene_f1(some, lesson.final.genes):.0%}"
        for lesson, some in zip(lessons, verdicts, strict=True)
    )
    log.info("%s: tempered by %.2f; gene F1 %s", lessons[0].table, factor, ", ".join(scores))
    slopes = {
        trait: WeightSet(_untracked(scaled(screen[trait], _STRICTER)), _untracked(scaled(final[trait], factor)))
        for trait in final
    }
    calibration = WeightSet(calibration=_calibrate(verdicts))
    for lesson in lessons:
        calibration -= WeightSet(calibration=lesson.base.calibration) * (1 / len(lessons))
    slopes["constant"] += calibration
    ranges = {
        trait: _range([lesson.traits[trait] for lesson in lessons], previous.ranges.get(trait, ())) for trait in slopes
    }
    return WeightTable(slopes, spreads or previous.spreads, ranges)


def _range(values: Sequence[float], earlier: Sequence[float]) -> tuple[float, float]:
    return min([*values, *earlier]), max([*values, *earlier])


def _priors(lessons: Sequence[Lesson], groups: Sequence[Group], previous: WeightTable, final: bool) -> dict[str, Prior]:
    """For the final weights, or else the screen's."""
    table, is_base = lessons[0].table, not lessons[0].base.final
    names = dict.fromkeys(name for group in groups for name in group.likelihood.names)

    def prior(trait: str, name: str) -> tuple[float, float]:
        mean, deviation = declared(name)
        if not is_base and family_of(name).reads != table:
            mean, deviation = 0, deviation * _KNOCK_ON
        else:
            deviation *= _BASE if is_base else _INPUT
        if trait != "constant":
            mean, deviation = 0, deviation * _SLOPE
        earlier = previous.slopes.get(trait, WeightSet())
        return (earlier.final if final else scaled(earlier.screen, 1 / _STRICTER)).get(untracked(name), mean), deviation

    return {trait: {name: prior(trait, name) for name in names} for trait in lessons[0].traits}


def _calibrate(verdicts: Sequence[Sequence[Verdict]]) -> dict[str, float]:
    """For a sound annotation. A species' annotation is taken to be as sound as its surest predictions are right."""
    pooled: list[Verdict] = []
    soundness: list[float] = []
    for some in verdicts:
        surest = sorted(some, key=lambda verdict: -(verdict.predicted.posterior or 0))[: len(some) // 4 + 1]
        if (share := sum(verdict.right for verdict in surest) / max(len(surest), 1)) > _SOUND:
            pooled += some
            soundness += [share] * len(some)
    return calibrate(pooled, np.array(soundness))


def _spreads(groups: Sequence[Group], changes: Changes, margin: float) -> dict[str, float]:
    """How far species' own best weights lie from the table's: one step of EM from the prior's widths."""
    squares = defaultdict(list)
    for group in groups:
        likelihood, usual, loss_settings = group.likelihood, group.weights(changes), LossSettings(margin)
        prior = inflated({name: (0, _BASE * declared(name)[1]) for name in likelihood.names}, margin)
        change = fit_weights([Group(likelihood, base=usual)], prior, loss_settings, rounds=1)
        curvature = likelihood.curvature(
            likelihood.vector(usual), loss_settings, 2 * len(prior) // len(likelihood.matrices)
        )
        variances = np.diag(np.linalg.inv(curvature + np.diag([deviation**-2 for _, deviation in prior.values()])))
        for name, variance in zip(likelihood.names, variances, strict=True):
            squares[name].append(change[name] ** 2 + variance)
    return {name: float(np.sqrt(np.mean(some))) / inflation_by(margin) for name, some in squares.items()}


def _untracked(weights: Weights) -> dict[str, float]:
    return {untracked(name): weight for name, weight in weights.items()}
