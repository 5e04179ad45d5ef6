"""The semi-Markov conditional random field, which scores whole segments, on the lattice engine."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from phylocrf.chain.estimator import Estimator, Sequences, joined_features, numbered_labels, split
from phylocrf.chain.weights import Loss, Weights, by_lbfgs
from phylocrf.crf.lattice import Lattice

SegmentFeatures = Callable[[Any, np.ndarray, np.ndarray], Any]
"""A sequence, and the starts and (exclusive) ends of segments in it, to a matrix (segments, features)."""


@dataclass(eq=False)
class SemiCRF(Estimator):
    """A CRF that scores whole segments, which are runs of one label.

    Parameters
    ----------
    c2 : float, default 1.0
        The loss includes c2 times the sum of the squared weights.
    max_length : int, default 20
        A longer run is trained on as several segments, the shortest last.
    segment_features : callable, optional
        Takes a sequence, and the starts and (exclusive) ends of segments in it. Returns an array (segments, features).
    iterations : int, default 500
        The most steps of L-BFGS.
    tolerance : float, default 1e-5
        L-BFGS stops when a step gains less than this share of the loss.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels seen in training.
    weights_ : dict of ndarray
        A column for each of `classes_` in "features" (of the sum over a segment), "first" and "last" (of its two end
        positions), "lengths", "segments" (of `segment_features`) and "transitions" (by the label before).
    loss_ : float
        The loss on the training data, with the penalty.
    """

    c2: float = 1.0
    max_length: int = 20
    segment_features: SegmentFeatures | None = None
    iterations: int = 500
    tolerance: float = 1e-5

    def fit(self, X: Sequences, y: Sequences) -> Self:
        """Learn the weights by maximum likelihood.

        Parameters
        ----------
        X : list of arrays of shape (length, features)
            Dense or scipy sparse.
        y : list of integer arrays of shape (length,)
            Labels from 0 up. None may be missing.

        Returns
        -------
        SemiCRF
            This model.

        Raises
        ------
        ValueError
            If a label is missing, `X` and `y` are malformed or do not match, `max_length` is below 1,
            or `segment_features` does not return one row for each segment.
        """
        features, offsets = joined_features(X)
        self.classes_, labels = numbered_labels(y, offsets, missing=False)
        segments = self._segments(X, features, offsets)
        rows = dict.fromkeys(["features", "first", "last"], features.shape[1])
        rows |= {"lengths": self.max_length, "segments": segments.extra.shape[1], "transitions": len(self.classes_)}
        start = {name: np.zeros((size, len(self.classes_))) for name, size in rows.items()}
        loss = segments.loss(labels)
        self.weights_, self.loss_ = by_lbfgs(loss, start, self.c2, features, self.iterations, self.tolerance)
        return self

    def predict(self, X: Sequences) -> list[np.ndarray]:
        """The labels of the best segmentation.

        Parameters
        ----------
        X : list of arrays of shape (length, features)

        Returns
        -------
        list of arrays of shape (length,)

        Raises
        ------
        ValueError
            If `X` is malformed, or has other features than in training.
        """
        segments = self._segments(X, *joined_features(X, len(self.weights_["features"])))
        lattice = segments.lattice
        slots = lattice.slots[lattice.best_path(np.zeros(len(lattice)), segments.scores(self.weights_))]
        chosen, labels = np.divmod(slots[slots < len(segments.starts) * segments.width], segments.width)
        return split(np.repeat(self.classes_[labels], (segments.ends - segments.starts)[chosen]), segments.offsets)

    def predict_marginals(self, X: Sequences) -> list[np.ndarray]:
        """The probability of each of `classes_` at each position.

        Parameters
        ----------
        X : list of arrays of shape (length, features)

        Returns
        -------
        list of arrays of shape (length, classes)

        Raises
        ------
        ValueError
            If `X` is malformed, or has other features than in training.
        """
        segments = self._segments(X, *joined_features(X, len(self.weights_["features"])))
        used = segments.lattice.posterior(np.zeros(len(segments.lattice)), segments.scores(self.weights_)).slots
        return split(np.clip(segments.covering(used), 0, 1), segments.offsets)

    def _segments(self, X: Sequences, features: Any, offsets: np.ndarray) -> "_Segments":
        if self.max_length < 1:
            raise ValueError("max_length must be at least 1")
        room = np.repeat(offsets[1:], np.diff(offsets)) - np.arange(offsets[-1])
        starts, longer = np.nonzero(np.arange(self.max_length) < room[:, None])
        ends, extra = starts + longer + 1, np.zeros((len(starts), 0))
        if self.segment_features:
            cuts = np.searchsorted(starts, offsets)
            each = zip(X, split(starts, cuts), split(ends, cuts), offsets, strict=False)
            extra, found = joined_features([self.segment_features(x, a - shift, b - shift) for x, a, b, shift in each])
            if not np.array_equal(found, cuts):
                raise ValueError("segment_features must return one row for each segment")
        return _Segments(features, offsets, starts, ends, extra, len(self.classes_), self.max_length)


class _Segments:
    """Every possible segment of some sequences, in order of start and then of end.

    The lattice's slots are one row of `width` labels for each segment, then the transitions, then a row of zeros.
    """

    def __init__(
        self,
        features: Any,
        offsets: np.ndarray,
        starts: np.ndarray,
        ends: np.ndarray,
        extra: Any,
        width: int,
        max_length: int,
    ) -> None:
        from scipy.sparse import eye_array

        self.features, self.offsets, self.starts, self.ends, self.extra = features, offsets, starts, ends, extra
        self.width, self.max_length = width, max_length
        positions = eye_array(offsets[-1], format="csr")
        self.first, self.last = positions[starts], positions[ends - 1]
        self.lengths = eye_array(max_length, format="csr")[ends - starts - 1]
        self.lattice = self._lattice()

    def _lattice(self) -> Lattice:
        """At each position: a node for each label to open, one for each to close, and one for a sequence to end."""
        labels, stride, count = np.arange(self.width), 2 * self.width + 1, len(self.starts)
        opens = 1 + stride * np.arange(self.offsets[-1])[:, None] + labels
        closes, joints = opens + self.width, stride * self.offsets[:, None]
        inner = np.delete(np.arange(self.offsets[-1]), self.offsets[:-1])
        slot = np.arange((count + self.width + 1) * self.width).reshape(-1, self.width)
        kinds = [
            np.broadcast_arrays(*kind)
            for kind in (
                (opens[self.starts], closes[self.ends - 1], slot[:count]),
                (closes[inner - 1, :, None], opens[inner, None, :], slot[count:-1]),
                (joints[:-1], opens[self.offsets[:-1]], slot[-1]),
                (closes[self.offsets[1:] - 1], joints[1:], slot[-1]),
            )
        ]
        sources, targets, slots = (
            np.concatenate(parts, axis=None, dtype=np.int32) for parts in zip(*kinds, strict=True)
        )
        order = np.argsort(targets, kind="stable")
        into = np.searchsorted(targets[order], np.arange(joints[-1, 0] + 2)).astype(np.int32)
        return Lattice(into, sources[order], slots[order])

    def scores(self, weights: Weights) -> np.ndarray:
        inside, first, last = (self.features @ weights[name] for name in ("features", "first", "last"))
        sums = inside.cumsum(axis=0)
        segments = self.first @ (first + inside - sums) + self.last @ (last + sums)
        segments += self.lengths @ weights["lengths"] + self.extra @ weights["segments"]
        return np.concatenate([segments, weights["transitions"], np.zeros(self.width)], axis=None)

    def covering(self, used: np.ndarray) -> np.ndarray:
        """(positions, labels): the total use of the segments over each position, from the use of each slot."""
        segments = used.reshape(-1, self.width)[: len(self.starts)]
        closing = self.last.T @ segments
        return (self.first.T @ segments - closing).cumsum(axis=0) + closing

    def loss(self, labels: np.ndarray) -> Loss:
        true, nodes = self._slots_of(labels), np.zeros(len(self.lattice))

        def loss(weights: Weights) -> tuple[float, Weights]:
            scores = self.scores(weights)
            posterior = self.lattice.posterior(nodes, scores)
            excess = posterior.slots - true
            segments, transitions = np.split(excess.reshape(-1, self.width)[:-1], [len(self.starts)])
            return posterior.log_z - scores @ true, {
                "features": self.features.T @ self.covering(excess),
                "first": self.features.T @ (self.first.T @ segments),
                "last": self.features.T @ (self.last.T @ segments),
                "lengths": self.lengths.T @ segments,
                "segments": self.extra.T @ segments,
                "transitions": transitions,
            }

        return loss

    def _slots_of(self, labels: np.ndarray) -> np.ndarray:
        """How often the segmentation with these labels uses each slot."""
        runs = np.union1d(np.flatnonzero(np.diff(labels)) + 1, self.offsets)
        into_run = np.arange(len(labels)) - np.repeat(runs[:-1], np.diff(runs))
        starts = np.flatnonzero(into_run % self.max_length == 0)
        used = np.zeros((len(self.starts) + self.width + 1, self.width))
        used[np.searchsorted(self.starts, starts) + np.diff(starts, append=len(labels)) - 1, labels[starts]] = 1
        inner = np.setdiff1d(starts, self.offsets)
        np.add.at(used, (len(self.starts) + labels[inner - 1], labels[inner]), 1)
        return used.ravel()
