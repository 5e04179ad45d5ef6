"""Merging intervals, and turning intervals with values into one value for each base and back."""

from collections.abc import Iterable, Iterator

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.genome.region import RECORD, Span


def merged(spans: Iterable[Span]) -> Iterator[Span]:
    """Spans that overlap or touch become one. Those of a sequence must come together, in order of start."""
    held = None
    for span in spans:
        if held and held.sequence == span.sequence and held.start <= span.start <= held.end:
            span = held._replace(end=max(held.end, span.end))
        elif held:
            yield held
        held = span
    if held:
        yield held


def paint_sum(length: int, starts: np.ndarray, ends: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
    """The total value, or else the number, of the intervals that cover each base."""
    return np.cumsum(np.bincount(starts, values, length + 1) - np.bincount(ends, values, length + 1))[:length]


def paint_max(length: int, starts: np.ndarray, ends: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The greatest value of the intervals that cover each base, or 0."""
    painted = np.zeros(length, np.float32)
    _paint_max(painted, np.clip(starts, 0, length), np.clip(ends, 0, length), values.astype(np.float32))
    return painted


@kernel
def _paint_max(painted: np.ndarray, starts: np.ndarray, ends: np.ndarray, values: np.ndarray) -> None:
    for interval in range(len(starts)):
        covered, value = painted[starts[interval] : ends[interval]], values[interval]
        for i in range(len(covered)):
            covered[i] = value if value > covered[i] else covered[i]


def look_up(keys: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The total value of each wanted key, which is 0 if it is not among `keys`."""
    order = np.argsort(keys, kind="stable")
    sums = np.append(0, np.cumsum(values[order], dtype=float))
    return sums[np.searchsorted(keys[order], wanted, "right")] - sums[np.searchsorted(keys[order], wanted, "left")]


def interval_keys(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    return starts.astype(np.int64) << 32 | ends


def runs(values: np.ndarray, start: int, hint: int, strand: int) -> np.ndarray:
    """A record for each run of equal values other than NaN. The first value is that of base `start`."""
    changes = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=changes[1:-1])
    edges = np.flatnonzero(changes)
    known = np.flatnonzero(~np.isnan(values[edges[:-1]]))
    records = np.empty(len(known), RECORD)
    records["start"], records["end"] = edges[known] + start, edges[known + 1] + start
    records["hint"], records["strand"], records["value"] = hint, strand, values[edges[known]]
    return records
