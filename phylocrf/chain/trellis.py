"""Sums and maxima over all labellings of a chain, which every chain model shares.

A state is the last few labels, read as the digits of a number, so label k takes state s to (s * labels + k) % states.
In a chain of the first order, a state is just a label.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from phylocrf.chain.recursions import Unrolled, below_peaks, forward_backward, viterbi

# Potentials in one step of the chain. Beyond this, a single position takes milliseconds.
MAX_TRANSITIONS = 10_000_000
# Up to this many states, starting a loop over them costs more than its work, so the loops are unrolled.
_FEW = 16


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
            viterbi(self._unrolled, self.start, transitions, emissions, self._rows, self.offsets, best, states)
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
        shifted, peaks = below_peaks(np.ascontiguousarray(self.emissions))
        emissions = np.exp(shifted, out=shifted)
        start, transitions = (np.exp(part - part.max(), order="C") for part in (self.start, self.transitions))
        tallied = (len(rows) if by_position else len(emissions), emissions.shape[1])
        counts = [np.zeros(shape) for shape in (start.shape, transitions.shape, tallied)]
        tallies = np.arange(len(rows), dtype=np.int32) if by_position else rows
        alpha = np.empty((self._longest, len(start)))
        log_z = forward_backward(
            self._unrolled, start, transitions, emissions, rows, self.offsets, peaks, alpha, backward, tallies, *counts
        )
        log_z += sequences * self.start.max() + (len(rows) - sequences) * self.transitions.max()
        if backward:
            _require_possible(log_z)
        return Counts(log_z, counts[0], counts[1] * transitions, counts[2])


def _require_possible(score: float) -> None:
    if not score > -np.inf:
        raise ValueError("the model gives a sequence no chance under any labelling")
