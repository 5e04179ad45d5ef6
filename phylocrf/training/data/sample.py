"""Choose the sequence to train on: around the known genes, and elsewhere if those are few."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, pairwise

import numpy as np

from phylocrf.dataset import Dataset
from phylocrf.genome.genes import Gene
from phylocrf.genome.region import Span
from phylocrf.training.context import TrainingContext
from phylocrf.training.data.blocks import Block, Locus, count_bases, make_blocks
from phylocrf.training.data.copies import are_first_copies

log = logging.getLogger(__name__)

MOST_BASES, MOST_GENES = 30_000_000, 6000
"""Training samples down to these, which bounds its time and memory. Accuracy gains little beyond them."""

_PLENTY = 1500  # with so many known genes, the sensors gain nothing from predicted ones
_FLANKS = (200_000, 50_000, 10_000)  # kept on either side of a gene: the widest that fits in MOST_BASES
_PIECE = 50_000  # longer than a transposon, so that only a duplicated stretch of a chromosome is a copy of another
_RUN = 10  # neighbouring loci are sampled together, so that the model sees genes side by side


def training_blocks(
    dataset: Dataset, context: TrainingContext, genes: Sequence[Gene] | None, spans: Sequence[Span]
) -> tuple[list[Block], list[Block]]:
    """The blocks around known genes, and those of the sequences that have none."""
    around = loci_around(genes or (), spans, context.settings.max_genes)
    annotated = {gene.sequence for gene in genes or ()}
    wanted = not around or (not context.settings.max_genes and sum(locus.genes for locus in around) < _PLENTY)
    elsewhere = pieces(span for span in spans if wanted and span.sequence not in annotated)
    elsewhere = _sample(elsewhere, MOST_BASES - count_bases(around))
    first = are_first_copies(dataset, [locus.span for locus in (*around, *elsewhere)], context.threads)
    if copied := count_bases(compress((*around, *elsewhere), ~first)):
        log.info("%s bases are copies of other sequence, and are left out of training", f"{copied:,}")
    return (
        make_blocks(dataset, context.informants, list(compress(around, first)), context.inputs),
        make_blocks(dataset, context.informants, list(compress(elsewhere, first[len(around) :])), context.inputs),
    )


def loci_around(genes: Iterable[Gene], spans: Sequence[Span], most_genes: int | None) -> list[Locus]:
    """The stretch around each cluster of overlapping genes. A span without any may be unannotated, and is left out."""
    by_sequence = defaultdict(list)
    for gene in sorted(genes, key=lambda gene: gene.start):
        by_sequence[gene.sequence].append((gene.start, gene.end))
    for flank in _FLANKS:
        loci = [locus for span in spans for locus in _loci(span, by_sequence.get(span.sequence, []), flank)]
        if count_bases(loci) <= MOST_BASES:
            break
    return _sample(loci, MOST_BASES, most_genes or MOST_GENES)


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


def pieces(spans: Iterable[Span], size: int = _PIECE) -> list[Locus]:
    return [
        Locus(Span(span.sequence, int(start), int(end)), 0)
        for span in spans
        for start, end in pairwise(np.linspace(span.start, span.end, -((span.start - span.end) // size) + 1))
    ]


def _sample(loci: list[Locus], most_bases: int, most_genes: int = MOST_GENES) -> list[Locus]:
    firsts = np.random.default_rng(0).permutation(np.arange(0, len(loci), _RUN))
    order = np.array([index for first in firsts for index in range(first, min(first + _RUN, len(loci)))], int)
    sizes = np.array([(count_bases([loci[index]]), loci[index].genes) for index in order]).reshape(-1, 2)
    fitting = np.count_nonzero((np.cumsum(sizes, axis=0) <= (most_bases, most_genes)).all(axis=1))
    chosen = [loci[index] for index in np.sort(order[: max(fitting, 1)])]
    if len(chosen) < len(loci):
        log.info("training on a sample: %.1f of %.1f Mb", count_bases(chosen) / 1e6, count_bases(loci) / 1e6)
    return chosen
