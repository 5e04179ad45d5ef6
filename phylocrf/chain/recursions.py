"""The kernels of a Trellis: forward, backward and Viterbi. States are numbered as `trellis` says."""

import numpy as np

from phylocrf.compiled import kernel

# Forward sums are rescaled only when they leave this range, which keeps a division and a log off most positions.
_SMALL, _LARGE = 1e-30, 1e30
# A state with less than this is dropped, before its backward sum can overflow.
_NOTHING = 1e-280

Unrolled = tuple[int, ...]
"""One entry for each state of a first-order chain with few states; otherwise empty. A tuple's length is part of its
type, so each such size is compiled apart, with loops of a known length."""


@kernel
def below_peaks(emissions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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
def forward_backward(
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
def viterbi(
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
        last = 0
        for each in range(states):  # argmax would have numba import scipy.linalg in every process
            if best[length - 1, each] > best[length - 1, last]:
                last = each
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
