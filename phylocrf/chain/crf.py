"""The linear-chain conditional random field, of any order, with or without hidden states."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from phylocrf.chain.estimator import (
    UNKNOWN,
    Estimator,
    Sequences,
    contradicted,
    joined_features,
    numbered_labels,
    require_one_of,
    split,
)
from phylocrf.chain.trellis import MAX_TRANSITIONS, Trellis
from phylocrf.chain.weights import Loss, Weights, by_lbfgs, by_sgd, flat, penalised

# Sequences in a batch of stochastic gradients, where that leaves at least as many batches.
_BATCH = 32


@dataclass(eq=False)
class ChainCRF(Estimator):
    """P(y | x) is proportional to exp(sum over t of x[t] @ features[:, y[t]] + transitions[y[t - 1], y[t]]).

    There is no intercept.

    Parameters
    ----------
    c2 : float, default 1.0
        The loss includes c2 times the sum of the squared weights.
    order : int, default 1
        How many labels a transition looks back on.
    hidden_states : int, default 1
        For each label. With more than one, this is the latent-dynamic CRF.
    loss : {"likelihood", "margin"}, default "likelihood"
        "margin" is the structured hinge loss, with a margin of 1 for each wrong label.
    solver : {"lbfgs", "sgd"}, default "lbfgs"
        "sgd" is averaged AdaGrad, which wants features of about size 1.
    iterations : int, default 500
        The most steps of L-BFGS.
    tolerance : float, default 1e-5
        L-BFGS stops when a step gains less than this share of the loss.
    epochs : int, default 20
        The passes that "sgd" makes over the data.
    random_state : int, default 0
        For the order of "sgd", and for the first weights with hidden states or the margin loss.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels seen in training.
    weights_ : dict of ndarray
        "features" and "transitions", and from order 2 up "transitions2" and so on, for each longer run of labels.
        Their label axes have `hidden_states` entries for each of `classes_`.
    loss_ : float
        The loss on the training data, with the penalty.
    """

    c2: float = 1.0
    order: int = 1
    hidden_states: int = 1
    loss: str = "likelihood"
    solver: str = "lbfgs"
    iterations: int = 500
    tolerance: float = 1e-5
    epochs: int = 20
    random_state: int = 0

    def fit(self, X: Sequences, y: Sequences) -> Self:
        """Learn the weights.

        Parameters
        ----------
        X : list of arrays of shape (length, features)
            Dense or scipy sparse.
        y : list of integer arrays of shape (length,)
            Labels from 0 up. A label of -1 is summed over.

        Returns
        -------
        ChainCRF
            This model.

        Raises
        ------
        ValueError
            If a setting is out of range, `X` and `y` are malformed or do not match, or there are too many states.
        """
        require_one_of("loss", self.loss, "likelihood", "margin")
        require_one_of("solver", self.solver, "lbfgs", "sgd")
        features, offsets = joined_features(X)
        self.classes_, labels = numbered_labels(y, offsets, missing=True)
        random = np.random.default_rng(self.random_state)
        start, loss = self._start(features.shape[1], random), self._loss(features, offsets, labels)
        if self.solver == "lbfgs":
            self.weights_, self.loss_ = by_lbfgs(loss, start, self.c2, features, self.iterations, self.tolerance)
        else:
            parts = split(labels, offsets)
            batches = [
                self._loss(*joined_features([X[i] for i in batch]), np.concatenate([parts[i] for i in batch]))
                for batch in np.array_split(random.permutation(len(X)), max(len(X) // _BATCH, min(len(X), _BATCH)))
            ]
            self.weights_ = by_sgd(batches, start, self.c2, self.epochs, random)
            self.loss_ = penalised(loss, start, self.c2)(flat(self.weights_))[0]
        return self

    def predict(self, X: Sequences) -> list[np.ndarray]:
        """The likeliest labelling or, with hidden states, the likeliest label at each position.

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
        if self.hidden_states > 1 and self.loss == "likelihood":
            return [self.classes_[marginals.argmax(axis=1)] for marginals in self.predict_marginals(X)]
        features, offsets = joined_features(X, len(self.weights_["features"]))
        trellis = self._trellis(self.weights_, features, offsets)
        return split(self.classes_[trellis.best_states() % trellis.emissions.shape[1] // self.hidden_states], offsets)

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
        features, offsets = joined_features(X, len(self.weights_["features"]))
        return split(self._marginals(self.weights_, features, offsets), offsets)

    @property
    def _width(self) -> int:
        return len(self.classes_) * self.hidden_states

    @property
    def _runs(self) -> dict[str, int]:
        """The name of the weights for each length of run."""
        return {"transitions" if order == 1 else f"transitions{order}": order + 1 for order in range(1, self.order + 1)}

    def _start(self, features: int, random: np.random.Generator) -> Weights:
        if min(self.order, self.hidden_states, self.epochs) < 1:
            raise ValueError("order, hidden_states and epochs must be at least 1")
        if self._width ** (self.order + 1) > MAX_TRANSITIONS:
            raise ValueError(f"{self._width} states at order {self.order} exceed {MAX_TRANSITIONS:,} transitions")
        shapes: dict[str, tuple[int, ...]] = {"features": (features, self._width)}
        shapes |= {name: (self._width,) * run for name, run in self._runs.items()}
        # At zero, a label's hidden states would stay alike, and the hinge loss has a kink that stops a line search.
        spread = 0.1 if self.hidden_states > 1 or self.loss == "margin" else 0
        return {name: random.normal(0, spread, shape) for name, shape in shapes.items()}

    def _trellis(self, weights: Weights, features: Any, offsets: np.ndarray) -> Trellis:
        """From order 2 up, one more label stands for "before the sequence". It has no weights and is never emitted."""
        emissions, width = features @ weights["features"], self._width
        if self.order == 1:
            return Trellis(np.zeros(width), weights["transitions"], emissions, offsets)
        transitions = np.zeros((width + 1,) * (self.order + 1))
        for name in self._runs:
            transitions += np.pad(weights[name], (0, 1))
        start = np.full((width + 1) ** self.order, -np.inf)
        start[-width - 1 :] = 0
        emissions = np.pad(emissions, ((0, 0), (0, 1)), constant_values=-np.inf)
        return Trellis(start, transitions.reshape(-1, width + 1), emissions, offsets)

    def _marginals(self, weights: Weights, features: Any, offsets: np.ndarray) -> np.ndarray:
        marginals = self._trellis(weights, features, offsets).marginals()[:, : self._width]
        return marginals.reshape(len(marginals), -1, self.hidden_states).sum(axis=2)

    def _loss(self, features: Any, offsets: np.ndarray, labels: np.ndarray) -> Loss:
        """The score of all labellings, less that of those which agree with `labels`."""
        width, padded = self._width, self._width + (self.order > 1)
        wrong = contradicted(labels, np.arange(padded) // self.hidden_states)
        one_path = self.order == self.hidden_states == 1 and UNKNOWN not in labels
        infer = Trellis.best if self.loss == "margin" else Trellis.expected

        def loss(weights: Weights) -> tuple[float, Weights]:
            trellis = self._trellis(weights, features, offsets)
            every = infer(replace(trellis, emissions=trellis.emissions + wrong) if self.loss == "margin" else trellis)
            excess = every.less(trellis.counts_of(labels) if one_path else infer(trellis.without(wrong)))
            gradient = {"features": (features.T @ excess.emissions)[:, :width]}
            for name, run in self._runs.items():
                gradient[name] = excess.transitions.reshape(-1, *(padded,) * run).sum(axis=0)[(slice(width),) * run]
            return excess.score, gradient

        return loss
