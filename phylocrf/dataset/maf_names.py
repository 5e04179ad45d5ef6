"""Which species and sequence each row of a MAF file belongs to. A file's first blocks decide how it is read."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from phylocrf.errors import InputError
from phylocrf.formats.files import decode
from phylocrf.formats.maf import Blocks
from phylocrf.formats.names import listing

UNNAMED_TARGET = "target"
"""Stands for the target where rows carry no species and the user gave none."""

_SPECIES = re.compile(r"(GC[AF]_\d+\.\d+|[A-Z]\.(?!chr)[a-z]{3,})(?=\.)|[^.]*")
"""With no tree to say better: an assembly's accession, a name like A.lyrata, or else all before the first dot."""
_BARE = re.compile(r"[^.]*(\.\d+)?")
"""A sequence's name alone: it has no dot, or only that of a version."""
_ANCESTOR = re.compile(r"Anc\d+|ancestral_sequences")
"""As Cactus and Ensembl's EPO name them."""
_CACTUS_ANCESTRAL_SEQUENCE = re.compile(r"([^.]+)\.\1refChr\d+")
_HAL_TREE = re.compile(rb"^# hal (.*)", re.MULTILINE)


@dataclass(frozen=True)
class Naming:
    target: str
    known: Mapping[str, str]
    """Species by their spelling in the file."""
    ancestors: frozenset[str]
    sequences: Mapping[str, int]
    """The lengths in the genome file, if there is one."""
    pair: tuple[str, str] | None = None
    """The species of a block's first and second row, in a pairwise file whose names do not tell."""

    def is_ancestor(self, species: str) -> bool:
        return species in self.ancestors or bool(_ANCESTOR.fullmatch(species))

    def label(self, blocks: Blocks) -> tuple[list[tuple[str, str]], np.ndarray]:
        """Some (species, sequence) labels, and for each row the index of its label."""
        if self.pair is None:
            return [self._split(name) for name in blocks.names], blocks.rows["name"]
        if not _is_pairwise(blocks):
            raise InputError("rows must be named species.sequence unless every block has two", blocks.path)
        keys, index = np.unique(blocks.rows["name"] * 2 + np.arange(len(blocks.rows)) % 2, return_inverse=True)
        labels = [(self.pair[key % 2], blocks.names[key // 2]) for key in keys.tolist()]
        return [(species, self._sequence(name, species)) for species, name in labels], index

    def _split(self, name: str) -> tuple[str, str]:
        spelling = _known_prefix(name, self.known)
        if spelling is None and name in self.sequences:
            return self.target, name
        spelling = spelling or _guessed_prefix(name)
        return self.known.get(spelling, spelling), self._sequence(name, spelling)

    def _sequence(self, name: str, species: str) -> str:
        return name if name in self.sequences else name.removeprefix(species + ".")


def choose_naming(
    first: Blocks, informant: str | None, target: str | None, leaves: Sequence[str], sequences: Mapping[str, int]
) -> Naming:
    """`informant` is the NAME of NAME=FILE. `leaves` and `sequences` are empty without a tree and a genome file."""
    tree = decode(match[1]) if (match := _HAL_TREE.search(first.text, 0, first.rows["text"][0])) else ""
    ancestors = frozenset(re.findall(r"\)([^(),:;]+)", tree))
    ancestors |= {row[1] for row in map(_CACTUS_ANCESTRAL_SEQUENCE.fullmatch, first.names) if row}
    species = [*re.findall(r"[(),]([^(),:;]+)", tree), *filter(None, [target]), *leaves]
    known = {name.replace(" ", "_"): name for name in species} | {name: name for name in species}
    if informant or _has_bare_names(first, known, target, sequences):
        second = _matches(first, 1, sequences) > _matches(first, 0, sequences)
        informant = informant or _unnamed_informant(first, target, leaves)
        others = [leaf for leaf in leaves if leaf != informant]
        if not target and len(others) > 1:
            raise InputError(f"name the target with --target: the tree has {listing(leaves)}", first.path)
        target = target or (others[0] if others else UNNAMED_TARGET)
        if informant == target:
            raise InputError(f"{target} is the target: NAME=FILE names the other species", first.path)
        second |= all(first.names[name].startswith(target + ".") for name in first.rows["name"][1::2].tolist() or [0])
        return Naming(target, known, ancestors, sequences, (informant, target) if second else (target, informant))
    target = target or _infer_target(first, Naming("", known, ancestors, {}), leaves, sequences)
    return Naming(target, known | {target: target}, ancestors, sequences)


def _prefixes(name: str) -> Iterator[str]:
    """The name, then what stands before each of its dots, longest first."""
    while name:
        yield name
        name = name.rpartition(".")[0]


def _known_prefix(name: str, known: Mapping[str, str]) -> str | None:
    return next((prefix for prefix in _prefixes(name[:256]) if prefix in known), None)


def _guessed_prefix(name: str) -> str:
    match = _SPECIES.match(name)
    return match[0] if match and match[0] else name


def _is_pairwise(blocks: Blocks) -> bool:
    return bool(np.isin(np.bincount(blocks.rows["block"]), (0, 2)).all())


def _matches(blocks: Blocks, place: int, sequences: Mapping[str, int]) -> int:
    """How many rows at this place in their pair have the name and length of a sequence of the genome."""
    rows = blocks.rows[place::2]
    return int(np.sum(np.array([sequences.get(name, -1) for name in blocks.names])[rows["name"]] == rows["length"]))


def _has_bare_names(first: Blocks, known: Mapping[str, str], target: str | None, sequences: Mapping[str, int]) -> bool:
    if not _is_pairwise(first) or not all(_BARE.fullmatch(name) for name in first.names):
        return False
    if any(_known_prefix(name, known) not in (None, target) for name in first.names):
        return False
    if sequences:
        return any(name in sequences for name in first.names) or not any("." in name for name in first.names)
    return not any(name.startswith(f"{target}.") if target else re.search(r"\.\d+$", name) for name in first.names)


def _unnamed_informant(first: Blocks, target: str | None, leaves: Sequence[str]) -> str:
    """The tree's only other leaf, or else the species that the file is named after."""
    stem = Path(first.path).name.partition(".maf")[0]
    others = [leaf for leaf in leaves if leaf != target]
    if len(others) == 1:
        return others[0]
    if stem in others or (not leaves and stem != target):
        return stem
    raise InputError(
        "its rows do not name their species: give --target, and the alignment as INFORMANT=FILE", first.path
    )


def _infer_target(first: Blocks, naming: Naming, leaves: Sequence[str], sequences: Mapping[str, int]) -> str:
    """The one species whose sequences fit the genome file, or else the one that leads every block."""
    rows = first.rows
    fits: dict[str, bool] = {}
    lengths = np.zeros(len(first.names), np.int64)
    lengths[rows["name"]] = rows["length"]
    for name, length in zip(first.names, lengths.tolist(), strict=True):
        for prefix in _prefixes(name[:256]):
            if (sequence := name[len(prefix) + 1 :]) in sequences:
                fits[prefix] = fits.get(prefix, True) and sequences[sequence] == length
    fitting = {naming.known.get(prefix, prefix) for prefix, fit in fits.items() if fit}
    labels, index = naming.label(first)
    leading = {labels[label][0] for label in np.unique(index[np.diff(rows["block"], prepend=-1) > 0]).tolist()}
    for found in (fitting, fitting & leading if fitting else leading):
        if len(found) == 1 and not naming.is_ancestor(name := min(found)) and (not leaves or name in leaves):
            return name
    species = sorted({species for species, _ in labels if not naming.is_ancestor(species)})
    in_tree = f"; the tree has {listing(leaves)}" if leaves else ""
    raise InputError(f"name the target with --target: the alignment has {listing(species)}{in_tree}", first.path)
