"""Scores that add up base by base, moved to the sites: an exon or an intron is a difference of two running sums."""

from collections.abc import Sequence

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.grammar.sites import EXON_ENDS, INTRON_ENDS, Sites

Lookup = tuple[np.ndarray, np.ndarray]
"""The `symbols` of an AtBases, and its `table`."""

# Bases that are scored in one call, and in one step of it. Either fits one of the processor's caches.
_STRETCH, _STEP = 1 << 15, 1 << 9


def add_running_sums(scores: np.ndarray, sites: Sites, lookups: Sequence[Lookup]) -> None:
    """Give each site the running sum of the state that ends there, less that of the state that begins."""
    tables = [np.ascontiguousarray(table, np.float32) for _, table in lookups]
    length, running, site = len(lookups[0][0]), np.zeros(4), 0
    for start in range(0, length, _STRETCH):
        totals = np.zeros(4 * min(_STRETCH, length - start), np.float32)
        for (symbols, _), table in zip(lookups, tables, strict=True):
            if symbols.ndim == 1:
                _add_rows(totals, symbols[start : start + _STRETCH], table.view(np.uint64).ravel())
            else:
                _add_cells(totals, symbols[start : start + _STRETCH], table.ravel())
        site = _sum_up(scores, sites.positions, sites.kinds, sites.phases, site, start, totals, running)


@kernel
def _add_rows(totals: np.ndarray, symbols: np.ndarray, halves: np.ndarray) -> None:
    """totals[base] += table[symbols[base]]. A row of four float32 is fetched as two uint64, in half the time."""
    fetched = np.empty(2 * _STEP, np.uint64)
    rows = fetched.view(np.float32)
    for start in range(0, len(symbols), _STEP):
        some, part = symbols[start : start + _STEP], totals[4 * start : 4 * (start + _STEP)]
        for at in range(len(some)):
            fetched[2 * at], fetched[2 * at + 1] = halves[2 * some[at]], halves[2 * some[at] + 1]
        for cell in range(len(part)):
            part[cell] += rows[cell]


@kernel
def _add_cells(totals: np.ndarray, symbols: np.ndarray, table: np.ndarray) -> None:
    """totals[base, place] += table[symbols[base, place], place], both flattened."""
    for at in range(len(symbols)):
        for place in range(4):
            totals[4 * at + place] += table[4 * symbols[at, place] + place]


@kernel
def _sum_up(
    scores: np.ndarray,
    positions: np.ndarray,
    kinds: np.ndarray,
    phases: np.ndarray,
    site: int,
    first: int,
    totals: np.ndarray,
    running: np.ndarray,
) -> int:
    """Carry the four `running` sums over the `totals` of the bases from `first`. Returns the next site to score.

    The sum for phase k is that of the reading frame in which k bases of a codon have just been passed. Summing a
    whole step before its sites are visited leaves no branch to mispredict.
    """
    phase0, phase1, phase2, intron = running
    sums = np.zeros(4 * (_STEP + 1))
    for start in range(0, len(totals) // 4, _STEP):
        part = totals[4 * start : 4 * (start + _STEP)]
        for at in range(0, len(part), 4):
            phase0, phase1, phase2 = phase2 + part[at + 2], phase0 + part[at], phase1 + part[at + 1]
            intron += part[at + 3]
            sums[at + 4], sums[at + 5], sums[at + 6], sums[at + 7] = phase0, phase1, phase2, intron
        while site < len(positions) and positions[site] <= first + start + _STEP:
            here, kind = np.uint32(4 * (positions[site] - first - start)), kinds[site]
            scores[site] += EXON_ENDS[kind] * sums[here + phases[site]] + INTRON_ENDS[kind] * sums[here + 3]
            site += 1
    running[:] = phase0, phase1, phase2, intron
    return site
