"""The two-level CRF: a chain of segments, each of which holds a chain of positions."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from phylocrf.chain.estimator import (
    UNKNOWN,
    Estimator,
    Sequences,
    contradicted,
    joined_features,
    numbered_labels,
    split,
)
from phylocrf.chain.trellis import MAX_TRANSITIONS, Counts, Trellis
from phylocrf.chain.weights import Loss, Weights, by_lbfgs


@dataclass(eq=False)
class HierarchicalCRF(Estimator):
    """Each position has two labels: its segment's, and one for the position. A segment is a run of one segment label.

    Both levels are trained and decoded together, exactly, on a chain whose states are pairs of labels. Unlike a flat
    chain over those pairs, it shares weights: all segments teach what a position label looks like.

    Parameters
    ----------
    c2 : float, default 1.0
        The loss includes c2 times the sum of the squared weights.
    iterations : int, default 500
        The most steps of L-BFGS.
    tolerance : float, default 1e-5
        L-BFGS stops when a step gains less than this share of the loss.

    Attributes
    ----------
    segment_classes_, classes_ : ndarray
        The segment labels and the position labels seen in training.
    pairs_ : ndarray of shape (states, 2)
        The pairs that the model allows, as indices into those two: the pairs seen in training. A label that was only
        seen beside a missing one pairs with every label of the other level.
    weights_ : dict of ndarray
        With k for a segment label and j for a position label:

        - "segment_features" [feature, k] and "features" [feature, j], at each position;
        - "transitions" [j, next j] and "inner_transitions" [k, j, next j], at each step within a segment;
        - "first" [k, j] and "last" [k, j], at the two ends of each segment;
        - "segment_transitions" [k, next k], from each segment to the next.
    loss_ : float
        The negative log-likelihood of the training labels, with the penalty.
    """

    c2: float = 1.0
    iterations: int = 500
    tolerance: float = 1e-5

    def fit(self, X: Sequences, y: Sequences) -> Self:
        """Learn the weights of both levels by maximum likelihood.

        Parameters
        ----------
        X : list of arrays of shape (length, features)
            Dense or scipy sparse.
        y : list of integer arrays of shape (length, 2)
            The segment label and the position label, each from 0 up. A label of -1 is summed over.

        Returns
        -------
        HierarchicalCRF
            This model.

        Raises
        ------
        ValueError
            If `c2` is negative, `X` and `y` are malformed or do not match, or there are too many pairs of labels.
        """
        features, offsets = joined_features(X)
        segment_labels, position_labels = self._levels(y)
        self.segment_classes_, upper = numbered_labels(segment_labels, offsets, missing=True)
        self.classes_, lower = numbered_labels(position_labels, offsets, missing=True)
        segments, width = len(self.segment_classes_), len(self.classes_)
        self.pairs_ = _allowed_pairs(upper, lower)
        if max(len(self.pairs_) ** 2, segments * width**2) > MAX_TRANSITIONS:
            raise ValueError(f"{len(self.pairs_)} pairs of labels exceed {MAX_TRANSITIONS:,} transitions")
        shapes = {
            "segment_features": (features.shape[1], segments),
            "features": (features.shape[1], width),
            "transitions": (width, width),
            "inner_transitions": (segments, width, width),
            "first": (segments, width),
            "last": (segments, width),
            "segment_transitions": (segments, segments),
        }
        start = {name: np.zeros(shape) for name, shape in shapes.items()}
        loss = self._loss(features, offsets, upper, lower)
        self.weights_, self.loss_ = by_lbfgs(loss, start, self.c2, features, self.iterations, self.tolerance)
        return self

    def predict(self, X: Sequences) -> list[np.ndarray]:
        """The likeliest labelling of each sequence, at both levels together.

        Parameters
        ----------
        X : list of arrays of shape (length, features)

        Returns
        -------
        list of arrays of shape (length, 2)
            The segment label and the position label.

        Raises
        ------
        ValueError
            If `X` is malformed, or has other features than in training.
        """
        trellis = self._trellis_of(X)
        upper, lower = self.pairs_[trellis.best_states()].T
        return split(np.column_stack([self.segment_classes_[upper], self.classes_[lower]]), trellis.offsets)

    def predict_marginals(self, X: Sequences) -> list[np.ndarray]:
        """The probability of each pair of labels at each position.

        Parameters
        ----------
        X : list of arrays of shape (length, features)

        Returns
        -------
        list of arrays of shape (length, segment classes, classes)
            Sum over one level's axis for the marginals of the other.

        Raises
        ------
        ValueError
            If `X` is malformed, or has other features than in training.
        """
        trellis = self._trellis_of(X)
        upper, lower = self.pairs_.T
        marginals = np.zeros((len(trellis.emissions), len(self.segment_classes_), len(self.classes_)))
        marginals[:, upper, lower] = trellis.marginals()
        return split(marginals, trellis.offsets)

    def _levels(self, y: Sequences) -> list[Sequences]:
        if any(np.shape(labels)[1:] != (2,) for labels in y):
            raise ValueError("each sequence's labels must have the shape (length, 2): the segment's and the position's")
        return [[np.asarray(labels)[:, level] for labels in y] for level in range(2)]

    def _trellis_of(self, X: Sequences) -> Trellis:
        return self._trellis(self.weights_, *joined_features(X, len(self.weights_["features"])))

    def _trellis(self, weights: Weights, features: Any, offsets: np.ndarray) -> Trellis:
        """A step between segments ends one and starts the next. The last segment ends with its sequence."""
        upper, lower = self.pairs_.T
        first, last = weights["first"][upper, lower], weights["last"][upper, lower]
        within = (weights["transitions"] + weights["inner_transitions"])[upper, lower][:, lower]
        between = last[:, None] + weights["segment_transitions"][upper][:, upper] + first
        emissions = (features @ weights["segment_features"])[:, upper] + (features @ weights["features"])[:, lower]
        emissions[offsets[1:] - 1] += last
        return Trellis(first, np.where(upper[:, None] == upper, within, between), emissions, offsets)

    def _gradient(self, excess: Counts, features: Any, offsets: np.ndarray) -> Weights:
        """From the gradient in the parts of `_trellis`: each weight gets the sum over the parts that it is in."""
        upper, lower = self.pairs_.T
        is_upper, is_lower = np.eye(len(self.segment_classes_))[upper], np.eye(len(self.classes_))[lower]
        within = np.where(upper[:, None] == upper, excess.transitions, 0)
        between = excess.transitions - within

        def by_pair(by_state: np.ndarray) -> np.ndarray:
            table = np.zeros((len(self.segment_classes_), len(self.classes_), *by_state.shape[1:]))
            table[upper, lower] = by_state
            return table

        inner = by_pair(within @ is_lower)
        return {
            "segment_features": features.T @ (excess.emissions @ is_upper),
            "features": features.T @ (excess.emissions @ is_lower),
            "transitions": inner.sum(axis=0),
            "inner_transitions": inner,
            "first": by_pair(excess.start + between.sum(axis=0)),
            "last": by_pair(excess.emissions[offsets[1:] - 1].sum(axis=0) + between.sum(axis=1)),
            "segment_transitions": is_upper.T @ between @ is_upper,
        }

    def _loss(self, features: Any, offsets: np.ndarray, upper: np.ndarray, lower: np.ndarray) -> Loss:
        wrong = contradicted(upper, self.pairs_[:, 0]) | contradicted(lower, self.pairs_[:, 1])

        def loss(weights: Weights) -> tuple[float, Weights]:
            trellis = self._trellis(weights, features, offsets)
            excess = trellis.expected().less(trellis.without(wrong).expected())
            return excess.score, self._gradient(excess, features, offsets)

        return loss


def _allowed_pairs(upper: np.ndarray, lower: np.ndarray) -> np.ndarray:
    """(states, 2): the pairs that occur, and every pair with a label that occurs in none."""
    seen = np.zeros((upper.max() + 1, lower.max() + 1), bool)
    both = (upper != UNKNOWN) & (lower != UNKNOWN)
    seen[upper[both], lower[both]] = True
    return np.argwhere(seen | ~seen.any(axis=0) | ~seen.any(axis=1, keepdims=True))
