"""Sequence that recurs: whole stretches in a polyploid or in both haplotypes, and transposons within one."""

from collections.abc import Iterable, Sequence

import numpy as np

from phylocrf.dataset import Dataset
from phylocrf.genome.genes import Gene
from phylocrf.genome.region import Span
from phylocrf.genome.words import sampled_words
from phylocrf.parallel import in_order

# Copies that differ by 6% still share a third of their words, and these may fall in two neighbouring spans.
_DUPLICATE = 0.12
_FEWEST_SHARED = 30
# A gene is high-copy if this share of its words stand at so many places. Gene families have mostly diverged more.
_SHARE, _COPIES = 0.25, 3


def are_first_copies(dataset: Dataset, spans: Sequence[Span], threads: int = 1) -> np.ndarray:
    """Whether each span is new, and no copy of any one earlier span.

    Training keeps only these. Copies would leak between the folds, and make every gene look like a transposon.
    """

    def distinct_words(span: Span) -> np.ndarray:
        ordered = np.sort(sampled_words(dataset.bases(span))[1])  # far quicker than np.unique, which hashes
        return ordered[np.diff(ordered, prepend=-1) > 0]

    words = list(in_order(distinct_words, spans, threads))
    sizes = np.array([len(some) for some in words], int)
    holders = np.repeat(np.arange(len(spans)), sizes)
    _, firsts, inverse = np.unique(np.concatenate([np.empty(0, int), *words]), return_index=True, return_inverse=True)
    sources = holders[firsts][inverse]
    pairs, shared = np.unique((holders * len(spans) + sources)[sources < holders], return_counts=True)
    most = np.zeros(len(spans), int)
    np.maximum.at(most, pairs // max(len(spans), 1), shared)
    return most < np.maximum(_DUPLICATE * sizes, _FEWEST_SHARED)


class Repeats:
    """Where the recurring words are in each block, whether they are masked or not."""

    def __init__(self, blocks: Iterable[np.ndarray], threads: int) -> None:
        self._positions, words = zip(*in_order(sampled_words, blocks, threads), strict=True)
        distinct, counts = np.unique(np.concatenate(words), return_counts=True)
        common = np.append(distinct[counts >= _COPIES], np.iinfo(np.int64).max)

        def running_count(some: np.ndarray) -> np.ndarray:
            return np.append(0, np.cumsum(common[np.searchsorted(common, some)] == some))

        self._recurring = list(in_order(running_count, words, threads))

    def is_high_copy(self, block: int, gene: Gene) -> bool:
        bounds = np.searchsorted(self._positions[block], gene.transcripts[0].exons)
        words, recurring = ((counts[:, 1] - counts[:, 0]).sum() for counts in (bounds, self._recurring[block][bounds]))
        return bool(recurring > _SHARE * words)
