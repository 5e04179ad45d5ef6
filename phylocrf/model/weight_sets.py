"""A model's weights: a base for the genome alone, and a correction for each optional input."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

Weights = Mapping[str, float]
"""By the feature's full name, `family.feature`. A feature that is not there has weight 0."""


@dataclass(frozen=True)
class WeightSet:
    """The weights of both passes and of the calibration. They add and scale like vectors."""

    screen: dict[str, float] = field(default_factory=dict)
    final: dict[str, float] = field(default_factory=dict)
    calibration: dict[str, float] = field(default_factory=dict)

    @property
    def parts(self) -> tuple[dict[str, float], ...]:
        return self.screen, self.final, self.calibration

    def __add__(self, other: "WeightSet") -> "WeightSet":
        return WeightSet(*map(added, self.parts, other.parts))

    def __sub__(self, other: "WeightSet") -> "WeightSet":
        return self + other * -1

    def __mul__(self, factor: float) -> "WeightSet":
        return WeightSet(*(scaled(part, factor) for part in self.parts))


@dataclass(frozen=True)
class Correction:
    """What is added to the weights where all these inputs are there. The base needs none."""

    inputs: tuple[str, ...]
    weights: WeightSet


def weights_for(corrections: Iterable[Correction], inputs: Collection[str]) -> WeightSet:
    return sum((change.weights for change in corrections if all(name in inputs for name in change.inputs)), WeightSet())


def as_corrections(wanted: Mapping[frozenset[str], WeightSet]) -> list[Correction]:
    """The corrections for which `weights_for` gives these weights."""
    corrections: list[Correction] = []
    for inputs in sorted(wanted, key=lambda inputs: (len(inputs), sorted(inputs))):
        corrections.append(Correction(tuple(sorted(inputs)), wanted[inputs] - weights_for(corrections, inputs)))
    return corrections


def added(*all_weights: Weights) -> dict[str, float]:
    total: dict[str, float] = defaultdict(float)
    for weights in all_weights:
        for name, weight in weights.items():
            total[name] += weight
    return dict(total)


def scaled(weights: Weights, factor: float) -> dict[str, float]:
    return {name: float(factor * weight) for name, weight in weights.items()}
