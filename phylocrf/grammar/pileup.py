"""What the informants show at each base of the target, pooled so that it means the same on any tree."""

from typing import NamedTuple

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.genome.region import ABSENT, BASE_BITS, GAP, INSERTION_SHIFT, N

VOTES = 4096
"""The informants' votes add up to at most this."""

# Two frameshifts this close that cancel are an aligner's choice, or harmless to the protein.
_RESTORED_WITHIN = 24


class Pileup(NamedTuple):
    """uint16 (bases,) each: the votes of the informants that..."""

    aligned: np.ndarray
    """have a base or a gap here,"""
    different: np.ndarray
    """have another base,"""
    deleted: np.ndarray
    """have a gap,"""
    shifting: np.ndarray
    """begin an insertion or deletion that shifts the reading frame,"""
    keeping: np.ndarray
    """or begin one that keeps it."""


def pile_up(bases: np.ndarray, informants: np.ndarray, shares: np.ndarray) -> Pileup:
    counts = np.zeros((len(Pileup._fields), len(bases)), np.uint16)
    pile, ends = Pileup(*counts), np.empty(len(bases), bool)
    for row, vote in zip(informants, (shares * VOTES).astype(np.uint16), strict=True):
        _count_bases(bases, row, vote, pile.aligned, pile.different, pile.deleted, ends)
        _count_indels(row, np.flatnonzero(ends), vote, pile.shifting, pile.keeping)
    return pile


@kernel
def _count_bases(
    bases: np.ndarray,
    row: np.ndarray,
    vote: int,
    aligned: np.ndarray,
    different: np.ndarray,
    deleted: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Add one informant's vote, and mark in `ends` the last base of each deletion and the base before an insertion."""
    for i in range(len(row)):
        base = row[i] & BASE_BITS
        aligned[i] += vote * (base != ABSENT)
        different[i] += vote * ((base < N) & (base != bases[i]))
        deleted[i] += vote * (base == GAP)
    for i in range(len(row)):
        ends[i] = (row[i] > N) & (row[i] & BASE_BITS != ABSENT)
    for i in range(len(row) - 1):
        ends[i] &= (row[i] != GAP) | (row[i + 1] & BASE_BITS != GAP)


@kernel
def _count_indels(row: np.ndarray, ends: np.ndarray, vote: int, shifting: np.ndarray, keeping: np.ndarray) -> None:
    shift, shifted_at = 0, -_RESTORED_WITHIN
    for end in ends:
        at, deleted = end, int(row[end] & BASE_BITS == GAP)
        while deleted and at > 0 and row[at - 1] == GAP:
            at, deleted = at - 1, deleted + 1
        change = ((row[end] >> INSERTION_SHIFT) + 2 * deleted) % 3
        if change and at - shifted_at < _RESTORED_WITHIN and shift + change == 3:
            shifting[shifted_at] -= vote
            keeping[at] += vote
            shift = 0
        elif change:
            shifting[at] += vote
            shifted_at, shift = at, change
        else:
            keeping[at] += vote
