"""Blocks: the pieces of sequence that training works on. Each belongs to one fold."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from phylocrf.dataset import Dataset
from phylocrf.genome.intervals import merged
from phylocrf.genome.region import SPACER, Region, Span

FOLDS = 4
_BLOCK_BASES, _FEWEST_BLOCKS = 400_000, 16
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
        return replace(self.dataset.region(self.spans, self.informants), memo=self.dataset.genome.memo)

    def bases(self) -> np.ndarray:
        """Those of its region, for which no informant need be read."""
        return self.dataset.region(self.spans, ()).bases

    def origins(self) -> Iterator[tuple[Span, int]]:
        """Each span, with what to add to its sequence's coordinates to get the region's."""
        at = 0
        for span in self.spans:
            yield span, at - span.start
            at += span.end - span.start + SPACER


def make_blocks(
    dataset: Dataset, informants: tuple[str, ...], loci: Sequence[Locus], used: frozenset[str]
) -> list[Block]:
    """Loci share a block only if their sequences have the same of the `used` inputs."""
    total = count_bases(loci)
    size = min(_BLOCK_BASES, total // _FEWEST_BLOCKS)
    groups: dict[frozenset[str], list[list[Locus]]] = defaultdict(lambda: [[]])
    filled: dict[frozenset[str], int] = defaultdict(int)
    for locus in loci:
        inputs = dataset.inputs(locus.span.sequence) & used
        if filled[inputs] > size:
            groups[inputs].append([])
            filled[inputs] = 0
        groups[inputs][-1].append(locus)
        filled[inputs] += count_bases([locus]) + SPACER
    random, blocks, load = np.random.default_rng(0), [], np.zeros(FOLDS)
    for inputs, group in ((key, group) for key in groups for group in groups[key]):
        fold = int(load.argmin())
        load[fold] += 1 + sum(locus.genes for locus in group)
        spans = tuple(merged(locus.span for locus in group))
        lengths = np.array([span.end - span.start for span in spans])
        drawn = random.integers(lengths.sum(), size=random.binomial(_CUTS, lengths.sum() / total))
        drawn = drawn[~np.isin(drawn, np.cumsum(lengths) - lengths)]
        cuts = drawn + SPACER * np.searchsorted(np.cumsum(lengths), drawn, "right")
        blocks.append(Block(dataset, informants, spans, inputs, fold, tuple(cuts.tolist())))
    return blocks


def count_bases(loci: Iterable[Locus]) -> int:
    return sum(locus.span.end - locus.span.start for locus in loci)
