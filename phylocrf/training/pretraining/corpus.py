"""The annotated genomes that pretraining learns from, each in a folder of its own."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phylocrf.dataset import Dataset
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath
from phylocrf.genome.genes import Gene
from phylocrf.genome.region import Span

_UNSEEN = 6  # one sequence in so many is kept from the network, so that the weights trust it no more than it deserves
# A species' sensors train on so many genes or bases, but on at least the genes that its weights are fitted to.
_SENSOR_GENES, _SENSOR_BASES, _MOST_BASES = 1500, 6_000_000, 20_000_000


@dataclass(frozen=True)
class Species:
    folder: Path
    dataset: Dataset
    genes: list[Gene]
    held_out: bool
    """Whether the network is kept from all of its sequence."""

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def seen(self) -> list[str]:
        """The sequences that the network learns from."""
        return [name for rank, name in enumerate(self.dataset.lengths) if not self.held_out and rank % _UNSEEN != 1]

    def sample(self, weight_genes: int) -> tuple[list[Span], list[Span]]:
        """Unseen sequence with about so many genes, to fit the weights to; and more, for the sensors alone."""
        counts, seen = Counter(gene.sequence for gene in self.genes), set(self.seen)
        first: list[Span] = []
        more: list[Span] = []
        genes = bases = 0
        for name in sorted(self.dataset.lengths, key=lambda name: name in seen):
            span = Span(name, 0, min(self.dataset.lengths[name], _MOST_BASES - bases))
            if name not in seen and genes < weight_genes and span.end:
                first.append(span)
            elif genes < _SENSOR_GENES and bases < _SENSOR_BASES:
                more.append(span)
            else:
                continue
            genes, bases = genes + counts[name], bases + span.end
        return first, more

    def libraries(self, stack: ExitStack, threads: int) -> Iterator[Dataset]:
        """The genome with each file of evidence/ in turn, and with each of informant_genes/, named by species."""
        for path in sorted(self.folder.glob("evidence/*")):
            yield stack.enter_context(_open(self.folder, evidence=path, threads=threads))
        for path in sorted(self.folder.glob("informant_genes/*")):
            yield stack.enter_context(_open(self.folder, informant_genes={path.name.partition(".")[0]: path}))


def open_corpus(paths: Iterable[FilePath], held_out: Collection[str] | None, stack: ExitStack) -> list[Species]:
    """Each path is a species' folder, or a folder of such. `held_out` names some of them, and None stands for all."""
    folders = []
    for path in map(Path, paths):
        found = [path] if _file(path, "genome") else sorted(inner for inner in path.glob("*") if _file(inner, "genome"))
        if not found:
            raise InputError("expected a folder with genome.fa and genes.gff3, or a folder of such folders", path)
        folders += found
    if unknown := set(held_out or ()) - {folder.name for folder in folders}:
        raise InputError(f"there is no folder named {min(unknown)} to hold out")
    corpus = []
    for folder in folders:
        if not (genes := _file(folder, "genes")):
            raise InputError("there is no genes.gff3 beside the genome", folder)
        dataset = stack.enter_context(_open(folder))
        corpus.append(Species(folder, dataset, dataset.read_genes(genes), held_out is None or folder.name in held_out))
    return corpus


def _open(folder: Path, **inputs: Any) -> Dataset:
    genome, alignment, tree = (_file(folder, stem) for stem in ("genome", "alignment", "tree"))
    return Dataset.open(genome=genome, alignment=alignment, tree=tree, **inputs)


def _file(folder: Path, stem: str) -> Path | None:
    """With any extension. An index has a longer name than its file."""
    return min(folder.glob(f"{stem}.*"), key=lambda path: len(path.name), default=None)
