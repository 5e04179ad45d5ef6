"""From each released version of the model file to the next. They work on the JSON, so that no class can change them."""

from itertools import combinations
from typing import Any

import msgspec

from phylocrf.model.weight_sets import WeightSet, as_corrections

Content = dict[str, Any]

_MOST_INPUTS = 9  # beyond so many, the combinations that version 1 did not store get the sum of those that it did
# Version 1 did not record a library's recall. Taking it to be this low leaves alone every library of ordinary depth.
_ASSUMED_RECALL = {
    "junctions:{}.acceptor": ("introns", 0.3),
    "coverage:{}.start": ("exons", 0.3),
    "predictions:{}.coding_on": ("exons", 0.15),
}


def from_1_to_2(old: Content) -> Content:
    """Weights for each combination of inputs become a base with corrections."""
    stored = {frozenset(situation["inputs"]): _weight_set(situation) for situation in old["situations"]}
    names = sorted(frozenset().union(*stored))
    wanted = (
        [frozenset(some) for size in range(len(names) + 1) for some in combinations(names, size)]
        if len(names) <= _MOST_INPUTS
        else list(stored)
    )
    corrections = as_corrections(
        {inputs: stored[max(stored, key=lambda key: _suits(key, inputs))] for inputs in wanted}
    )
    final, sensors = old["situations"][0]["final"], old["sensors"]
    return {
        "settings": old["settings"] | {"features": old["settings"]["features"] | {"pretrained": False}},
        "target": old["target"],
        "tracks": old["tracks"],
        "provenance": old["provenance"],
        "genetic_code": sensors["code"]["amino_acids"],
        "informants": sensors["relatives"],
        "sensors": sensors["families"],
        "corrections": msgspec.to_builtins(corrections),
        "libraries": {track: {"recall": _recall(track, final)} for track in old["tracks"]},
    }


def _weight_set(situation: Content) -> WeightSet:
    calibration = {
        f"{level}.{name}": weight - (name == "logit")
        for level in ("transcript", "exon")
        for name, weight in zip(
            ("logit", "tail", "constant"), situation["calibration"][f"{level}s"]["weights"], strict=True
        )
    }
    return WeightSet(situation["screen"], situation["final"], calibration)


def _suits(expected: frozenset[str], given: frozenset[str]) -> tuple[bool, bool, float, bool]:
    """The order in which version 1 chose its weights."""
    used, lacking = given & expected, expected - given
    tracks = len(used - {"alignment", "mask"}) - 0.4 * len(lacking)
    return lacking.isdisjoint({"alignment", "mask"}), "alignment" in used, tracks, "mask" in used


def _recall(track: str, final: dict[str, float]) -> dict[str, float]:
    """A weight that has left its prior mean of 0 shows that the track had such records."""
    moved = [name for name, weight in final.items() if weight]
    return dict(
        recall for key, recall in _ASSUMED_RECALL.items() if any(name.startswith(key.format(track)) for name in moved)
    )
