"""Finding the spliced gene that another is a copy of, by the words that they share across its exon junctions."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from phylocrf.genome.genes import Transcript
from phylocrf.genome.intervals import ranges
from phylocrf.genome.region import N
from phylocrf.genome.words import sampled_words
from phylocrf.prediction.window_calls import Call, coded

FEWEST_INTRONS = 2
"""That a copy must have lost. The members of a gene family often differ by one."""

_WORD, _ONE_IN = 14, 4  # a copy of 600 bases that is 90% identical shares about 30 of these
_FEWEST_STRONG = 4  # a word with fewer C and G is mostly the simple sequence of a genome that is rich in A and T
_MOST_PLACES = 16  # a word that stands at more places is simple sequence too, or the repeat of a large family
_BAND = 10  # diagonals this close are one alignment with a small gap, and an intron is longer
_FEWEST_HITS = 8  # fewer are chance, or an old copy
_BATCH = 500  # parents whose words are found at once, which bounds the memory for that
_LOW_BITS = 63 - 2 * _WORD  # of a key, below its word


class Parent(NamedTuple):
    transcript: Transcript
    coding: str

    @classmethod
    def of(cls, call: Call) -> "Parent":
        return cls(call.gene.transcripts[0], call.coding_sequences[0])


class Match(NamedTuple):
    parent: Parent
    in_parent: int
    in_copy: int
    """These two bases correspond."""


class Parents:
    """An index of the words of spliced genes, whose coding sequences are laid end to end."""

    def __init__(self, genes: Iterable[Parent]) -> None:
        self._parents = [parent for parent in genes if len(parent.transcript.exons) > FEWEST_INTRONS]
        self._starts = np.cumsum([0, *(len(parent.coding) for parent in self._parents)])
        self._exon_ends = np.cumsum([size for parent in self._parents for size in parent.transcript.exon_lengths])
        self._keys = np.concatenate([self._keys_from(first) for first in range(0, len(self._parents) + 1, _BATCH)])
        self._keys.sort()

    def _keys_from(self, first: int) -> np.ndarray:
        bases = coded("".join(parent.coding for parent in self._parents[first : first + _BATCH]))
        positions, words = sampled_words(bases, _WORD, _ONE_IN)
        return words << _LOW_BITS | self._starts[first] + positions

    def best_matches(self, copies: Sequence[np.ndarray]) -> dict[int, Match]:
        """By each copy's number, the band of diagonals with most words, of those that span enough junctions."""
        numbers, places, positions = self._hits(copies)
        diagonals = (numbers << _LOW_BITS + 1) + places - positions
        order = np.argsort(diagonals, kind="stable")
        numbers, places, positions = numbers[order], places[order], positions[order]
        bands = np.flatnonzero(np.diff(diagonals[order], prepend=-1 << _LOW_BITS) > _BAND)
        middles = places + _WORD // 2  # A word's last few bases may reach over a junction by chance.
        ends = np.minimum.reduceat(middles, bands), np.maximum.reduceat(middles, bands)
        first, last = np.searchsorted(self._exon_ends, ends, "right")
        sizes = np.diff(bands, append=len(places))
        good = np.flatnonzero((last - first >= FEWEST_INTRONS) & (sizes >= _FEWEST_HITS))
        matches = {}
        for hit in (bands + sizes // 2)[good[np.argsort(sizes[good], kind="stable")]]:
            parent = np.searchsorted(self._starts, places[hit], "right") - 1
            in_parent = int(places[hit] - self._starts[parent])
            matches[int(numbers[hit])] = Match(self._parents[parent], in_parent, int(positions[hit]))
        return matches

    def _hits(self, copies: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of each shared word that its copy has once: the copy's number, the word's place here, and its place there."""
        gap, starts = np.array([N], np.uint8), np.cumsum([0, *(len(copy) + 1 for copy in copies)])
        joined = np.concatenate([*(part for copy in copies for part in (copy, gap)), gap])
        positions, words = sampled_words(joined, _WORD, _ONE_IN)
        is_plain = np.bitwise_count((words ^ words >> 1) & int("01" * _WORD, 2)) >= _FEWEST_STRONG
        words, positions = np.divmod(np.sort((words << _LOW_BITS | positions)[is_plain]), 1 << _LOW_BITS)
        numbers = np.repeat(np.arange(len(copies)), np.diff(starts))[positions]
        is_new = np.diff(words << _LOW_BITS | numbers, prepend=-1, append=-1) != 0
        first, last = np.searchsorted(self._keys, [words << _LOW_BITS, (words + 1 << _LOW_BITS) - 1])
        counts = (last - first) * ((last - first <= _MOST_PLACES) & is_new[1:] & is_new[:-1])
        places = self._keys[ranges(first, counts)] & (1 << _LOW_BITS) - 1
        return np.repeat(numbers, counts), places, np.repeat(positions - starts[numbers], counts)
