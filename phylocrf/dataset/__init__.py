"""All the inputs for one genome: each is read once and checked against the others, then served region by region."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Self

import numpy as np

from phylocrf.dataset.alignment import Alignment
from phylocrf.dataset.annotated import reconcile
from phylocrf.dataset.genome import Genome, unpack_bases
from phylocrf.dataset.names import listing
from phylocrf.dataset.store import ROW_LENGTH, Store
from phylocrf.errors import InputError
from phylocrf.formats.annotation import read_genes
from phylocrf.formats.fasta import LOWER_CASE
from phylocrf.formats.files import CHUNK, FilePath
from phylocrf.genes import Gene
from phylocrf.genetic_code import GeneticCode
from phylocrf.phylogeny.tree import Tree
from phylocrf.region import ABSENT, ALIGNMENT, MASK, SPACER, Region, Span

Paths = FilePath | Iterable[FilePath] | None


class Dataset:
    """Made by `open`. Close it, or use it in a `with`, to free its temporary file at once."""

    def __init__(self, genome: Genome, alignment: Alignment, tracks: dict, tree: Tree | None) -> None:
        self._genome, self._alignment, self._tracks = genome, alignment, tracks
        self.lengths = genome.lengths
        self.target = alignment.target
        self.informants = tuple(name for name in alignment.leaves or sorted(alignment.rows) if name in alignment.rows)
        self.tree = tree.pruned((self.target, *self.informants)) if tree and self.target and self.informants else None
        self.tracks = {name: track.kind for name, track in tracks.items()}

    @classmethod
    def open(
        cls,
        *,
        genome: FilePath | None = None,
        alignment: Paths = (),
        tree: Tree | None = None,
        target: str | None = None,
        evidence: Paths = (),
    ) -> Self:
        """An item of `evidence` may be "TRACK=FILE", and a pairwise `alignment` may be "INFORMANT=FILE"."""
        alignments, leaves = as_paths(alignment), tree.species if tree else ()
        if genome is None and not alignments:
            raise InputError("give a genome, an alignment, or both")
        if alignments and target and leaves:
            target = _leaf(target, leaves)
        store = Store()
        try:
            sequences = Genome(store)
            if genome is not None:
                sequences.load(genome)
            informants = Alignment(sequences, target, leaves)
            informants.load(alignments)
            return cls(sequences, informants, {}, tree)
        except BaseException:
            store.close()
            raise

    def close(self) -> None:
        self._genome.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def inputs(self, sequence: str) -> frozenset[str]:
        """The names of the optional inputs that say anything about this sequence."""
        present = {ALIGNMENT: sequence in self._alignment.aligned, MASK: self._genome.is_masked}
        present |= {name: track.covers(sequence) for name, track in self._tracks.items()}
        return frozenset(name for name, is_present in present.items() if is_present)

    def bases(self, span: Span) -> np.ndarray:
        return self._genome.bases(span)

    def region(self, spans: Sequence[Span], informants: Sequence[str] | None = None) -> Region:
        """`informants` gives the rows, by default all of them. A species that is not aligned is ABSENT throughout."""
        names = self.informants if informants is None else informants
        addresses = [self._genome.address(span) for span in spans]
        ends = list(accumulate(span.end - span.start + SPACER for span in spans))
        length = ends[-1] - SPACER if ends else 0
        target, rows = np.zeros(length, np.uint8), np.full((len(names), length), ABSENT, np.uint8)
        aligned = [(row, name) for row, name in zip(rows, names, strict=True) if name in self._alignment.rows]
        for span, address, end in zip(spans, addresses, ends, strict=True):
            piece = slice(end - SPACER - (span.end - span.start), end - SPACER)
            self._genome.store.read_into(address, target[piece])
            for row, name in aligned if span.sequence in self._alignment.aligned else ():
                row[piece] = self._alignment.read(name, span)
        masked = (target & LOWER_CASE) > 0 if self._genome.is_masked else np.zeros(length, bool)
        evidence = {name: track.evidence(spans) for name, track in self._tracks.items()}
        return Region(tuple(spans), unpack_bases(target), masked, rows, evidence)

    def read_genes(self, path: FilePath, code: GeneticCode | None = None) -> list[Gene]:
        """The annotated genes on this genome, in its order, each with its stop codon."""
        return reconcile(read_genes(path), self._genome, code or GeneticCode.from_ncbi(1), path)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the content, whichever files it came from."""
        digest = hashlib.sha256(repr((self.lengths, self.target, self.informants, self.tree, self.tracks)).encode())
        size = self._genome.size
        for row in (0, *(self._alignment.rows[name] for name in self.informants)):
            for start in range(0, size, CHUNK):
                digest.update(self._genome.store.read(row * ROW_LENGTH + start, min(CHUNK, size - start)).data)
        for track in self._tracks.values():
            digest.update(track.digest())
        return digest.hexdigest()


def as_paths(paths: Paths) -> list[FilePath]:
    """A list from none, one or several."""
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths or ())


def _leaf(target: str, leaves: Sequence[str]) -> str:
    """The tree's spelling of the target: Newick lets "_" stand for a space."""
    if target in leaves:
        return target
    for leaf in leaves:
        if leaf.replace(" ", "_") == target.replace(" ", "_"):
            return leaf
    raise InputError(f"the target {target} is not in the tree, which has {listing(leaves)}")
