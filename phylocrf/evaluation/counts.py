"""Counting the genes, exons, bases and whole transcripts that a prediction shares with a reference."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from phylocrf.genome.genes import Gene, Interval, between

LEVELS = ("gene", "exon", "nucleotide")
BLOCK_GENES = 10
"""Reference genes in a block of the bootstrap. Neighbours share errors, so they are drawn together."""
SCORE_BINS = 5
NEAR_END = 100
"""Bases by which a transcript's end may miss the reference's. True ends vary by about as much."""

Chain = tuple[str, str, tuple[Interval, ...]]
Exon = tuple[str, str, int, int]


@dataclass(frozen=True)
class Accuracy:
    """Rates in percent, and how many genes, exons or bases they are of."""

    recall: float
    precision: float
    f1: float
    reference: int
    predicted: int

    @classmethod
    def of(cls, counts: np.ndarray) -> Self:
        """From those of the reference that are found, all of the reference, right predictions and all predictions."""
        found, wanted, right, called = counts.tolist()
        recall, precision = 100 * found / max(wanted, 1), 100 * right / max(called, 1)
        return cls(recall, precision, 2 * recall * precision / (recall + precision) if found else 0.0, wanted, called)


def coding_chains(genes: Iterable[Gene]) -> set[Chain]:
    return {(isoform.sequence, isoform.strand, isoform.exons) for gene in genes for isoform in gene.transcripts}


def whole_transcripts(true: list[Gene], called: list[Gene]) -> tuple[Accuracy, dict[str, float]]:
    """Over the spliced genes. Of predicted transcripts with the same introns, the first gives the ends."""

    def spliced(gene: Gene) -> list[tuple[Chain, tuple[int, ...]]]:
        step = 1 if gene.strand == "+" else -1
        isoforms = (one for one in gene.transcripts if one.whole_exons[1:])
        return [((gene.sequence, gene.strand, between(one.whole_exons)), one.extent[::step]) for one in isoforms]

    offered = dict(pair for gene in called for pair in reversed(spliced(gene)))
    wanted = list(filter(None, map(spliced, true)))
    misses = [[np.subtract(ends, offered[chain]) for chain, ends in gene if chain in offered] for gene in wanted]
    near = np.array([np.abs(miss).min(axis=0) <= NEAR_END for miss in misses if miss]).reshape(-1, 2)
    right = offered.keys() & {chain for gene in wanted for chain, _ in gene}
    shares = (100 * near.sum(axis=0) / max(len(near), 1)).tolist()
    counts = np.array([len(near), len(wanted), len(right), len(offered)])
    return Accuracy.of(counts), dict(zip(("five_prime", "three_prime"), shares, strict=True))


def _exons(chains: set[Chain]) -> set[Exon]:
    return {(sequence, strand, start, end) for sequence, strand, exons in chains for start, end in exons}


def _new_bases(exons: set[Exon]) -> Iterator[tuple[str, int, int]]:
    """The sequence and start of each exon, and how many of its bases no earlier exon on its strand covers."""
    reach: dict[tuple[str, str], int] = defaultdict(int)
    for sequence, strand, start, end in sorted(exons):
        yield sequence, start, max(0, end - max(start, reach[sequence, strand]))
        reach[sequence, strand] = max(end, reach[sequence, strand])


def count_by_block(true: list[Gene], called: list[Gene]) -> np.ndarray:
    """(blocks, LEVELS, 4): the counts that `Accuracy.of` takes. Both lists are sorted by place."""
    cuts = [(gene.sequence, gene.start) for gene in true[BLOCK_GENES::BLOCK_GENES]]

    def tally(items: Iterable[tuple[str, int, int]]) -> np.ndarray:
        sums = [0] * (len(cuts) + 1)
        for sequence, start, amount in items:
            sums[bisect_left(cuts, (sequence, start + 1))] += amount
        return np.array(sums)

    true_chains, called_chains = coding_chains(true), coding_chains(called)
    true_exons, called_exons = _exons(true_chains), _exons(called_chains)
    genes = [
        tally((gene.sequence, gene.start, bool(coding_chains([gene]) & called_chains)) for gene in true),
        tally((gene.sequence, gene.start, 1) for gene in true),
        tally((chain[0], chain[2][0][0], chain in true_chains) for chain in called_chains),
        tally((chain[0], chain[2][0][0], 1) for chain in called_chains),
    ]
    groups = true_exons & called_exons, true_exons, called_exons
    shared, wanted, offered = (tally((exon[0], exon[2], 1) for exon in group) for group in groups)
    either, coding, called_bases = (tally(_new_bases(group)) for group in (true_exons | called_exons, *groups[1:]))
    both = coding + called_bases - either
    return np.array([genes, [shared, wanted, shared, offered], [both, coding, both, called_bases]]).transpose(2, 0, 1)


def score_bins(reference: Iterable[Gene], predicted: Iterable[Gene]) -> tuple[np.ndarray, float]:
    """How well transcripts' scores are calibrated.

    (3, SCORE_BINS): in each bin of equal width the number of transcripts, their total score, and how many are exact;
    and the gap between mean score and share of exact ones, averaged over the bins by their counts.
    """
    true, called = coding_chains(reference), [isoform for gene in predicted for isoform in gene.transcripts]
    scores = np.array([isoform.score or 0 for isoform in called])
    exact = np.array([(isoform.sequence, isoform.strand, isoform.exons) in true for isoform in called], float)
    bins = np.array([np.histogram(scores, SCORE_BINS, (0, 1), weights=weights)[0] for weights in (None, scores, exact)])
    return bins, float(np.abs(bins[1] - bins[2]).sum() / max(len(called), 1))
