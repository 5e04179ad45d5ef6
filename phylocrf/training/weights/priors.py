"""The usual weights for a genome like this one. With no known genes they are the model's; with some, its prior."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from phylocrf.genome.region import ALIGNMENT, MASK
from phylocrf.model.libraries import CODING_KINDS, Library, Recall, measure_recall
from phylocrf.model.pretrained import START, WeightTable
from phylocrf.model.scoring import FINAL, RegionFeatures, Sensors
from phylocrf.model.weight_sets import Correction, Weights, WeightSet, weights_for
from phylocrf.sensors.comparative.phylogeny import COLUMN_FEATURES
from phylocrf.sensors.registry import family_of
from phylocrf.training.context import TrainingContext
from phylocrf.training.data.examples import Example
from phylocrf.training.sensors.crossfit import CrossFit
from phylocrf.training.weights.fit import Prior
from phylocrf.training.weights.sequence_ends import for_sequence_ends
from phylocrf.training.weights.traits import alignment_traits, genome_traits, reach, track_traits, trust

_SPREAD = 0.5  # of the declared one, which has to cover the scale of the weights too
# As a library's recall falls from the first share to 0, only its own weights stay, at the second share of their size.
_SHALLOW, _SPARSE = 0.4, 0.6
_FEATURE = re.compile(r"\.([a-z](?:[^.]|\.(?=\d))*)$")


@dataclass(frozen=True)
class UsualWeights:
    corrections: tuple[Correction, ...]
    libraries: dict[str, Library]
    spreads: dict[str, float]
    unlearned: dict[str, str]
    """The features of families that pretraining has not met, each with the input that it needs."""

    def given(self, inputs: Iterable[str]) -> WeightSet:
        return weights_for(self.corrections, frozenset(inputs))

    def prior(self, names: Iterable[str], means: Weights, width: float) -> Prior:
        """`width` multiplies every standard deviation."""
        return {
            name: (means.get(name, 0), width * self.spreads.get(untracked(name), _SPREAD * declared(name)[1]))
            for name in names
        }


def usual_weights(context: TrainingContext, fitted: CrossFit, examples: Sequence[Example]) -> UsualWeights:
    sensors, tables = fitted.final, context.pretrained.tables
    base = tables.get(fitted.table, WeightTable())
    found = {"": base.at(genome_traits(sensors, examples))}
    if MASK in fitted.inputs:
        found[MASK] = WeightSet()  # What a mask covers differs too much between genomes for its weights to carry over.
    if ALIGNMENT in fitted.inputs:
        found[ALIGNMENT] = tables.get(ALIGNMENT, WeightTable()).at(alignment_traits(sensors))
    tracks = {
        track: tables.get(kind, WeightTable()) for track, kind in context.tracks.items() if track in fitted.inputs
    }
    recalls = measure_recall((example.block.region(), example.genes) for example in examples if tracks)
    libraries = {}
    for track, table in tracks.items():
        recall = recalls.get(track, {})
        kind = context.tracks[track]
        found[track], sparse = (_for_track(_at_recall(table, kind, shown, sensors), track) for shown in (recall, {}))
        libraries[track] = Library(recall, _for_sensors(fitted, sparse))
    unlearned = _unlearned(fitted, examples, found)
    for name, needs in unlearned.items():
        weight = {name: declared(name)[0]}
        found[needs] += WeightSet(weight if family_of(name).screens else {}, weight)
    found[""] += for_sequence_ends(examples)
    corrections = (
        Correction((needs,) if needs else (), _for_sensors(fitted, weights)) for needs, weights in found.items()
    )
    # The spreads were learned beside every usual family. Without one, the others may have far to move.
    spreads = {
        name: spread for table in (*tables.values(), base) for name, spread in table.spreads.items() if context.is_usual
    }
    return UsualWeights(tuple(corrections), libraries, spreads, unlearned)


def declared(name: str) -> tuple[float, float]:
    """The prior that a feature's family declares."""
    return family_of(name).prior(untracked(name).partition(".")[2])


def untracked(name: str) -> str:
    """`family:track.feature` as `family.feature`. A track's name may hold dots, and a feature's only before a digit."""
    family, tracked, rest = name.partition(":")
    return f"{family}.{_FEATURE.findall(rest)[0]}" if tracked else name


def _at_recall(table: WeightTable, kind: str, recall: Recall, sensors: Sensors) -> WeightSet:
    """A track that shows few genes leaves the others as they were: what acts away from it fades with its recall."""

    def acts_at_records(name: str) -> bool:
        return family_of(name).reads == kind and not name.endswith("_unmatched")

    weights = table.at(track_traits(kind, recall, sensors))
    local = _only(weights, acts_at_records)
    if kind in CODING_KINDS:
        return (local + (weights - local) * reach(recall)) * trust(recall)
    share = min(max(recall.values(), default=0) / _SHALLOW, 1)
    return replace(local, calibration={}) * (_SPARSE * (1 - share)) + weights * share


def _for_track(weights: WeightSet, track: str) -> WeightSet:
    def tracked(name: str) -> str:
        return name.replace(".", f":{track}.", 1) if family_of(name).reads not in ("", ALIGNMENT, MASK) else name

    screen, final = (
        {tracked(name): weight for name, weight in part.items()} for part in (weights.screen, weights.final)
    )
    return WeightSet(screen, final, weights.calibration)


def _for_sensors(fitted: CrossFit, weights: WeightSet) -> WeightSet:
    """Only for the features that these sensors have."""
    families = fitted.final.families

    weights = _only(weights, lambda name: any(name.startswith(f"{sensor}.") for sensor in families))
    if "sites" not in families and fitted.table != START:  # The final weights count on them, and the screen's do not.
        weights = WeightSet(weights.screen, weights.screen, {})
    if "latent" in families:
        fixed = {f"phylogeny.{name}": f"latent.{name}" for name in COLUMN_FEATURES}
        weights = replace(weights, final={fixed.get(name, name): weight for name, weight in weights.final.items()})
    return weights


def _only(weights: WeightSet, is_wanted: Callable[[str], bool]) -> WeightSet:
    screen, final = (
        {name: weight for name, weight in part.items() if is_wanted(name)} for part in (weights.screen, weights.final)
    )
    return WeightSet(screen, final, weights.calibration)


def _unlearned(fitted: CrossFit, examples: Sequence[Example], learned: Mapping[str, WeightSet]) -> dict[str, str]:
    """A family is learned if the table of its input has weights for it."""
    met = {(needs, family_of(name).family) for needs, weights in learned.items() for name in weights.final}
    met.add((ALIGNMENT, "latent"))  # It has the weights of the fixed feature.
    features = {} if ("", "lengths") in met else dict.fromkeys(fitted.final.slot_columns(FINAL), "")
    for name, sensor in fitted.final.families.items():
        having = (example.block for example in examples if sensor.needs in {"", *example.block.inputs})
        if (sensor.needs, sensor.family) not in met and (block := next(having, None)):
            alone = Sensors(fitted.final.code, fitted.final.relatives, {name: sensor})
            terms = RegionFeatures(block.region(), alone).terms(FINAL)
            features |= {feature: sensor.needs for _, _, names, _ in terms for feature in names}
    return features
