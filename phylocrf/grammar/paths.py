"""Read transcripts off a path through the lattice."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from phylocrf.crf.lattice import Posterior
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.grammar.graph import Graph
from phylocrf.grammar.segments import BINS, EXONS, Segment
from phylocrf.grammar.sites import AFTER, BEFORE, INTERGENIC, SiteKind

_IS_EXON = np.isin(np.arange(len(Segment)), (*EXONS, Segment.CUT_EXON))


class GenePaths:
    """A graph's nodes and edges in the terms of genes, left to right along the plus strand."""

    def __init__(self, graph: Graph, posterior: Posterior) -> None:
        self.lattice, self.posterior = graph.lattice, posterior
        by_row = np.full((5, len(graph)), -1)
        for minus, sites in enumerate(graph.sites):
            first = minus * len(graph.sites[0])
            by_row[:, first : first + len(sites.kinds)] = (
                graph.length - sites.positions if minus else sites.positions,
                sites.kinds,
                sites.phases,
                (AFTER if minus else BEFORE)[sites.kinds],
                (BEFORE if minus else AFTER)[sites.kinds],
            )
        self.positions, self.kinds, self.phases, left, right = by_row[:, graph.rows]
        self.minus = graph.rows >= len(graph.sites[0])
        self.is_junction = (self.kinds < 0) & (graph.rows < len(graph) - 1)
        self.opens_gene = (left == INTERGENIC) & (right != INTERGENIC)
        self.closes_gene = (left != INTERGENIC) & (right == INTERGENIC)
        self._read: dict[bytes, Gene] = {}

    @cached_property
    def is_exon(self) -> np.ndarray:
        """For each edge."""
        return _IS_EXON[self.lattice.slots // BINS]

    def gene_edges(self, path: np.ndarray) -> Iterator[np.ndarray]:
        """The edges of each gene on a whole path. A sequence that is all intron holds none."""
        firsts = np.flatnonzero(self.opens_gene[self.lattice.sources[path]])
        lasts = np.flatnonzero(self.closes_gene[self.lattice.targets[path]])
        genes = (path[first : last + 1] for first, last in zip(firsts, lasts, strict=True))
        return (edges for edges in genes if self.is_exon[edges].any())

    def genes_on(self, path: np.ndarray) -> list[Gene]:
        """Nameless, with one transcript each. A gene that is on several paths is read once."""
        genes = []
        for edges in self.gene_edges(path):
            if (key := edges.tobytes()) not in self._read:
                self._read[key] = Gene("", (self.transcript(edges),))
            genes.append(self._read[key])
        return genes

    def transcript(self, edges: np.ndarray) -> Transcript:
        """One gene's transcript in the region's coordinates, with its raw posteriors."""
        exons = edges[self.is_exon[edges]]
        lefts, rights = self.lattice.sources[exons], self.lattice.targets[exons]
        first, last = (rights[-1], lefts[0]) if self.minus[lefts[0]] else (lefts[0], rights[-1])
        return Transcript(
            sequence="",
            strand="-" if self.minus[first] else "+",
            exons=tuple(zip(self.positions[lefts].tolist(), self.positions[rights].tolist(), strict=True)),
            phase=int(-self.phases[first] % 3),
            has_start=bool(self.kinds[first] == SiteKind.START.value),
            has_stop=bool(self.kinds[last] == SiteKind.STOP.value),
            posterior=self.posterior.probability(edges),
            exon_posteriors=tuple((self.posterior.shares[exons] * self.posterior.nodes[rights]).tolist()),
            supported_introns=int(self.is_junction[self.lattice.targets[edges]].sum()),
        )
