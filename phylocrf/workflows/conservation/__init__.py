"""The probability of conservation at each base of the target, and the conserved elements."""

import os
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from phylocrf.dataset import Dataset, Paths, as_paths
from phylocrf.dataset.species_tree import aligned_sample, dataset_species, fitted_tree
from phylocrf.errors import InputError
from phylocrf.formats.bigwig import bigwig_writer
from phylocrf.formats.files import FilePath, atomic_text, check_outputs
from phylocrf.formats.newick import parse_tree, read_text
from phylocrf.formats.phast import parse_model
from phylocrf.genome.intervals import merged
from phylocrf.genome.region import Span
from phylocrf.genome.windows import Batch, batches, core
from phylocrf.parallel import Progress, in_order, usable_cores
from phylocrf.phylogeny.substitution import SubstitutionModel
from phylocrf.phylogeny.tree import Tree
from phylocrf.workflows.conservation.phylohmm import CONSERVED, Observed, PhyloHMM

# The bases that Baum-Welch sees: enough for a thousand elements or more.
_SAMPLE = 1_000_000
# Of the probabilities that are written. A third would triple the file, and the time that it takes to write.
_DECIMALS = 2


@dataclass(frozen=True)
class Conservation:
    model: PhyloHMM
    aligned: int
    """Bases with an informant."""
    conserved: float
    """The expected number of those that are conserved."""
    elements: int | None
    """How many were written, if any were asked for."""

    def __str__(self) -> str:
        share = f"{self.conserved / max(self.aligned, 1):.1%} of {self.aligned:,} aligned bases are conserved"
        elements = "" if self.elements is None else f"; {self.elements:,} elements"
        return f"{share}{elements} (rho {self.model.rho:.3g}, transitions {self.model.mu:.3g},{self.model.nu:.3g})"


class _Scored(NamedTuple):
    span: Span
    probabilities: np.ndarray
    """nan where there is no informant."""
    elements: list[Span]


def conserve(
    alignment: Paths,
    output: FilePath,
    *,
    tree: Any = None,
    elements: FilePath | None = None,
    genome: FilePath | None = None,
    target: str | None = None,
    rho: float | None = None,
    transitions: tuple[float, float] | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Conservation:
    """Score the conservation of each base with a two-state PhyloHMM.

    Parameters
    ----------
    alignment : path or list of paths
        The target aligned to its informants, as MAF. A pairwise file may be "INFORMANT=FILE".
    output : path
        The bigWig file for each base's probability of conservation.
    tree : path or tree, optional
        A PHAST model is the neutral model. Any other tree gives only its topology. By default, one is fitted.
    elements : path, optional
        A BED file for the conserved elements.
    genome : path, optional
        The target genome, as FASTA.
    target : str, optional
        The target's species name in the alignment and the tree.
    rho : float, optional
        The conserved rate over the neutral one. By default, it is fitted.
    transitions : (float, float), optional
        The probabilities of leaving and of entering an element. By default, they are fitted.
    threads : int, optional
        By default, all the cores that the process may use.
    progress : callable, optional
        Called with (stage, done, total).

    Returns
    -------
    Conservation
        The fitted model, and counts of aligned bases, conserved bases and elements.

    Raises
    ------
    InputError
        If an input is faulty, or an output cannot be written or is also an input.
    """
    if not all(0 < value < 1 for value in (*(transitions or ()), 0.5 if rho is None else rho)):
        raise InputError("rho and the transition probabilities must lie between 0 and 1")
    alignment = as_paths(alignment)
    tree_file = tree if isinstance(tree, str | os.PathLike) else None
    check_outputs([output, elements], [*alignment, genome, tree_file])
    tree, neutral = _read_neutral(tree_file) if tree_file else (tree, None)
    with (
        Dataset.open(
            genome=genome, alignment=alignment, tree=tree, target=target, partial=True, threads=threads
        ) as dataset,
        atomic_text(elements) if elements else nullcontext() as bed,
        bigwig_writer(output, dataset.lengths) as add,
    ):
        model = _fit(dataset, neutral, rho, transitions)
        tasks = list(batches(dataset.lengths, species=1 + len(dataset.informants)))
        score = partial(_score, dataset, model, bed is not None)
        aligned, conserved, count = 0, 0.0, 0

        def found() -> Iterator[Span]:
            nonlocal aligned, conserved
            for done, pieces in enumerate(in_order(score, tasks, threads or usable_cores()), 1):
                for piece in pieces:
                    add(piece.span, piece.probabilities.round(_DECIMALS))
                    known = piece.probabilities[~np.isnan(piece.probabilities)]
                    aligned, conserved = aligned + len(known), conserved + float(known.sum())
                    yield from piece.elements
                if progress:
                    progress("scoring", done, len(tasks))

        for count, element in enumerate(merged(found()), 1):
            print(element.sequence, element.start, element.end, f"element{count}", sep="\t", file=bed)
    return Conservation(model, aligned, conserved, count if elements else None)


def _read_neutral(path: FilePath) -> tuple[Tree, SubstitutionModel | None]:
    text = read_text(path)
    tree, model = parse_tree(text, path), parse_model(text, path)
    if model and None in tree.lengths[:-1]:
        raise InputError("the model's tree lacks branch lengths", path)
    return tree, model


def _fit(
    dataset: Dataset, neutral: SubstitutionModel | None, rho: float | None, transitions: tuple[float, float] | None
) -> PhyloHMM:
    species, tree = dataset_species(dataset), dataset.tree
    free = {"rho": rho is None, "neutral_rate": neutral is None, "transitions": transitions is None}
    sample = aligned_sample(dataset, _SAMPLE) if any(free.values()) else None
    if sample and not neutral:
        tree, neutral = fitted_tree(dataset, sample, "GTR", rates=1)
    assert tree and neutral
    model = PhyloHMM(tree, species, neutral, rho or PhyloHMM.rho)
    if transitions:
        model = replace(model, mu=transitions[0], nu=transitions[1])
    return model.fitted(Observed.of(sample), **free) if sample else model


def _score(dataset: Dataset, model: PhyloHMM, find_elements: bool, batch: Batch) -> list[_Scored]:
    region = dataset.region(batch)
    observed = Observed.of(region)
    pieces = region.pieces
    trellis = replace(model.trellis(observed), offsets=np.unique(pieces))
    probabilities = trellis.marginals()[:, CONSERVED].astype(np.float32)
    probabilities[observed.rows == len(observed.patterns)] = np.nan
    inside = trellis.best_states() == CONSERVED if find_elements else np.zeros(len(region), bool)
    scored = []
    for window, first in zip(batch, pieces[:, 0].tolist(), strict=True):
        span = core(window, dataset.lengths[window.sequence])
        part = slice(first + span.start - window.start, first + span.end - window.start)
        edges = span.start + np.flatnonzero(np.diff(inside[part], prepend=False, append=False))
        found = [Span(span.sequence, *ends) for ends in edges.reshape(-1, 2).tolist()]
        scored.append(_Scored(span, probabilities[part], found))
    return scored
