"""Sharing an annotated genome out into folds for cross-validation."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from phylocrf.errors import InputError
from phylocrf.genome.genes import Gene
from phylocrf.genome.region import Span

# Each fold gets several blocks, so that it has a share of every kind of neighbourhood.
_BLOCKS_PER_FOLD = 4


def make_folds(lengths: Mapping[str, int], genes: Sequence[Gene], count: int) -> list[list[Span]]:
    """Every base is in one fold.

    Blocks are cut between genes. Each goes to the fold with the fewest genes so far or, if it has none, bases.
    """
    folds: list[list[Span]] = [[] for _ in range(count)]
    genes_in, bases_in = [0] * count, [0] * count
    for block, size in _blocks(lengths, genes, max(1, len(genes) // (count * _BLOCKS_PER_FOLD))):
        fold = min(range(count), key=lambda fold: (genes_in[fold] if size else 0, bases_in[fold]))
        folds[fold].append(block)
        genes_in[fold] += size
        bases_in[fold] += block.end - block.start
    if not min(genes_in):
        raise InputError(f"{len(genes)} genes are too few for {count} folds")
    return folds


def _blocks(lengths: Mapping[str, int], genes: Sequence[Gene], size: int) -> Iterator[tuple[Span, int]]:
    """Spans of about `size` genes, each with its number of genes."""
    on_sequence = defaultdict(list)
    for gene in sorted(genes, key=lambda gene: gene.start):
        on_sequence[gene.sequence].append(gene)
    for sequence, length in lengths.items():
        cuts, reach = [(0, 0)], 0
        for passed, gene in enumerate(on_sequence[sequence]):
            if passed - cuts[-1][1] >= size and reach <= gene.start < length:
                cuts.append(((reach + gene.start) // 2, passed))
            reach = max(reach, gene.end)
        for (start, first), (end, last) in pairwise([*cuts, (length, len(on_sequence[sequence]))]):
            if start < end:
                yield Span(sequence, start, end), last - first


def centred_in(genes: Iterable[Gene], spans: Iterable[Span]) -> list[Gene]:
    """A gene belongs to the fold that holds its middle, even where it reaches into another."""
    on_sequence = defaultdict(list)
    for span in spans:
        on_sequence[span.sequence].append(range(span.start, span.end))
    return [gene for gene in genes if any((gene.start + gene.end) // 2 in held for held in on_sequence[gene.sequence])]
