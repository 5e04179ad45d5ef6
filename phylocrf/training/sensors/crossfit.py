"""Fit each sensor alone, on all the data and again without each fold."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from phylocrf.genome.region import ALIGNMENT
from phylocrf.grammar.strand import both_strands
from phylocrf.model.pretrained import GENOME, GENOME_WITHOUT_NETWORK, START
from phylocrf.model.scoring import RegionFeatures, Sensors
from phylocrf.sensors.sensor import FAMILIES, FitOptions, Sensor, TrackSensor
from phylocrf.sensors.sequence.lengths import Lengths
from phylocrf.training.context import TrainingContext
from phylocrf.training.data.blocks import FOLDS
from phylocrf.training.data.examples import Example, count_genes

FEWEST_GENES = 50
"""Sensors that are fitted to fewer genes do worse than the pretrained network alone."""
_FEWEST_ALIGNED = 30  # the alignment is used only if so many genes, or half of them all, are on aligned sequences


@dataclass(frozen=True)
class CrossFit:
    final: Sensors
    held_out: tuple[Sensors, ...]
    """For each fold, sensors that have not seen it. Weights trained on these trust them no more than they deserve."""
    table: str
    """The table of pretrained weights that goes with these sensors."""

    @property
    def inputs(self) -> frozenset[str]:
        return frozenset(sensor.needs for sensor in self.final.families.values()) - {""}

    def features(self, example: Example) -> RegionFeatures:
        block = example.block
        return RegionFeatures(block.region(), self.held_out[block.fold].given(block.inputs))

    def with_sensor(self, name: str, final: Sensor, held_out: Sequence[Sensor] = ()) -> Self:
        """By default the sensor serves every fold too."""
        old, new = (self.final, *self.held_out), (final, *(held_out or [final] * FOLDS))
        first, *rest = (
            replace(sensors, families={**sensors.families, name: sensor})
            for sensors, sensor in zip(old, new, strict=True)
        )
        return replace(self, final=first, held_out=tuple(rest))


def first_sensors(context: TrainingContext) -> CrossFit:
    """Those that need no genes of this genome."""
    sensors = context.pretrained.first_model(context.code).sensors
    return CrossFit(sensors, (sensors,) * FOLDS, START)


def fit_sensors(context: TrainingContext, examples: Sequence[Example]) -> CrossFit:
    """All but the site networks."""
    chosen, settings = _chosen(context, examples), context.settings
    if context.uses_network and count_genes(examples) < FEWEST_GENES:
        fitted = first_sensors(context)
        chosen = {name: choice for name, choice in chosen.items() if issubclass(choice[0], TrackSensor)}
    else:
        lengths = fit_lengths(examples, settings.uses("lengths"))
        sensors = Sensors(context.code, context.relatives, {"lengths": lengths})
        fitted = CrossFit(sensors, (sensors,) * FOLDS, GENOME if context.uses_network else GENOME_WITHOUT_NETWORK)
        if context.uses_network:
            fitted = fitted.with_sensor("pretrained", context.pretrained.network)

    def tally(example: Example) -> dict[str, list[Any]]:
        strands = both_strands(example.block.region(), context.code, context.relatives)
        labelled = [(strand, example.labels(strand, side)) for side, strand in enumerate(strands)]
        return {
            name: [family.tally(*pair) for pair in labelled]
            for name, (family, needs) in chosen.items()
            if needs in {"", *example.block.inputs}
        }

    def fit(name: str) -> tuple[Sensor, list[Sensor]]:
        family, needs = chosen[name]
        options = FitOptions(
            context.code, context.relatives, settings.substitution_model, settings.rates, settings.generative, needs
        )
        folded = [
            (example.block.fold, counts)
            for example, by_name in zip(examples, tallies, strict=True)
            for counts in by_name.get(name, ())
        ]
        final = family.fit([counts for _, counts in folded], options)
        without = ([counts for other, counts in folded if other != fold] for fold in range(FOLDS))
        return final, [family.fit(rest, options) if family.cross_fitted and rest else final for rest in without]

    tallies = list(context.each("counting", tally, examples))
    for name, (final, held_out) in zip(chosen, context.each("fitting sensors", fit, list(chosen)), strict=True):
        fitted = fitted.with_sensor(name, final, held_out)
    return fitted


def fit_lengths(examples: Sequence[Example], explicit: bool = True) -> Lengths:
    observed = defaultdict(list)
    for segment, length in (pair for example in examples for pair in example.segments()):
        observed[segment].append(length)
    genic = sum(gene.end - gene.start for example in examples for gene in example.genes)
    return Lengths.of(observed, sum(len(example.block) for example in examples) - genic, explicit)


def enough_aligned(examples: Sequence[Example]) -> bool:
    aligned = count_genes(example for example in examples if ALIGNMENT in example.block.inputs)
    return aligned > min(_FEWEST_ALIGNED, count_genes(examples) / 2)


def _chosen(context: TrainingContext, examples: Sequence[Example]) -> Mapping[str, tuple[type[Sensor], str]]:
    """Each sensor's name, family and input. Signals pick the candidates, so they are fitted even if switched off."""
    inputs = frozenset().union(*(example.block.inputs for example in examples))
    inputs = inputs if enough_aligned(examples) else inputs - {ALIGNMENT}

    def sensors_of(family: type[Sensor]) -> Iterable[tuple[str, str]]:
        if issubclass(family, TrackSensor):
            return (
                (f"{family.family}:{track}", track) for track, kind in context.tracks.items() if kind == family.reads
            )
        return [(family.family, family.reads)] if family.reads in {"", *inputs} else []

    return {
        name: (family, needs)
        for key, family in sorted(FAMILIES.items())
        if family.tallied and (context.settings.uses(key) or key == "signals")
        for name, needs in sensors_of(family)
    }
