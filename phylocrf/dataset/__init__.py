"""All the inputs for one genome: each is read once and checked against the others, then served region by region."""

import hashlib
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, Self

import numpy as np

from phylocrf.dataset.alignment import Alignment
from phylocrf.dataset.annotation import reconcile, span_bases
from phylocrf.dataset.evidence import read_tracks
from phylocrf.dataset.genome import Genome, unpack_bases
from phylocrf.dataset.homology.informant_genes import read_homologs
from phylocrf.dataset.homology.projection import project
from phylocrf.dataset.homology.track import HomologTrack
from phylocrf.dataset.store import Store
from phylocrf.dataset.stored import STORE, restore, store_among, write_store
from phylocrf.dataset.track import Track
from phylocrf.errors import InputError
from phylocrf.formats.fasta import LOWER_CASE
from phylocrf.formats.files import FilePath, check_outputs, input_paths
from phylocrf.formats.genes.read import read_genes
from phylocrf.formats.names import listing
from phylocrf.formats.newick import read_tree
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.genetic_code import STANDARD_CODE, GeneticCode
from phylocrf.genome.homologs import INFORMANT_GENES, Homolog
from phylocrf.genome.region import ABSENT, ALIGNMENT, MASK, SPACER, Region, Span
from phylocrf.genome.rules import defect
from phylocrf.parallel import usable_cores
from phylocrf.phylogeny.tree import Tree

Paths = FilePath | Iterable[FilePath] | None
BySpecies = Mapping[str, FilePath] | None


class Dataset:
    """The inputs for one genome, held in a temporary file. `Dataset.open` makes one.

    Attributes
    ----------
    lengths : dict
        The length of each sequence, in the genome's order.
    target : str or None
        The target's species name.
    informants : tuple of str
        The other species of the alignment.
    tracks : dict
        The kind of each track of evidence, by its name.
    paths : list of Path
        The files that were read, which no output may replace.
    """

    def __init__(self, genome: Genome, alignment: Alignment, tracks: dict[str, Track], tree: Tree | None) -> None:
        self.genome, self.alignment, self.evidence = genome, alignment, tracks
        self.lengths = genome.lengths
        self.target = alignment.target
        self.informants = tuple(name for name in alignment.leaves or sorted(alignment.rows) if name in alignment.rows)
        self.tree = tree.pruned((self.target, *self.informants)) if tree and self.target and self.informants else None
        self.tracks = {name: track.kind for name, track in tracks.items()}
        self.paths: list[Path] = []

    @classmethod
    def open(
        cls,
        *,
        genome: FilePath | None = None,
        alignment: Paths = (),
        tree: Any = None,
        target: str | None = None,
        evidence: Paths = (),
        informant_genes: BySpecies = None,
        code: GeneticCode | None = None,
        partial: bool = False,
        threads: int | None = None,
    ) -> Self:
        """Read the inputs once, and check them against each other.

        Parameters
        ----------
        genome : path, optional
            The target genome, as FASTA.
        alignment : path or list of paths, optional
            The target aligned to its informants, as MAF. A pairwise file may be "INFORMANT=FILE". Or else the
            folder of a stored alignment.
        tree : path or tree, optional
            The species tree: a file, or a Tree, Biopython tree or ete3 tree.
        target : str, optional
            The target's species name in the alignment and the tree.
        evidence : path or list of paths, optional
            Files of evidence, each of which may be "TRACK=FILE".
        informant_genes : dict, optional
            The annotated genes of informants, each a file by its species name.
        code : GeneticCode, optional
            Finds the stop codons of genes. By default, the standard code.
        partial : bool, optional
            Without a genome, accept an alignment that holds under 99% of it. The other bases are N.
        threads : int, optional
            For reading an alignment, and a search of proteins. By default, all the cores that the process may use.

        Returns
        -------
        Dataset
            Close it when done, or use it in a `with` block.

        Raises
        ------
        InputError
            If an input is faulty, or the inputs do not fit together.
        """
        alignments, evidence = as_paths(alignment), as_paths(evidence)
        annotations, code = dict(informant_genes or {}), code or STANDARD_CODE
        threads = threads or usable_cores()
        paths = input_paths([genome, tree, *alignments, *evidence, *annotations.values()])
        tree = None if tree is None else read_tree(tree)
        leaves = tree.species if tree else ()
        if genome is None and not alignments:
            raise InputError("give a genome, an alignment, or both")
        if alignments and target and leaves:
            target = _leaf(target, leaves)
        if annotations and not alignments:
            raise InputError("an informant's genes are carried over through the alignment: give that too")
        store = Store()
        try:
            sequences = Genome(store)
            if stored := store_among(alignments):
                informants = Alignment(sequences, target, leaves, annotations)
                paths += [stored, *restore(stored, informants, genome)]
            else:
                if genome is not None:
                    sequences.load(genome)
                informants = Alignment(sequences, target, leaves, annotations)
                informants.load(alignments, partial, threads)
            carried = []
            for species, path in sorted(annotations.items()):
                if species not in informants.rows:
                    problem = f"{species} is not an informant of the alignment, which has {listing(informants.rows)}"
                    raise InputError(problem, path)
                carried += read_homologs(species, path, informants.runs, sequences)
            tracks = read_tracks(evidence, sequences, code, threads)
            if annotations:
                tracks[INFORMANT_GENES] = HomologTrack(INFORMANT_GENES, carried, sequences, code)
            dataset = cls(sequences, informants, tracks, tree)
            dataset.paths += paths
            return dataset
        except BaseException:
            store.close()
            raise

    def close(self) -> None:
        """Free the temporary file."""
        self.genome.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def inputs(self, sequence: str) -> frozenset[str]:
        """The names of the optional inputs that say anything about this sequence."""
        present = {ALIGNMENT: sequence in self.alignment.aligned, MASK: self.genome.is_masked}
        present |= {name: sequence in track.sequences for name, track in self.evidence.items()}
        return frozenset(name for name, is_present in present.items() if is_present)

    @property
    def homologs(self) -> dict[str, HomologTrack]:
        """The tracks of informants' genes and of proteins."""
        return {name: track for name, track in self.evidence.items() if isinstance(track, HomologTrack)}

    def among(self, informants: Collection[str], tree: Tree | None) -> Self:
        """The same inputs with only these informants, on this tree. Closing either closes both."""
        alignment = copy(self.alignment)
        alignment.rows = {name: row for name, row in alignment.rows.items() if name in informants}
        dataset = type(self)(self.genome, alignment, dict(self.evidence), tree)
        dataset.paths += self.paths
        return dataset

    def carried(self, informant: str, genes: Sequence[Gene]) -> list[Homolog]:
        """The homologs of an informant's genes, if the alignment is a stored one."""
        return project(informant, genes, self.alignment.runs(informant), self.genome)

    def add_track(self, name: str, track: Track) -> None:
        """Add evidence that came from no file."""
        self.evidence[name], self.tracks[name] = track, track.kind
        vars(self).pop("fingerprint", None)

    def bases(self, span: Span) -> np.ndarray:
        """The codes of the target's bases, on the plus strand."""
        return self.genome.bases(span)

    def region(self, spans: Sequence[Span], informants: Sequence[str] | None = None) -> Region:
        """The bases, informants and evidence of some spans, laid end to end.

        Parameters
        ----------
        spans : sequence of Span
            0-based and half-open.
        informants : sequence of str, optional
            The rows, by default all informants. A species that is not aligned is ABSENT throughout.

        Returns
        -------
        Region
            What the sensors read.

        Raises
        ------
        InputError
            If a span is not within the genome.
        """
        names = self.informants if informants is None else informants
        addresses = [self.genome.address(span) for span in spans]
        ends = list(accumulate(span.end - span.start + SPACER for span in spans))
        length = ends[-1] - SPACER if ends else 0
        target, rows = np.zeros(length, np.uint8), np.full((len(names), length), ABSENT, np.uint8)
        aligned = [(row, name) for row, name in zip(rows, names, strict=True) if name in self.alignment.rows]
        for span, address, end in zip(spans, addresses, ends, strict=True):
            piece = slice(end - SPACER - (span.end - span.start), end - SPACER)
            self.genome.store.read_into(address, target[piece])
            for row, name in aligned if span.sequence in self.alignment.aligned else ():
                row[piece] = self.alignment.read(name, span)
        masked = (target & LOWER_CASE) > 0 if self.genome.is_masked else np.zeros(length, bool)
        lengths = np.array([span.end - span.start for span in spans], np.int64)
        places = np.array(addresses, np.int64), lengths, np.array(ends, np.int64) - SPACER - lengths
        evidence = {name: track.evidence(*places) for name, track in self.evidence.items()}
        beyond = np.array([(span.start, self.lengths[span.sequence] - span.end) for span in spans], np.int64)
        return Region(tuple(spans), unpack_bases(target), masked, rows, evidence, beyond=beyond.reshape(-1, 2))

    def read_genes(self, path: FilePath, code: GeneticCode | None = None) -> list[Gene]:
        """Read annotated genes, and check them against the genome.

        Parameters
        ----------
        path : path
            Known genes, as GFF3, GTF, BED12, GenBank or EMBL.
        code : GeneticCode, optional
            Finds the stop codons of genes. By default, the standard code.

        Returns
        -------
        list of Gene
            In the genome's order, each with its stop codon.

        Raises
        ------
        InputError
            If the file is faulty, has no coding genes, or does not match the genome.
        """
        self.paths += input_paths([path])
        return reconcile(read_genes(path, self.lengths), self.genome, code or STANDARD_CODE, path)

    def defect(self, transcript: Transcript, code: GeneticCode) -> str:
        """Why the grammar cannot express an annotated transcript, or ""."""
        return defect(transcript, span_bases(transcript, self.genome), code)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the content, whichever files it came from."""
        digest = hashlib.sha256(repr((self.lengths, self.target, self.informants, self.tree, self.tracks)).encode())
        for row in (0, *(self.alignment.rows[name] for name in self.informants)):
            for chunk in self.genome.store.chunks(row, self.genome.size):
                digest.update(chunk.data)
        for track in self.evidence.values():
            for part in track.content():
                digest.update(part)
        return digest.hexdigest()


def store_alignment(
    folder: Path, genome: FilePath | None, alignment: Paths, tree: Any = None, target: str | None = None
) -> None:
    """Parse an alignment into a folder, which `Dataset.open` then takes in its place."""
    alignments, leaves = as_paths(alignment), () if tree is None else read_tree(tree).species
    if not alignments or store_among(alignments):
        raise InputError("give the MAF files that are to be stored as the alignment")
    check_outputs([folder / STORE], [genome, tree, *alignments])
    write_store(folder / STORE, genome, alignments, _leaf(target, leaves) if target and leaves else target, leaves)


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
