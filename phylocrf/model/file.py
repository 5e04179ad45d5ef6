"""The model file. A change to its keys, or to what their values mean, needs a migration."""

from typing import Any, TypeVar

import msgspec

from phylocrf.config import Settings
from phylocrf.formats.files import FilePath
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.model.archive import Archive, Convert
from phylocrf.model.gene_model import GeneModel, Provenance
from phylocrf.model.libraries import Library
from phylocrf.model.migrations import from_1_to_2
from phylocrf.model.scoring import Sensors
from phylocrf.model.weight_sets import Correction
from phylocrf.phylogeny.informants import InformantTree
from phylocrf.sensors.registry import family_of

MODEL_FILE = Archive("phylocrf model", (from_1_to_2,))

Loaded = TypeVar("Loaded", bound=GeneModel)


class Schema(msgspec.Struct, forbid_unknown_fields=True):
    """Version 2. docs/model.md lists the keys within each part."""

    settings: Settings
    target: str | None
    tracks: dict[str, str]
    provenance: Provenance
    genetic_code: str
    informants: InformantTree | None
    sensors: dict[str, Any]
    """The parameters of each sensor, by its name. The name's family says what they are."""
    corrections: tuple[Correction, ...]
    libraries: dict[str, Library]


def encode_model(model: GeneModel) -> bytes:
    content = Schema(
        settings=model.settings,
        target=model.target,
        tracks=model.tracks,
        provenance=model.provenance,
        genetic_code=model.code.amino_acids,
        informants=model.sensors.relatives,
        sensors=model.sensors.families,
        corrections=model.corrections,
        libraries=model.libraries,
    )
    return MODEL_FILE.encode(content)


def read_model(path: FilePath, kind: type[Loaded]) -> Loaded:
    def build(content: dict[str, Any], convert: Convert) -> Loaded:
        stored = convert(content, Schema)
        families = {name: convert(parameters, family_of(name)) for name, parameters in stored.sensors.items()}
        sensors = Sensors(GeneticCode(stored.genetic_code), stored.informants, families)
        return kind(
            stored.settings,
            stored.target,
            stored.tracks,
            stored.provenance,
            sensors,
            stored.corrections,
            stored.libraries,
        )

    return MODEL_FILE.read(path, build)
