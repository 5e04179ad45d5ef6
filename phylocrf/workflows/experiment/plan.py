"""An experiment's YAML file."""

import os
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec.structs import replace

from phylocrf.config import Settings, load_settings
from phylocrf.dataset import as_paths
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, split_name
from phylocrf.formats.yaml import read_yaml


class Part(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The files to train on, or to test on."""

    genes: str
    genome: str | None = None
    alignment: str | tuple[str, ...] = ()
    evidence: str | tuple[str, ...] = ()
    informant_genes: dict[str, str] = {}

    @property
    def sequence_files(self) -> list[FilePath]:
        """All but the genes."""
        annotations = (f"{species}={path}" for species, path in self.informant_genes.items())
        return [*as_paths(self.genome), *as_paths(self.alignment), *as_paths(self.evidence), *annotations]


class Plan(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    train: Part
    models: dict[str, Settings]
    tree: str | None = None
    target: str | None = None
    test: Part | None = None
    folds: Annotated[int, msgspec.Meta(ge=2, le=100)] | None = None
    predictions: dict[str, str] = {}

    @property
    def scored(self) -> Part:
        return self.test or self.train

    @property
    def files(self) -> list[FilePath | None]:
        parts = [*self.train.sequence_files, self.train.genes, *self.scored.sequence_files, self.scored.genes]
        return [self.tree, *parts, *self.predictions.values()]


def read_plan(path: FilePath) -> Plan:
    """With every setting filled in, and every path absolute."""
    plan = read_yaml(path, Plan)
    if (plan.test is None) == (plan.folds is None):
        raise InputError("give either test or folds", path)
    if not plan.models:
        raise InputError("name at least one model under models", path)
    if twice := plan.models.keys() & plan.predictions.keys():
        raise InputError(f"{min(twice)} is the name of both a model and a prediction", path)
    folder = Path(path).resolve().parent
    return replace(
        plan,
        tree=plan.tree and located(plan.tree, folder),
        train=_located_part(plan.train, folder),
        test=plan.test and _located_part(plan.test, folder),
        models={name: _resolved(name, settings, path) for name, settings in plan.models.items()},
        predictions={name: located(file, folder) for name, file in plan.predictions.items()},
    )


def _resolved(name: str, settings: Settings, path: FilePath) -> Settings:
    try:
        return load_settings(settings)
    except InputError as error:
        raise InputError(f"models.{name}: {error}", path) from None


def _located_part(part: Part, folder: Path) -> Part:
    return Part(
        genes=located(part.genes, folder),
        genome=part.genome and located(part.genome, folder),
        alignment=tuple(located(item, folder) for item in as_paths(part.alignment)),
        evidence=tuple(located(item, folder) for item in as_paths(part.evidence)),
        informant_genes={species: located(path, folder) for species, path in part.informant_genes.items()},
    )


def located(item: FilePath, folder: Path) -> str:
    name, path = (None, item) if (folder / item).exists() else split_name(item)
    return (f"{name}=" if name else "") + os.path.realpath(folder / path)
