"""The genomes of a clade with their files, from arguments or from a YAML file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from phylocrf.dataset import Paths, as_paths
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath
from phylocrf.formats.names import listing
from phylocrf.formats.yaml import read_yaml
from phylocrf.workflows.aligner import check_names
from phylocrf.workflows.experiment.plan import located

ALIGNMENTS = "alignments"
"""The folder of the pairs, which lies beside those of the genomes."""


@dataclass(frozen=True)
class Member:
    name: str
    genome: FilePath
    genes: FilePath | None
    evidence: list[FilePath]

    @property
    def files(self) -> list[FilePath | None]:
        return [self.genome, self.genes, *self.evidence]


class _Entry(msgspec.Struct, forbid_unknown_fields=True):
    genome: str
    genes: str | None = None
    evidence: str | tuple[str, ...] = ()


class _Listing(msgspec.Struct, forbid_unknown_fields=True):
    genomes: dict[str, _Entry]


def read_members(
    genomes: Mapping[str, FilePath] | FilePath, genes: Mapping[str, FilePath], evidence: Mapping[str, Paths]
) -> dict[str, Member]:
    """In the order of their names, so that no result depends on the order in which they were given."""
    genes, tracks = dict(genes), {name: as_paths(paths) for name, paths in evidence.items()}
    if isinstance(genomes, str | os.PathLike):
        folder, entries = Path(genomes).resolve().parent, read_yaml(genomes, _Listing).genomes
        for name, entry in entries.items():
            if entry.genes and name in genes:
                raise InputError(f"the genes of {name} are given twice", genomes)
            if entry.genes:
                genes[name] = located(entry.genes, folder)
            tracks[name] = [*(located(item, folder) for item in as_paths(entry.evidence)), *tracks.get(name, ())]
        genomes = {name: located(entry.genome, folder) for name, entry in entries.items()}
    if len(genomes) < 2:
        raise InputError("a clade needs at least two genomes: for one, use `annotate`")
    check_names(list(genomes))
    if len({name.lower() for name in (*genomes, ALIGNMENTS)}) <= len(genomes):
        raise InputError(f"each genome names a folder, so none may be {ALIGNMENTS} or differ from another only in case")
    if strangers := (genes.keys() | tracks.keys()) - genomes.keys():
        raise InputError(f"{min(strangers)} has genes or evidence but no genome: the genomes are {listing(genomes)}")
    return {name: Member(name, genomes[name], genes.get(name), tracks.get(name, [])) for name in sorted(genomes)}
