"""The steps of a run, and what each depends on. A step whose files are up to date is skipped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from phylocrf.config import Settings
from phylocrf.dataset import Dataset
from phylocrf.dataset.stored import STORE, write_store
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, atomic, atomic_text
from phylocrf.formats.genes.read import read_genes
from phylocrf.formats.names import listing
from phylocrf.formats.newick import read_tree
from phylocrf.parallel import Progress, in_order
from phylocrf.phylogeny.distances import joined_neighbours
from phylocrf.phylogeny.tree import Tree
from phylocrf.prediction.assembly import check_hard_mask
from phylocrf.prediction.kept import Kept
from phylocrf.training.genetic_code import with_genetic_code
from phylocrf.workflows.annotate.job import GENES, MODEL, PLACES, REPORT, TREE
from phylocrf.workflows.cache import Steps, contents, whereabouts
from phylocrf.workflows.check import check_before_aligning
from phylocrf.workflows.clade import sketch
from phylocrf.workflows.clade.comparison import compare
from phylocrf.workflows.clade.informants import choose_informants, choose_training_genome, pairs_to_align
from phylocrf.workflows.clade.members import ALIGNMENTS, Member
from phylocrf.workflows.clade.pairs import pair_aligner
from phylocrf.workflows.clade.passes import FIRST, Passes

SKETCH, ORTHOLOGS, MISSING = "sketch.npy", "orthologs.tsv", "missing.tsv"

Pair = tuple[str, str]


@dataclass
class Run:
    members: Mapping[str, Member]
    top: Steps
    folders: Mapping[str, Steps]
    alignments: Sequence[FilePath]
    tree_file: FilePath | None
    settings: Settings
    pretrained: FilePath | None
    force: bool
    threads: int
    progress: Progress | None

    @cached_property
    def names(self) -> list[str]:
        return list(self.members)

    @cached_property
    def tree(self) -> Tree | None:
        """The user's."""
        tree = None if self.tree_file is None else read_tree(self.tree_file)
        if tree and (lacking := [name for name in self.names if name not in tree.species]):
            raise InputError(f"the tree lacks {listing(lacking)}: it has {listing(tree.species)}", self.tree_file)
        return tree

    @cached_property
    def distances(self) -> np.ndarray:
        return sketch.distances([np.load(self.top.folder / name / SKETCH) for name in self.names])

    @cached_property
    def informants(self) -> dict[str, list[str]]:
        return choose_informants(self.names, self.distances, [name for name in self.names if self.members[name].genes])

    @cached_property
    def pairs(self) -> dict[Pair, str]:
        """Each with the name of its file."""
        pairs = pairs_to_align(self.names, self.distances, self.informants)
        return {pair: "+".join(pair) + ".maf.gz" for pair in pairs}

    @cached_property
    def passes(self) -> Passes:
        inputs = self.top.folder, self.members, self.informants, self.tree, self.pretrained
        return Passes(*inputs, self.force, self.threads, self.progress)

    def survey(self) -> None:
        """Check each genome's files, and find how the genomes are related."""
        given = self.tree
        for name, member in self.members.items():
            inputs = [contents(member.files), self.settings, self.force]
            self.folders[name].run([SKETCH], inputs, partial(self._sketch, member))
        newick = (given.pruned(self.names) if given else joined_neighbours(self.names, self.distances)).newick()
        self.top.run([TREE], newick, partial(_write, newick + "\n"))

    def align(self, folder: Steps, scheduler: str | None) -> None:
        with pair_aligner(scheduler, self.threads, self.progress) as (align, at_once):

            def step(pair: Pair) -> None:
                genomes = {name: Path(self.members[name].genome).absolute() for name in pair}
                folder.run([self.pairs[pair]], contents(genomes.values()), partial(align, genomes))

            list(in_order(step, self.pairs, at_once))

    def store(self) -> None:
        """Each genome keeps the rows of its informants, and of those that it informs."""
        species = self.tree.species if self.tree else self.names
        for name, member in self.members.items():
            kept = sorted({one for pair in self.pairs if name in pair for one in pair})
            mafs, others = self._mafs(name), [other for other in species if other not in kept]
            write = partial(
                write_store, genome=member.genome, alignments=mafs, target=name, leaves=kept, ignored=others
            )
            parsed = [member.genome, *mafs]
            self.folders[name].run([STORE], [contents(parsed), whereabouts(parsed), kept], write)

    def train(self) -> Path:
        counts = {name: len(read_genes(member.genes)) if member.genes else 0 for name, member in self.members.items()}
        name = choose_training_genome(self.names, self.distances, counts)
        self.top.run([MODEL], [self._sources(name), self.settings], partial(self.passes.train, name, self.settings))
        return self.top.folder / MODEL

    def predict(self, model: Path, results: Sequence[str], options: Mapping[str, Any]) -> None:
        places = {key: value for key, value in options.items() if key in PLACES}
        shaping = {key: value for key, value in options.items() if key not in PLACES}
        for name in self.names:
            first = partial(self.passes.first, name, model, places)
            self.folders[name].run([FIRST], [self._sources(name), model], first)
        for name in self.names:
            named = {key: text.replace("{name}", name) for key, text in shaping.items() if isinstance(text, str)}
            firsts = [self.top.folder / informant / FIRST for informant in self.informants[name]]
            second = partial(self.passes.second, name, model, places | shaping | named)
            self.folders[name].run(results, [self._sources(name), model, firsts, shaping], second)

    def compare(self, model: Path) -> None:
        genes = [self.top.folder / name / file for name in self.names for file in (FIRST, GENES)]
        inputs = [list(map(self._sources, self.names)), genes, model, self.top.folder / TREE]
        self.top.run([ORTHOLOGS, MISSING, REPORT], inputs, partial(compare, self.passes, self.distances, model))

    def _mafs(self, name: str) -> Sequence[FilePath]:
        pairwise = [self.top.folder / ALIGNMENTS / file for pair, file in self.pairs.items() if name in pair]
        return self.alignments or pairwise

    def _sources(self, name: str) -> object:
        """All that a genome's dataset depends on."""
        known = {informant: contents([self.members[informant].genes]) for informant in self.informants[name]}
        files = [*self.members[name].files, *self._mafs(name), self.tree_file, self.pretrained]
        return [name, contents(files), known, self.force]

    def _sketch(self, member: Member, path: Path) -> None:
        if member.genes or member.evidence:
            check_before_aligning(member.genome, member.genes, None, member.evidence, self.settings, self.force)
        with Dataset.open(genome=member.genome) as dataset, atomic(path) as draft:
            check_hard_mask(dataset, self.force)
            if member.genes:  # A gene that cannot be kept would otherwise stop the last pass.
                Kept.read(member.genes, dataset, with_genetic_code(self.settings, dataset, self.force).code)
            np.save(draft, sketch.sketch(dataset.genome))


def _write(text: str, path: Path) -> None:
    with atomic_text(path) as stream:
        stream.write(text)
