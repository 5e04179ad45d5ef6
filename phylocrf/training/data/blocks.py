"""Choose the sequence to train on, and cut it between genes into blocks. Each block belongs to one fold."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phylocrf.dataset import Dataset
from phylocrf.genome.genes import Gene
from phylocrf.genome.region import SPACER, Region, Span

logger = logging.getLogger(__name__)

FOLDS = 4
MOST_BASES, MOST_GENES = 30_000_000, 6000
"""Training samples down to these, which bounds its time and memory. Accuracy gains little beyond them."""

_BLOCK_BASES, _FEWEST_BLOCKS = 400_000, 16
_FLANKS = (200_000, 50_000, 10_000)  # kept on either side of a gene: the widest that fits in MOST_BASES
_RUN = 10  # neighbouring loci are sampled together, so that the model sees genes side by side
# The annotated sequences seldom end inside a gene, so some are cut at random to show what a partial gene is worth.
_CUTS = 24


class Locus(NamedTuple):
    span: Span
    genes: int


@dataclass(frozen=True)
class Block:
    dataset: Dataset
    informants: tuple[str, ...]
    spans: tuple[Span, ...]
    inputs: frozenset[str]
    fold: int
    cuts: tuple[int, ...]
    """Positions in the region that are treated as ends of a sequence."""

    def __len__(self) -> int:
        return sum(span.end - span.start for span in self.spans)

    def region(self) -> Region:
        return self.dataset.region(self.spans, self.informants)

    def origins(self) -> Iterator[tuple[Span, int]]:
        """Each span, with what to add to its sequence's coordinates to get the region's."""
        at = 0
        for span in self.spans:
            yield span, at - span.start
            at += span.end - span.start + SPACER


def loci_around(genes: Iterable[Gene], spans: Sequence[Span], most_genes: int | None) -> list[Locus]:
    """The stretch around each cluster of overlapping genes. A span without any may be unannotated, and is left out."""
    by_sequence = defaultdict(list)
    for gene in sorted(genes, key=lambda gene: gene.start):
        by_sequence[gene.sequence].append((gene.start, gene.end))
    for flank in _FLANKS:
        loci = [locus for span in spans for locus in _loci(span, by_sequence.get(span.sequence, []), flank)]
        if _bases(loci) <= MOST_BASES:
            break
    return _sample(loci, most_genes or MOST_GENES)


def loci_anywhere(spans: Sequence[Span]) -> list[Locus]:
    """Even pieces, for when no gene is known."""
    size = min(_BLOCK_BASES, sum(span.end - span.start for span in spans) // _FEWEST_BLOCKS + 1)
    loci = [
        Locus(Span(span.sequence, int(start), int(end)), 0)
        for span in spans
        for start, end in pairwise(np.linspace(span.start, span.end, -((span.start - span.end) // size) + 1))
    ]
    return _sample(loci, MOST_GENES, context=1)


def make_blocks(
    dataset: Dataset, informants: tuple[str, ...], loci: Sequence[Locus], used: frozenset[str]
) -> list[Block]:
    """Loci share a block only if their sequences have the same of the `used` inputs."""
    total = _bases(loci)
    size = min(_BLOCK_BASES, total // _FEWEST_BLOCKS)
    groups: dict[frozenset[str], list[list[Locus]]] = defaultdict(lambda: [[]])
    filled: dict[frozenset[str], int] = defaultdict(int)
    for locus in loci:
        inputs = dataset.inputs(locus.span.sequence) & used
        if filled[inputs] > size:
            groups[inputs].append([])
            filled[inputs] = 0
        groups[inputs][-1].append(locus)
        filled[inputs] += _bases([locus]) + SPACER
    random, blocks, load = np.random.default_rng(0), [], np.zeros(FOLDS)
    for inputs, group in ((own, group) for own in groups for group in groups[own]):
        fold = int(load.argmin())
        load[fold] += 1 + sum(locus.genes for locus in group)
        spans = _joined(locus.span for locus in group)
        lengths = np.array([span.end - span.start for span in spans])
        drawn = random.integers(lengths.sum(), size=random.binomial(_CUTS, lengths.sum() / total))
        drawn = drawn[~np.isin(drawn, np.cumsum(lengths) - lengths)]
        cuts = drawn + SPACER * np.searchsorted(np.cumsum(lengths), drawn, "right")
        blocks.append(Block(dataset, informants, spans, inputs, fold, tuple(cuts.tolist())))
    return blocks


def _loci(span: Span, genes: Sequence[tuple[int, int]], flank: int) -> Iterator[Locus]:
    clusters: list[list[int]] = []
    for start, end in genes:
        if start < span.end and end > span.start:
            if clusters and start < clusters[-1][1]:
                clusters[-1][1:] = max(end, clusters[-1][1]), clusters[-1][2] + 1
            else:
                clusters.append([start, end, 1])
    bounds = [span.start, *((left[1] + right[0]) // 2 for left, right in pairwise(clusters)), span.end]
    for (start, end, count), (low, high) in zip(clusters, pairwise(bounds), strict=False):
        yield Locus(Span(span.sequence, max(low, start - flank), min(high, end + flank)), count)


def _sample(loci: list[Locus], most_genes: int, context: int = _RUN) -> list[Locus]:
    firsts = np.random.default_rng(0).permutation(np.arange(0, len(loci), context))
    order = np.array([index for first in firsts for index in range(first, min(first + context, len(loci)))], int)
    sizes = np.array([(_bases([loci[index]]), loci[index].genes) for index in order]).reshape(-1, 2)
    fitting = np.count_nonzero((np.cumsum(sizes, axis=0) <= (MOST_BASES, most_genes)).all(axis=1))
    chosen = [loci[index] for index in np.sort(order[: max(fitting, 1)])]
    if len(chosen) < len(loci):
        logger.info("training on a sample: %.1f of %.1f Mb", _bases(chosen) / 1e6, _bases(loci) / 1e6)
    return chosen


def _joined(spans: Iterable[Span]) -> tuple[Span, ...]:
    joined: list[Span] = []
    for span in spans:
        if joined and (joined[-1].sequence, joined[-1].end) == (span.sequence, span.start):
            joined[-1] = joined[-1]._replace(end=span.end)
        else:
            joined.append(span)
    return tuple(joined)


def _bases(loci: Iterable[Locus]) -> int:
    return sum(locus.span.end - locus.span.start for locus in loci)
