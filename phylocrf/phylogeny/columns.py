"""The distinct columns of an alignment, so that each is scored once."""

from typing import NamedTuple

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.genome.region import BASE_BITS, N, complement

MISSING = N
"""An unknown base, a gap and an absent species are all the same to a substitution model."""

# Base-5 digits that fit in an int64 beside a column's int32 number from the species before.
_SPECIES_PER_KEY = 13


class Columns(NamedTuple):
    patterns: np.ndarray
    """uint8 (distinct, 1 + informants), the target first: A, C, G, T or MISSING."""
    index: np.ndarray  # type: ignore[assignment]
    """int32 (length,): the pattern at each position."""

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.index, minlength=len(self.patterns))

    def mirrored(self) -> "Columns":
        """Those of the other strand."""
        return Columns(complement(self.patterns), self.index[::-1].copy())


def distinct_columns(bases: np.ndarray, informants: np.ndarray) -> Columns:
    """From a Region's `bases` (length,) and `informants` (informants, length). Patterns come in order of appearance."""
    keys = bases
    for first in range(0, max(len(informants), 1), _SPECIES_PER_KEY):
        wide = keys.astype(np.int64)
        _append_digits(wide, np.require(informants[first : first + _SPECIES_PER_KEY], requirements=["C", "W"]))
        keys, firsts = number_keys(wide)
    patterns = np.column_stack([bases[firsts], informants.take(firsts, axis=1).T])
    return Columns(np.minimum(patterns & BASE_BITS, MISSING, order="C"), keys)


@kernel
def _append_digits(keys: np.ndarray, rows: np.ndarray) -> None:
    """key = 5 * key + base, for each row in turn; a stretch at a time, so that the keys stay in the cache."""
    for start in range(0, len(keys), 2048):
        stretch = keys[start : start + 2048]
        for species in range(len(rows)):
            row = rows[species, start : start + 2048]
            for at in range(len(stretch)):
                stretch[at] = 5 * stretch[at] + min(row[at] & BASE_BITS, MISSING)


@kernel
def number_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number distinct int64 keys in order of appearance. Returns each key's number and each number's first place."""
    bits = 4
    while 1 << bits < 1.5 * len(keys):
        bits += 1
    table = np.zeros(1 << bits, np.uint32)  # open addressing; a slot holds a number plus one
    numbers, firsts, seen = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32), np.empty_like(keys)
    count = 0
    for at in range(len(keys)):
        key = keys[at]
        slot = np.uint64(key * 0x1E3779B97F4A7C15) >> np.uint64(64 - bits)
        while table[slot] and seen[table[slot] - np.uint64(1)] != key:
            slot = (slot + np.uint64(1)) & np.uint64(len(table) - 1)
        if not table[slot]:
            seen[count], firsts[count] = key, at
            count += 1
            table[slot] = count
        numbers[at] = table[slot] - 1
    return numbers, firsts[:count]
