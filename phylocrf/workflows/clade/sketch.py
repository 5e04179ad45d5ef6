"""Distances between genomes that are not yet aligned, from the words that they share (as in Mash)."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from phylocrf.dataset.genome import Genome, unpack_bases
from phylocrf.genome.words import sampled_words

_WORD = 21  # next to none is shared by chance, even between genomes of gigabases
_SIZE = 50_000  # words in a sketch: genomes that differ at a quarter of their bases still share a hundred


def sketch(genome: Genome) -> np.ndarray:
    """uint64: the lowest hashes of the genome's words, on either strand, in order."""
    lowest = np.empty(0, np.uint64)
    for chunk in genome.store.chunks(0, genome.size):
        hashes = _hashes(unpack_bases(chunk))
        lowest = np.union1d(lowest, hashes[hashes < lowest[-1]] if len(lowest) == _SIZE else hashes)[:_SIZE]
    return lowest


def distances(sketches: Sequence[np.ndarray]) -> np.ndarray:
    """(genomes, genomes): about the substitutions per site. The smaller genome of two may be part of the other."""
    result = np.zeros((len(sketches), len(sketches)))
    for one, other in combinations(range(len(sketches)), 2):
        pair = sketches[one], sketches[other]
        limit = min(hashes.max(initial=0) for hashes in pair)
        fewer = min(int(np.searchsorted(hashes, limit, "right")) for hashes in pair)
        shared = int(np.sum(np.diff(np.sort(np.concatenate(pair), kind="stable")) == 0))
        result[one, other] = result[other, one] = np.log(max(fewer, 1) / max(shared, 0.5)) / _WORD
    return result


def _hashes(bases: np.ndarray) -> np.ndarray:
    """The number of each word, mixed as by SplitMix64."""
    _, words = sampled_words(bases, _WORD, one_in=1)
    mixed = (words.astype(np.uint64) + np.uint64(1)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return mixed ^ mixed >> np.uint64(31)
