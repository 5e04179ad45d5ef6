"""Sums and maxima over all labellings of a chain: the recursions that every chain model shares.

A state is the last few labels, read as the digits of a number, so label k takes state s to (s * labels + k) % states.
In a chain of the first order, a state is just a label.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phylocrf.compiled import kernel

# Forward sums are rescaled only when they leave this range, which keeps a division and a log off most positions.
_SMALL, _LARGE = 1e-30, 1e30
# A state with less than this is dropped, before its backward sum can overflow.
_NOTHING = 1e-280

Pair = tuple[int, ...]
"""Empty unless the chain has two states. A tuple's length is part of its type, so that common case is compiled apart,
with its loops unrolled."""


class Counts(NamedTuple):
    """A score, and how often each part of a Trellis is used in it: which is also its gradient."""

    score: float
    start: np.ndarray
    transitions: np.ndarray
    emissions: np.ndarray


@dataclass(frozen=True)
class Trellis:
    """Log-potentials for sequences laid end to end. -inf forbids."""

    start: np.ndarray
    """(states,)"""
    transitions: np.ndarray
    """(states, labels)"""
    emissions: np.ndarray
    """(rows, labels)"""
    offsets: np.ndarray
    """int64 (sequences + 1,): where each sequence starts. None may be empty."""
    rows: np.ndarray | None = None
    """int32 (positions,): each position's row of `emissions`. By default, each has its own."""

    def log_z(self) -> float:
        """The log of the sum of exp(score) over all labellings."""
        return self._sums(backward=False).score

    def expected(self) -> Counts:
        """log Z, and the counts averaged over all labellings in proportion to exp(score)."""
        return self._sums(backward=True)

    def marginals(self) -> np.ndarray:
        """(positions, labels): the probability of each label."""
        return self._sums(backward=True, by_position=True).emissions

    def best_states(self) -> np.ndarray:
        """(positions,): the highest-scoring path. A state modulo the number of labels is its label."""
        states = np.empty(self.offsets[-1], np.int64)
        best = np.empty((self._longest, len(self.start)))
        transitions, emissions = np.ascontiguousarray(self.transitions), np.ascontiguousarray(self.emissions)
        _require_possible(
            _viterbi(self._pair, self.start, transitions, emissions, self._rows, self.offsets, best, states)
        )
        return states

    def best(self) -> Counts:
        return self.counts_of(self.best_states())

    def counts_of(self, states: np.ndarray) -> Counts:
        width = self.transitions.shape[1]
        labels = states % width
        steps = np.delete(states[:-1] * width + labels[1:], self.offsets[1:-1] - 1)
        parts = (self.start, self.transitions, self.emissions)
        used = (states[self.offsets[:-1]], steps, self._rows * np.int64(width) + labels)
        score, counts = 0.0, []
        for part, cells in zip(parts, used, strict=True):
            score += part.ravel()[cells].sum()
            counts.append(np.bincount(cells, np.ones(len(cells)), part.size).reshape(part.shape))
        return Counts(float(score), *counts)

    @property
    def _rows(self) -> np.ndarray:
        return np.arange(len(self.emissions), dtype=np.int32) if self.rows is None else self.rows

    @property
    def _pair(self) -> Pair:
        return (0, 1) if len(self.start) == 2 == self.transitions.shape[1] else ()

    @property
    def _longest(self) -> int:
        return int(np.diff(self.offsets).max(initial=0))

    def _sums(self, backward: bool, by_position: bool = False) -> Counts:
        rows, sequences = self._rows, len(self.offsets) - 1
        shifted, peaks = _below_peaks(np.ascontiguousarray(self.emissions))
        emissions = np.exp(shifted, out=shifted)
        start, transitions = (np.exp(part - part.max(), order="C") for part in (self.start, self.transitions))
        tallied = (len(rows) if by_position else len(emissions), emissions.shape[1])
        counts = [np.zeros(shape) for shape in (start.shape, transitions.shape, tallied)]
        tallies = np.arange(len(rows), dtype=np.int32) if by_position else rows
        alpha = np.empty((self._longest, len(start)))
        log_z = _sweep(
            self._pair, start, transitions, emissions, rows, self.offsets, peaks, alpha, backward, tallies, *counts
        )
        log_z += sequences * self.start.max() + (len(rows) - sequences) * self.transitions.max()
        if backward:
            _require_possible(log_z)
        return Counts(log_z, counts[0], counts[1] * transitions, counts[2])


def _require_possible(score: float) -> None:
    if not score > -np.inf:
        raise ValueError("the model gives a sequence no chance under any labelling")


@kernel
def _below_peaks(emissions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row less its largest entry, and those entries."""
    shifted, peaks = np.empty_like(emissions), np.empty(len(emissions))
    for row in range(len(emissions)):
        peak = -1e300
        for label in range(emissions.shape[1]):
            peak = max(peak, emissions[row, label])
        for label in range(emissions.shape[1]):
            shifted[row, label] = emissions[row, label] - peak
        peaks[row] = peak
    return shifted, peaks


@kernel
def _sweep(
    pair: Pair,
    start: np.ndarray,
    transitions: np.ndarray,
    emissions: np.ndarray,
    rows: np.ndarray,
    offsets: np.ndarray,
    peaks: np.ndarray,
    alpha: np.ndarray,
    backward: bool,
    tallies: np.ndarray,
    start_counts: np.ndarray,
    transition_counts: np.ndarray,
    emission_counts: np.ndarray,
) -> float:
    """Forward, and backward if asked, over each sequence. The potentials here are not logs. Returns log Z."""
    log_z, scales = 0.0, np.empty(len(alpha))
    for sequence in range(len(offsets) - 1):
        own = rows[offsets[sequence] : offsets[sequence + 1]]
        log_z += _forward(pair, start, transitions, emissions, own, alpha, scales)
        for row in own:
            log_z += peaks[row]
        if backward and log_z > -np.inf:
            counts = tallies[offsets[sequence] :], start_counts, transition_counts, emission_counts
            _backward(pair, transitions, emissions, own, alpha, scales, *counts)
    return log_z


@kernel
def _forward(
    pair: Pair,
    start: np.ndarray,
    transitions: np.ndarray,
    emissions: np.ndarray,
    rows: np.ndarray,
    alpha: np.ndarray,
    scales: np.ndarray,
) -> float:
    """alpha[t, s'] = scales[t] * emission[t, k] * sum over steps (s, k, s') of alpha[t - 1, s] * transition[s, k]."""
    states, labels = (2, 2) if len(pair) else transitions.shape
    log_z, histories = 0.0, states // labels
    for at in range(len(rows)):
        row, total = rows[at], 0.0
        for history in range(histories):
            first = np.uint64(history * labels)
            for label in range(labels):
                state = first + np.uint64(label)
                alpha[at, state] = 0.0 if at else start[state]
            for oldest in range(labels if at else 0):
                source = oldest * histories + history
                weight = alpha[at - 1, source]
                if weight > _NOTHING:
                    for label in range(labels):
                        alpha[at, first + np.uint64(label)] += weight * transitions[source, label]
            for label in range(labels):
                alpha[at, first + np.uint64(label)] *= emissions[row, label]
                total += alpha[at, first + np.uint64(label)]
        scales[at] = 1.0
        if not _SMALL < total < _LARGE or at == len(rows) - 1:
            if total < _NOTHING:
                return -np.inf
            log_z += np.log(total)
            scales[at] = scale = 1 / total
            for each in range(states):
                alpha[at, each] *= scale
    return log_z


@kernel
def _backward(
    pair: Pair,
    transitions: np.ndarray,
    emissions: np.ndarray,
    rows: np.ndarray,
    alpha: np.ndarray,
    scales: np.ndarray,
    tallies: np.ndarray,
    start_counts: np.ndarray,
    transition_counts: np.ndarray,
    emission_counts: np.ndarray,
) -> None:
    """beta[t - 1, s] = sum over k of transition[s, k] * scales[t] * emission[t, k] * beta[t, s'].

    Adds to the counts: position t to row tallies[t] of the emissions'. Those of the transitions are still to be
    multiplied by the transitions.
    """
    states, labels = (2, 2) if len(pair) else transitions.shape
    histories = states // labels
    beta, ahead = np.ones(states), np.empty((histories, labels))
    for at in range(len(rows) - 1, -1, -1):
        row, tally, scale = rows[at], tallies[at], scales[at]
        for history in range(histories):
            for label in range(labels):
                state = np.uint64(history * labels + label)
                emission_counts[tally, label] += alpha[at, state] * beta[state]
                ahead[history, label] = scale * emissions[row, label] * beta[state]
        if at == 0:
            break
        history = 0
        for source in range(states):
            weight, total = alpha[at - 1, source], 0.0
            if weight > _NOTHING:
                for label in range(labels):
                    total += transitions[source, label] * ahead[history, label]
                    transition_counts[source, label] += weight * ahead[history, label]
            beta[source] = total
            history = history + 1 if history + 1 < histories else 0
    for first in range(states):
        start_counts[first] += alpha[0, first] * beta[first]


@kernel
def _viterbi(
    pair: Pair,
    start: np.ndarray,
    transitions: np.ndarray,
    emissions: np.ndarray,
    rows: np.ndarray,
    offsets: np.ndarray,
    best: np.ndarray,
    path: np.ndarray,
) -> float:
    """`_forward` with a maximum for the sum, on logs. The way back is found again, not stored. Returns the score."""
    states, labels = (2, 2) if len(pair) else transitions.shape
    score, histories = 0.0, states // labels
    for sequence in range(len(offsets) - 1):
        offset, length = offsets[sequence], offsets[sequence + 1] - offsets[sequence]
        for at in range(length):
            row = rows[offset + at]
            for history in range(histories):
                first = np.uint64(history * labels)
                for label in range(labels):
                    state = first + np.uint64(label)
                    best[at, state] = -np.inf if at else start[state]
                for oldest in range(labels if at else 0):
                    source = oldest * histories + history
                    before = best[at - 1, source]
                    for label in range(labels):
                        state = first + np.uint64(label)
                        best[at, state] = max(best[at, state], before + transitions[source, label])
                for label in range(labels):
                    best[at, first + np.uint64(label)] += emissions[row, label]
        last = best[length - 1].argmax()
        score += best[length - 1, last]
        for at in range(length - 1, 0, -1):
            path[offset + at] = last
            history, label = divmod(last, labels) if histories > 1 else (0, last)
            top = -np.inf
            for oldest in range(labels):
                source = oldest * histories + history
                if best[at - 1, source] + transitions[source, label] > top:
                    top, last = best[at - 1, source] + transitions[source, label], source
        path[offset] = last
    return score
