"""Sums and maxima over all labellings of a chain: the recursions that every chain model shares.

A state is the last few labels, read as the digits of a number, so label k takes state s to (s * labels + k) % states.
In a chain of the first order, a state is just a label.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from phylocrf.compiled import kernel

# Potentials in one step of the chain. Beyond this, a single position takes milliseconds.
MAX_TRANSITIONS = 10_000_000
# Forward sums are rescaled only when they leave this range, which keeps a division and a log off most positions.
_SMALL, _LARGE = 1e-30, 1e30
# A state with less than this is dropped, before its backward sum can overflow.
_NOTHING = 1e-280
# Up to this many states, starting a loop over them costs more than its work, so the loops are unrolled.
_FEW = 16

Unrolled = tuple[int, ...]
"""One entry for each state of a first-order chain with few states; otherwise empty. A tuple's length is part of its
type, so each such size is compiled apart, with loops of a known length."""


class Counts(NamedTuple):
    """A score, and how often each part of a Trellis is used in it: which is also its gradient.

    Attributes
    ----------
    score : float
    start, transitions, emissions : ndarray
        With the shapes of the trellis's parts.
    """

    score: float
    start: np.ndarray
    transitions: np.ndarray
    emissions: np.ndarray

    def less(self, other: "Counts") -> "Counts":
        """The difference of two scores, and its gradient.

        Parameters
        ----------
        other : Counts
            From a trellis of the same shape.

        Returns
        -------
        Counts
        """
        return Counts(self.score - other.score, *map(np.subtract, self[1:], other[1:]))


@dataclass(frozen=True)
class Trellis:
    """Log-potentials for sequences laid end to end. -inf forbids.

    Parameters
    ----------
    start : ndarray of shape (states,)
    transitions : ndarray of shape (states, labels)
    emissions : ndarray of shape (rows, labels)
    offsets : int64 ndarray of shape (sequences + 1,)
        Where each sequence starts, and where the last ends. No sequence may be empty.
    rows : int32 ndarray of shape (positions,), optional
        Each position's row of `emissions`. By default, there is a row for each position.
    """

    start: np.ndarray
    transitions: np.ndarray
    emissions: np.ndarray
    offsets: np.ndarray
    rows: np.ndarray | None = None

    def log_z(self) -> float:
        """The log of the sum of exp(score) over all labellings.

        Returns
        -------
        float
            -inf if some sequence has no possible labelling.
        """
        return self._sums(backward=False).score

    def expected(self) -> Counts:
        """log Z, and the counts averaged over all labellings in proportion to exp(score).

        Returns
        -------
        Counts

        Raises
        ------
        ValueError
            If some sequence has no possible labelling.
        """
        return self._sums(backward=True)

    def marginals(self) -> np.ndarray:
        """The probability of each label at each position.

        Returns
        -------
        ndarray of shape (positions, labels)

        Raises
        ------
        ValueError
            If some sequence has no possible labelling.
        """
        return self._sums(backward=True, by_position=True).emissions

    def best_states(self) -> np.ndarray:
        """The highest-scoring path, by the Viterbi algorithm.

        Returns
        -------
        ndarray of shape (positions,)
            States. A state modulo the number of labels is its label.

        Raises
        ------
        ValueError
            If some sequence has no possible labelling.
        """
        states = np.empty(self.offsets[-1], np.int64)
        best = np.empty((self._longest, len(self.start)))
        transitions, emissions = np.ascontiguousarray(self.transitions), np.ascontiguousarray(self.emissions)
        _require_possible(
            _viterbi(self._unrolled, self.start, transitions, emissions, self._rows, self.offsets, best, states)
        )
        return states

    def best(self) -> Counts:
        """The score and the counts of the highest-scoring path.

        Returns
        -------
        Counts

        Raises
        ------
        ValueError
            If some sequence has no possible labelling.
        """
        return self.counts_of(self.best_states())

    def counts_of(self, states: np.ndarray) -> Counts:
        """The score and the counts of one path.

        Parameters
        ----------
        states : integer ndarray of shape (positions,)

        Returns
        -------
        Counts
        """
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

    def without(self, forbidden: np.ndarray) -> "Trellis":
        """The same trellis with some emissions ruled out.

        Parameters
        ----------
        forbidden : ndarray of bool, shape (rows, labels)

        Returns
        -------
        Trellis
        """
        return replace(self, emissions=np.where(forbidden, -np.inf, self.emissions))

    @property
    def _rows(self) -> np.ndarray:
        return np.arange(len(self.emissions), dtype=np.int32) if self.rows is None else self.rows

    @property
    def _unrolled(self) -> Unrolled:
        states, labels = self.transitions.shape
        return (0,) * states if states == labels <= _FEW else ()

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
            self._unrolled, start, transitions, emissions, rows, self.offsets, peaks, alpha, backward, tallies, *counts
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
    unrolled: Unrolled,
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
        sequence_rows = rows[offsets[sequence] : offsets[sequence + 1]]
        log_z += _forward(unrolled, start, transitions, emissions, sequence_rows, alpha, scales)
        for row in sequence_rows:
            log_z += peaks[row]
        if backward and log_z > -np.inf:
            counts = tallies[offsets[sequence] :], start_counts, transition_counts, emission_counts
            _backward(unrolled, transitions, emissions, sequence_rows, alpha, scales, *counts)
    return log_z


@kernel
def _forward(
    unrolled: Unrolled,
    start: np.ndarray,
    transitions: np.ndarray,
    emissions: np.ndarray,
    rows: np.ndarray,
    alpha: np.ndarray,
    scales: np.ndarray,
) -> float:
    """alpha[t, s'] = scales[t] * emission[t, k] * sum over steps (s, k, s') of alpha[t - 1, s] * transition[s, k]."""
    states, labels = (len(unrolled), len(unrolled)) if len(unrolled) else transitions.shape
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
    unrolled: Unrolled,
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
    states, labels = (len(unrolled), len(unrolled)) if len(unrolled) else transitions.shape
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
    unrolled: Unrolled,
    start: np.ndarray,
    transitions: np.ndarray,
    emissions: np.ndarray,
    rows: np.ndarray,
    offsets: np.ndarray,
    best: np.ndarray,
    path: np.ndarray,
) -> float:
    """`_forward` with a maximum for the sum, on logs. Returns the score.

    The way back is found again from `best` (longest sequence, states), which is faster than storing pointers.
    Indices are unsigned where that spares numba's test for negative ones.
    """
    states, labels = (len(unrolled), len(unrolled)) if len(unrolled) else transitions.shape
    score, histories = 0.0, states // labels
    for sequence in range(len(offsets) - 1):
        offset, length = offsets[sequence], offsets[sequence + 1] - offsets[sequence]
        for each in range(states):
            best[0, each] = start[each] + emissions[rows[offset], each % labels]
        for at in range(1, length):
            row = np.uint64(rows[offset + at])
            for history in range(histories):
                first, before = np.uint64(history * labels), best[at - 1, history]
                for label in range(labels):
                    best[at, first + np.uint64(label)] = before + transitions[history, label]
                for oldest in range(1, labels):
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
            top, last = best[at - 1, history] + transitions[history, label], history
            for oldest in range(1, labels):
                source = oldest * histories + history
                through = best[at - 1, source] + transitions[source, np.uint64(label)]
                if through > top:
                    top, last = through, source
        path[offset] = last
    return score
