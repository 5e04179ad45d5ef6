"""What was learned once, across species: a network, and the weights that usually go with each input."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from phylocrf.config import load_settings
from phylocrf.formats.files import FilePath
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.model.archive import Archive
from phylocrf.model.gene_model import GeneModel, Provenance
from phylocrf.model.scoring import Sensors
from phylocrf.model.weight_sets import Correction, WeightSet
from phylocrf.sensors.sequence.lengths import Lengths
from phylocrf.sensors.sequence.pretrained import PretrainedNetwork
from phylocrf.sensors.sequence.signals import Signals

SHIPPED = Path(__file__).with_name("pretrained.npz")
_FILE = Archive("phylocrf pretrained file")

START, GENOME, GENOME_WITHOUT_NETWORK = "start", "genome", "genome without the network"
"""The tables of base weights. The others are corrections, and are named after their input or kind of track."""

Traits = Mapping[str, float]
"""What can be measured of a genome and its inputs with no known genes. `constant` is always 1."""


@dataclass(frozen=True)
class WeightTable:
    """Weights as a linear function of traits. A track's features stand under their family's name alone."""

    slopes: dict[str, WeightSet] = field(default_factory=dict)
    spreads: dict[str, float] = field(default_factory=dict)
    """The standard deviation of each final weight about that function."""
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Of each trait in pretraining. Beyond them, the weights stay as they are at the edge."""

    def at(self, traits: Traits) -> WeightSet:
        bounded = {
            trait: float(np.clip(value, *self.ranges.get(trait, (value, value)))) for trait, value in traits.items()
        }
        return sum((slope * bounded[trait] for trait, slope in self.slopes.items()), WeightSet())


@dataclass(frozen=True, eq=False)
class Pretrained:
    network: PretrainedNetwork
    signals: Signals
    lengths: Lengths
    """These two are pooled over the species, and serve until a genome has its own."""
    tables: dict[str, WeightTable]
    species: tuple[str, ...]

    @classmethod
    def load(cls, path: FilePath | None = None) -> "Pretrained":
        """By default, the file that ships with the package."""
        return _shipped() if path is None else _FILE.read(path, lambda content, convert: convert(content, cls))

    def encode(self) -> bytes:
        return _FILE.encode(self)

    def first_model(self, code: GeneticCode) -> GeneModel:
        """The model that needs no training: the network, with pooled signals and lengths."""
        sensors = Sensors(code, None, {"lengths": self.lengths, "signals": self.signals, "pretrained": self.network})
        base = Correction((), self.tables.get(START, WeightTable()).at({"constant": 1}))
        return GeneModel(load_settings(), None, {}, Provenance(0, 0, 0, {}, None), sensors, (base,), {})


@cache
def _shipped() -> Pretrained:
    return Pretrained.load(SHIPPED)
