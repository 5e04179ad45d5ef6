"""The first step of training: fit each sensor alone, on all the data and again without each fold."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from phylocrf.grammar.strand import both_strands
from phylocrf.model.scoring import RegionFeatures, Sensors
from phylocrf.sensors.registry import COUNTED_FAMILIES, FAMILIES, TRACK_FAMILIES
from phylocrf.sensors.sensor import FitOptions, Sensor
from phylocrf.sensors.sequence.lengths import Lengths
from phylocrf.training.context import TrainingContext
from phylocrf.training.data.blocks import FOLDS
from phylocrf.training.data.examples import Example


@dataclass(frozen=True)
class CrossFit:
    final: Sensors
    held_out: tuple[Sensors, ...]
    """For each fold, sensors that have not seen it. Weights trained on these trust them no more than they deserve."""

    def features(self, example: Example) -> RegionFeatures:
        return RegionFeatures(example.block.region(), self.held_out[example.block.fold].given(example.block.inputs))

    def with_sensor(self, name: str, final: Sensor, held_out: Sequence[Sensor]) -> "CrossFit":
        old, new = (self.final, *self.held_out), (final, *held_out)
        first, *rest = (
            replace(own, families={**own.families, name: sensor}) for own, sensor in zip(old, new, strict=True)
        )
        return CrossFit(first, tuple(rest))


def fit_sensors(context: TrainingContext, examples: Sequence[Example]) -> CrossFit:
    chosen = _chosen(context, frozenset().union(*(example.block.inputs for example in examples)))

    def tally(example: Example) -> dict[str, list[Any]]:
        strands = both_strands(example.block.region(), context.code, context.relatives)
        labelled = [(strand, example.labels(strand, side)) for side, strand in enumerate(strands)]
        return {
            name: [family.tally(*pair) for pair in labelled]
            for name, (family, needs) in chosen.items()
            if needs in {"", *example.block.inputs}
        }

    tallies = list(context.each("counting", tally, examples))
    empty = Sensors(context.code, context.relatives, {"lengths": _fit_lengths(context, examples)})
    fitted = CrossFit(empty, (empty,) * FOLDS)
    for name, (family, needs) in chosen.items():
        settings = context.settings
        options = FitOptions(
            context.code, context.relatives, settings.substitution_model, settings.rates, settings.generative, needs
        )
        by_fold = [
            (example.block.fold, own)
            for example, both in zip(examples, tallies, strict=True)
            for own in both.get(name, ())
        ]
        final = family.fit([own for _, own in by_fold], options)
        without = ([own for other, own in by_fold if other != fold] for fold in range(FOLDS))
        held_out = [family.fit(rest, options) if family.cross_fitted and rest else final for rest in without]
        fitted = fitted.with_sensor(name, final, held_out)
    return fitted


def _chosen(context: TrainingContext, inputs: frozenset[str]) -> Mapping[str, tuple[type[Sensor], str]]:
    """Each sensor's name, family and input. Signals pick the candidates, so they are fitted even if switched off."""
    offered = {name: (name, needs) for needs, names in COUNTED_FAMILIES.items() for name in names}
    offered |= {
        f"{name}:{track}": (name, track) for track, kind in context.tracks.items() for name in TRACK_FAMILIES[kind]
    }
    return {"signals": (FAMILIES["signals"], "")} | {
        name: (FAMILIES[family], needs)
        for name, (family, needs) in offered.items()
        if needs in {"", *inputs} and getattr(context.settings.features, family)
    }


def _fit_lengths(context: TrainingContext, examples: Sequence[Example]) -> Lengths:
    observed = defaultdict(list)
    for segment, length in (pair for example in examples for pair in example.segments()):
        observed[segment].append(length)
    genic = sum(gene.end - gene.start for example in examples for gene in example.genes)
    return Lengths.of(
        observed, sum(len(example.block) for example in examples) - genic, bool(context.settings.features.lengths)
    )
