"""Tell genes whose sequence recurs all over the genome, as that of transposons does, whether masked or not."""

from collections.abc import Iterable, Sequence

import numpy as np

from phylocrf.genome.genes import Gene
from phylocrf.genome.genetic_code import NO_CODON
from phylocrf.grammar.strand import Strand

_CODONS = 6  # words of 18 bases do not recur by chance
_SAMPLED = np.isin(np.arange(NO_CODON + 1), np.arange(1, NO_CODON, 7))  # only words that begin with these are counted
# A gene is high-copy if this share of its words stand at so many places. Gene families have mostly diverged more.
_SHARE, _COPIES = 0.25, 3


class Copies:
    """Where the recurring words are, on the plus strand of each block."""

    def __init__(self, blocks: Iterable[Sequence[Strand]]) -> None:
        words = [[_words(strand) for strand in strands] for strands in blocks]
        distinct, counts = np.unique(np.concatenate([own for both in words for _, own in both]), return_counts=True)
        common = np.append(distinct[counts >= _COPIES], np.iinfo(np.int64).max)
        self._positions = [positions for (positions, _), _ in words]
        self._recurring = [
            np.append(0, np.cumsum(common[np.searchsorted(common, own)] == own)) for (_, own), _ in words
        ]

    def is_high(self, block: int, gene: Gene) -> bool:
        bounds = np.searchsorted(self._positions[block], gene.transcripts[0].exons)
        return bool(np.diff(self._recurring[block][bounds]).sum() > _SHARE * np.diff(bounds).sum())


def _words(strand: Strand) -> tuple[np.ndarray, np.ndarray]:
    """The positions and the numbers of the sampled words."""
    positions = np.flatnonzero(_SAMPLED[strand.codons[: -3 * _CODONS]])
    codons = strand.codons[positions[:, None] + 3 * np.arange(_CODONS)]
    known = (codons < NO_CODON).all(axis=1)
    return positions[known], codons[known] @ NO_CODON ** np.arange(_CODONS)
