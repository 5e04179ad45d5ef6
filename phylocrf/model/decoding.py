"""Choose genes from a scored lattice."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from phylocrf.crf.lattice import Lattice
from phylocrf.errors import InputError
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.intervals import paint_sum
from phylocrf.grammar.graph import Graph
from phylocrf.grammar.paths import GenePaths

# An exon or intron off the chosen parse seeds an isoform if it is this likely; a supported intron needs far less.
_ALTERNATIVE, _SUPPORTED_ALTERNATIVE = 0.2, 0.02


@dataclass(frozen=True)
class Decoding:
    method: Literal["viterbi", "posterior"] = "posterior"
    threshold: float = 0.4
    """Posterior decoding takes an exon that is likelier than this, if a legal gene can hold it."""
    isoforms: bool = False
    utrs: bool = True
    coding_probability: bool = False
    min_protein_length: int = 30

    def __post_init__(self) -> None:
        if self.min_protein_length < 0:
            raise InputError(f"the minimum protein length cannot be {self.min_protein_length}")
        if self.method not in ("viterbi", "posterior"):
            raise InputError(f"cannot decode by {self.method}: choose viterbi or posterior")


@dataclass(frozen=True)
class Parse:
    genes: list[Gene]
    coding: np.ndarray | None
    """float32 (2, bases): the probability that each base is coding on the plus and on the minus strand."""


def decode(graph: Graph, node_scores: np.ndarray, slot_scores: np.ndarray, decoding: Decoding) -> Parse:
    """Genes in the region's coordinates, with raw posteriors."""
    lattice = graph.lattice
    paths = GenePaths(graph, lattice.posterior(node_scores, slot_scores))
    marginals = paths.posterior.edges
    if decoding.method == "viterbi":
        path = lattice.best_path(node_scores, slot_scores)
    else:
        path = likeliest_exons(paths, decoding.threshold)
    genes = paths.genes_on(path)
    if decoding.isoforms:
        genes = _with_isoforms(genes, _alternatives(paths, marginals, path))
    return Parse(genes, _coding(paths, marginals, graph.length) if decoding.coding_probability else None)


def likeliest_exons(paths: GenePaths, threshold: float) -> np.ndarray:
    """The path with the highest sum over its exons of their marginal less the threshold."""
    lattice, posterior = paths.lattice, paths.posterior
    # A trace of each edge's own log-probability settles what exons leave open, such as how a partial gene ends.
    gains = paths.is_exon * (posterior.edges - threshold) + 1e-6 * np.log(posterior.shares + 1e-300)
    by_edge = Lattice(lattice.offsets, lattice.sources, np.arange(len(gains), dtype=np.int32))
    return by_edge.best_path(np.zeros(len(lattice)), gains)


def _alternatives(paths: GenePaths, marginals: np.ndarray, path: np.ndarray) -> Iterator[Transcript]:
    """For each likely exon or supported intron off the path, the transcript along the likeliest edges from it."""
    lattice = paths.lattice
    seeds = paths.is_exon & (marginals > _ALTERNATIVE)
    seeds |= paths.is_junction[lattice.targets] & (marginals > _SUPPORTED_ALTERNATIVE)
    seeds[path] = False
    way_in, way_out = np.zeros((2, len(lattice)), int)
    rising = np.argsort(marginals, kind="stable")  # so that each node's likeliest edge is assigned last
    way_in[lattice.targets[rising]] = way_out[lattice.sources[rising]] = rising
    for seed in np.flatnonzero(seeds):
        edges = [seed]
        while not paths.opens_gene[lattice.sources[edges[-1]]]:
            edges.append(way_in[lattice.sources[edges[-1]]])
        edges.reverse()
        while not paths.closes_gene[lattice.targets[edges[-1]]]:
            edges.append(way_out[lattice.targets[edges[-1]]])
        yield paths.transcript(np.array(edges))


def _with_isoforms(genes: list[Gene], alternatives: Iterator[Transcript]) -> list[Gene]:
    """An alternative joins a gene if it overlaps no other, shares a signal with it, and is no more partial."""
    starts, ends = np.array([(gene.start, gene.end) for gene in genes], int).reshape(-1, 2).T
    for other in sorted(alternatives, key=lambda transcript: -(transcript.posterior or 0)):
        first, last = np.searchsorted(ends, other.start, "right"), np.searchsorted(starts, other.end)
        if last - first == 1:
            known = genes[first].transcripts
            related = other.strand == known[0].strand and set(np.ravel(other.exons)) & set(np.ravel(known[0].exons))
            if related and other.partial <= known[0].partial and all(other.exons != isoform.exons for isoform in known):
                genes[first] = replace(genes[first], transcripts=(*known, other))
    return genes


def _coding(paths: GenePaths, marginals: np.ndarray, length: int) -> np.ndarray:
    strands = []
    for minus in (False, True):
        exons = paths.is_exon & (paths.minus[paths.lattice.targets] == minus)
        starts, ends = paths.positions[paths.lattice.sources[exons]], paths.positions[paths.lattice.targets[exons]]
        strands.append(paint_sum(length, starts, ends, marginals[exons]))
    return np.clip(strands, 0, 1).astype(np.float32)
