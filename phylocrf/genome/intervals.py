"""Merging intervals, and turning intervals with values into one value for each base and back."""

import hashlib
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.genome.region import RECORD, Region, Span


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


class Cover:
    """Some of a genome's bases, given as spans that may overlap."""

    def __init__(self, spans: Iterable[Span]) -> None:
        ends: dict[str, array[int]] = defaultdict(lambda: array("q"))  # A mammal has millions of repeats.
        for sequence, start, end in spans:
            ends[sequence].extend((start, end))
        self.intervals = {name: _union(np.reshape(ends[name], (-1, 2))) for name in sorted(ends)}

    def within(self, span: Span) -> np.ndarray:
        """Whether each base of the span is covered."""
        intervals = self.intervals.get(span.sequence, np.empty((0, 2), np.int64))
        first, last = bisect_right(intervals[:, 1], span.start), bisect_left(intervals[:, 0], span.end)
        covered = np.zeros(span.end - span.start, bool)
        for start, end in (intervals[first:last] - span.start).tolist():
            covered[max(start, 0) : end] = True
        return covered

    def of(self, region: Region) -> np.ndarray:
        """Whether each base of the region is covered."""
        covered = np.zeros(len(region), bool)
        for span, (start, end) in zip(region.spans, region.pieces.tolist(), strict=True):
            covered[start:end] = self.within(span)
        return covered

    def digest(self) -> str:
        return hashlib.sha256(repr([(name, at.tobytes()) for name, at in self.intervals.items()]).encode()).hexdigest()


def ranges(firsts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """So many consecutive numbers from each first one, all in one array."""
    return np.repeat(firsts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())


def _union(intervals: np.ndarray) -> np.ndarray:
    """(intervals, 2): in order, and none touches another."""
    starts, ends = np.sort(intervals, axis=0).T
    opens = np.append(True, starts[1:] > ends[:-1])
    return np.column_stack([starts[opens], ends[np.roll(opens, -1)]])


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


def sum_at(starts: np.ndarray, ends: np.ndarray, values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The total value of the intervals that hold each position."""
    edges, steps = np.concatenate([starts, ends]), np.concatenate([values, -values])
    order = np.argsort(edges, kind="stable")
    return np.append(0, np.cumsum(steps[order], dtype=float))[np.searchsorted(edges[order], positions, "right")]


def are_held(starts: np.ndarray, ends: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Whether any of the intervals holds each position."""
    return sum_at(starts, ends, np.ones(len(starts)), positions) > 0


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
