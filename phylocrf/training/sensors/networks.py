"""Train the site classifiers on the sites that pass the screen."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from phylocrf.genome.region import ALIGNMENT
from phylocrf.grammar.sites import SIGNALS, SiteKind
from phylocrf.grammar.strand import both_strands
from phylocrf.model.pretrained import START
from phylocrf.sensors.sensor import FAMILIES
from phylocrf.sensors.sequence.classifier import Network, average, train_networks
from phylocrf.sensors.sequence.site_networks import SiteNetworks
from phylocrf.training.context import TrainingContext
from phylocrf.training.data.blocks import FOLDS
from phylocrf.training.data.examples import Example, Screened
from phylocrf.training.sensors.crossfit import CrossFit, enough_aligned

_DECOYS = 50_000  # of all four kinds together
# A decoy is drawn in proportion to this power of its marginal, so that the networks study what the screen gets wrong.
_FOCUS = 0.7


class _Lessons(NamedTuple):
    """Sites of one kind."""

    truth: np.ndarray
    folds: np.ndarray
    aligned: np.ndarray
    inputs: list[np.ndarray]
    """For each family."""


def fit_site_networks(
    context: TrainingContext, fitted: CrossFit, examples: Sequence[Example], screened: Sequence[Screened]
) -> CrossFit:
    """The networks that see the alignment learn what those that see the sequence leave unexplained."""
    offered = ["sites", "aligned_sites"] if enough_aligned(examples) else ["sites"]
    names = [name for name in offered if context.settings.uses(name)]
    if not names or fitted.table == START:
        return fitted
    families = [cast(type[SiteNetworks], FAMILIES[name]) for name in names]
    lessons: dict[SiteKind, list[_Lessons]] = {kind: [] for kind in SIGNALS}
    tasks = list(zip(examples, screened, _drawn(screened), strict=True))
    for found in context.each("reading sites", lambda task: list(_lessons(context, families, *task)), tasks):
        for kind, some in found:
            lessons[kind].append(some)
    largest_first = sorted(SIGNALS, key=lambda kind: -sum(len(some.truth) for some in lessons[kind]))
    learned = context.each("training site classifiers", lambda kind: _learn(families, lessons.pop(kind)), largest_first)
    by_kind = dict(zip(largest_first, learned, strict=True))
    for rank, (name, family) in enumerate(zip(names, families, strict=True)):
        networks = [by_kind[kind][rank] for kind in SIGNALS]
        final = family(tuple(average(of_kind) for of_kind in networks))
        fitted = fitted.with_sensor(name, final, [family(of_fold) for of_fold in zip(*networks, strict=True)])
    return fitted


def _drawn(screened: Sequence[Screened]) -> list[list[np.ndarray]]:
    """By example and strand, whether each site is among the _DECOYS drawn beyond those that the screen believes in."""
    random = np.random.default_rng(0)
    priorities = [[side**_FOCUS / (1 - random.random(len(side))) for side in passed.marginals] for passed in screened]
    believed = sum(side.sum() for passed in screened for side in passed.marginals)
    lowest = np.sort(np.concatenate([side for both in priorities for side in both]))[-_DECOYS - int(believed) :][0]
    return [[side >= lowest for side in both] for both in priorities]


def _lessons(
    context: TrainingContext,
    families: Sequence[type[SiteNetworks]],
    example: Example,
    passed: Screened,
    drawn: Sequence[np.ndarray],
) -> Iterator[tuple[SiteKind, _Lessons]]:
    """The annotated sites, and the decoys that were drawn."""
    for side, strand in enumerate(both_strands(example.block.region(), context.code, context.relatives)):
        sites, agreement = passed.sites[side], example.agreement(passed.sites[side], side)
        decoys = agreement.wrong & drawn[side]
        used = (agreement.annotated | decoys)[: len(sites.kinds)] & ~sites.minor
        for kind in SIGNALS:
            rows = sites.rows[kind][used[sites.rows[kind]]]
            folds, aligned = (
                np.full(len(rows), value) for value in (example.block.fold, ALIGNMENT in example.block.inputs)
            )
            inputs = [family.inputs(strand, kind, sites.positions[rows], sites.phases[rows]) for family in families]
            yield kind, _Lessons(agreement.annotated[rows], folds, aligned, inputs)


def _learn(families: Sequence[type[SiteNetworks]], lessons: Sequence[_Lessons]) -> list[list[Network]]:
    """For each family, a network for each fold."""
    *flags, by_strand = zip(*lessons, strict=True)
    truth, folds, aligned = map(np.concatenate, flags)
    offsets = np.full(len(truth), np.log((truth.sum() + 1) / ((~truth).sum() + 1)))
    trained = []
    for family, parts in zip(families, zip(*by_strand, strict=True), strict=True):
        inputs = np.concatenate(parts)
        learns = (folds[:, None] != np.arange(FOLDS)) & (aligned | (family is SiteNetworks))[:, None]
        trained.append(train_networks(inputs, truth, offsets, learns))
        for fold, network in enumerate(trained[-1]):
            offsets[folds == fold] += network(inputs[folds == fold])
    return trained
