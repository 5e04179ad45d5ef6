"""Telomeres and satellites. Many have no stop in some frame, and would pass for enormous exons."""

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.genome.region import N

_WORD, _LONGEST_UNIT = 12, 500
_TABLE_BITS = 14  # ample for the words of one unit
# A base scores this if its word came within a unit before, and else -1. So units may differ by about a tenth.
_HIT = 3
_DROP = 300  # an array ends where its score has fallen so far
# Repeats within proteins are seldom longer, and seldom have so short a unit.
_LONGEST_CODING, _SHORT_UNIT, _LONGEST_SIMPLE = 8000, 8, 1500
# An array that runs off its sequence, or into a gap, may be of any length. So it need show only this much.
_LONGEST_OPEN, _NEAR_END = 600, 60


def without_satellites(bases: np.ndarray) -> np.ndarray:
    """The bases, with N for each tandem array that is too long to be part of a protein."""
    arrays = np.empty((len(bases) // (_LONGEST_OPEN // 2) + 1, 3), np.int64)
    found = arrays[: _find_arrays(bases, arrays)].tolist()
    blanked = bases.copy() if found else bases
    for start, end, unit in found:
        flanks = bases[max(start - _NEAR_END, 0) : start], bases[end : end + _NEAR_END]
        is_open = any(len(flank) < _NEAR_END or N in flank for flank in flanks)
        if end - start > (_LONGEST_OPEN if is_open else _LONGEST_SIMPLE if unit <= _SHORT_UNIT else _LONGEST_CODING):
            blanked[start + _WORD * (start > 0) : end - _WORD * (end < len(bases))] = N  # a splice site may adjoin it
    return blanked


@kernel
def _find_arrays(bases: np.ndarray, arrays: np.ndarray) -> int:
    """Fill rows of (start, end, mean unit) with the long maximal-scoring segments, and return their number."""
    words, places = np.zeros(1 << _TABLE_BITS, np.int32) - 1, np.zeros(1 << _TABLE_BITS, np.int32)
    count = word = known = score = best = start = first = end = hits = units = 0
    for at in range(len(bases)):
        known = known + 1 if bases[at] < N else 0
        word = (word << 2 | bases[at] & 3) & (1 << 2 * _WORD) - 1
        slot = np.uint64(word * 2654435761 >> 18 & (1 << _TABLE_BITS) - 1)
        unit = at - places[slot]
        hit = known >= _WORD and words[slot] == word and unit <= _LONGEST_UNIT
        words[slot], places[slot] = word, at
        if hit:
            if not score:
                first, start = at, max(at + 1 - _WORD - unit, at + 1 - known)
            score, hits, units = score + _HIT, hits + 1, units + unit
            if score > best:
                best, end = score, at + 1
        elif score:
            score -= 1
        if best and (not score or not known or best - score > _DROP or at == len(bases) - 1):
            if end - first > _LONGEST_OPEN // 2:
                arrays[count, 0], arrays[count, 1], arrays[count, 2] = start, end, units // hits
                count += 1
            score = best = hits = units = 0
    return count
