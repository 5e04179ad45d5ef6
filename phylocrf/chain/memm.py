"""The maximum-entropy Markov model: a chain that is normalised at each step, not as a whole."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from phylocrf.chain.estimator import Estimator, Sequences, joined_features, numbered_labels
from phylocrf.chain.predicting import TrellisPredictor
from phylocrf.chain.trellis import Trellis
from phylocrf.chain.weights import Loss, Weights, by_lbfgs


@dataclass(eq=False)
class MEMM(TrellisPredictor, Estimator):
    """P(y[t] | y[t - 1], x[t]) is proportional to exp(x[t] @ features[:, y[t]] + transitions[y[t - 1], y[t]]).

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
    classes_ : ndarray of shape (classes,)
        The labels seen in training.
    weights_ : dict of ndarray
        "features", and "transitions", whose last row is for the start of a sequence.
    loss_ : float
        The loss on the training data, with the penalty.
    """

    c2: float = 1.0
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
        MEMM
            This model.

        Raises
        ------
        ValueError
            If a label is missing, or `X` and `y` are malformed or do not match.
        """
        features, offsets = joined_features(X)
        self.classes_, labels = numbered_labels(y, offsets, missing=False)
        width = len(self.classes_)
        start = {"features": np.zeros((features.shape[1], width)), "transitions": np.zeros((width + 1, width))}
        loss = self._loss(features, offsets, labels)
        self.weights_, self.loss_ = by_lbfgs(loss, start, self.c2, features, self.iterations, self.tolerance)
        return self

    def _trellis_of(self, X: Sequences) -> Trellis:
        """A step's normaliser depends on the label before, so it is charged to that label."""
        features, offsets = joined_features(X, len(self.weights_["features"]))
        scores, transitions = features @ self.weights_["features"], self.weights_["transitions"]
        scores -= scores.max(axis=1, keepdims=True)
        normalisers = np.log(np.exp(scores) @ np.exp(transitions[:-1].T))
        normalisers[offsets[:-1]] = 0
        return Trellis(transitions[-1], transitions[:-1], scores - np.roll(normalisers, -1, axis=0), offsets)

    def _loss(self, features: Any, offsets: np.ndarray, labels: np.ndarray) -> Loss:
        """Given the labels before, the steps are independent: a multinomial logistic regression."""
        from scipy.sparse import eye_array
        from scipy.special import log_softmax

        previous, positions = np.roll(labels, 1), np.arange(len(labels))
        previous[offsets[:-1]] = len(self.classes_)
        before = eye_array(len(self.classes_) + 1, format="csr")[previous]

        def loss(weights: Weights) -> tuple[float, Weights]:
            logs = log_softmax(features @ weights["features"] + before @ weights["transitions"], axis=1)
            errors = np.exp(logs)
            errors[positions, labels] -= 1
            return -logs[positions, labels].sum(), {"features": features.T @ errors, "transitions": before.T @ errors}

        return loss
