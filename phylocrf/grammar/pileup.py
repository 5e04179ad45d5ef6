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
    _count(bases, informants, (shares * VOTES).astype(np.uint16), counts)
    return Pileup(*counts)


@kernel
def _count(bases: np.ndarray, informants: np.ndarray, votes: np.ndarray, counts: np.ndarray) -> None:
    aligned, different, deleted, shifting, keeping = counts[0], counts[1], counts[2], counts[3], counts[4]
    for species in range(len(informants)):
        row, vote = informants[species], votes[species]
        for i in range(len(row)):
            base = row[i] & BASE_BITS
            aligned[i] += vote * (base != ABSENT)
            different[i] += vote * ((base < N) & (base != bases[i]))
            deleted[i] += vote * (base == GAP)
        run = shift = 0
        shifted_at = -_RESTORED_WITHIN
        for i in range(len(row)):
            if row[i] <= N or row[i] & BASE_BITS == ABSENT:
                continue
            run += row[i] & BASE_BITS == GAP
            if row[i] == GAP and i + 1 < len(row) and row[i + 1] & BASE_BITS == GAP:
                continue
            at, change = i - max(run - 1, 0), ((row[i] >> INSERTION_SHIFT) + 2 * run) % 3
            if change and at - shifted_at < _RESTORED_WITHIN and shift + change == 3:
                shifting[shifted_at] -= vote
                keeping[at] += vote
                shift = 0
            elif change:
                shifting[at] += vote
                shifted_at, shift = at, change
            else:
                keeping[at] += vote
            run = 0
