"""The chain CRF whose potentials are sums of regression trees, after Dietterich, Ashenfelter and Bulatov (2004)."""

from collections.abc import Callable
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
)
from phylocrf.chain.predicting import TrellisPredictor
from phylocrf.chain.trellis import Counts, Trellis
from phylocrf.crf.optimiser import minimise, with_prior

# L-BFGS steps on the transitions in each round. The next round's trees move their optimum, so more would be wasted.
_TRANSITION_STEPS = 2
# Keeps a leaf of positions whose labels are already certain from dividing by zero.
_LEAST_CURVATURE = 1e-12


@dataclass(eq=False)
class BoostedCRF(TrellisPredictor, Estimator):
    """P(y | x) is proportional to exp(sum over t of trees[y[t]](x[t]) + transitions[y[t - 1], y[t]]).

    Each round of boosting grows one regression tree for each label, on the gap between the true labels and the chain's
    marginals, and then adjusts the transitions. Training needs LightGBM: the extra `boost`.

    Parameters
    ----------
    rounds : int, default 100
        Rounds of boosting.
    learning_rate : float, default 0.2
        The share of each tree's Newton step that is taken. A round that would raise the loss is dropped, and the rate
        is halved from then on.
    leaves : int, default 31
        The most that a tree may have.
    min_leaf : int, default 20
        The fewest positions in a leaf, as LightGBM estimates them.
    feature_share : float, default 0.3
        The share of the features, drawn at random, that each tree may use.
    c2 : float, default 1.0
        Each round is charged c2 times the sum of the squares of its leaves and of its changes to the transitions.
    random_state : int, default 0
        For the draws of features.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels seen in training.
    trees_ : lightgbm.Booster
        Its raw scores are the potentials of `classes_` at a position.
    transitions_ : ndarray of shape (classes, classes)
    history_ : list of float
        The negative log-likelihood of the training labels after each round.
    loss_ : float
        The last of those.
    """

    rounds: int = 100
    learning_rate: float = 0.2
    leaves: int = 31
    min_leaf: int = 20
    feature_share: float = 0.3
    c2: float = 1.0
    random_state: int = 0

    def fit(self, X: Sequences, y: Sequences) -> Self:
        """Grow the trees and learn the transitions.

        Parameters
        ----------
        X : list of arrays of shape (length, features)
            Dense or scipy sparse.
        y : list of integer arrays of shape (length,)
            Labels from 0 up. A label of -1 is summed over.

        Returns
        -------
        BoostedCRF
            This model.

        Raises
        ------
        ValueError
            If a setting is out of range, or `X` and `y` are malformed or do not match.
        ImportError
            If LightGBM is not installed.
        """
        features, offsets = joined_features(X)
        self.classes_, labels = numbered_labels(y, offsets, missing=True)
        self.trees_ = self._no_trees(features)
        width = len(self.classes_)
        loss, rate = _loss(offsets, labels, width), self.learning_rate
        scores, self.transitions_ = np.zeros((len(labels), width)), np.zeros((width, width))
        excess, expected = loss(scores, self.transitions_)
        self.history_: list[float] = []
        for _ in range(self.rounds):
            grown = self.trees_.current_iteration()
            curvature = np.maximum(expected.emissions * (1 - expected.emissions), _LEAST_CURVATURE)
            self._grow(rate * excess.emissions, curvature)
            if self.trees_.current_iteration() > grown:
                proposed = scores + self._scores(features, first_round=grown)
                # The curvature leaves out how neighbours move together, so in long runs of one label a step overshoots.
                if loss(proposed, self.transitions_)[0].score <= excess.score:
                    scores = proposed
                else:
                    self.trees_.rollback_one_iter()
                    rate /= 2
            self.transitions_ = self._better_transitions(loss, scores, expected.transitions)
            excess, expected = loss(scores, self.transitions_)
            self.history_.append(excess.score)
        self.loss_ = excess.score
        self.trees_.free_dataset()
        return self

    def _no_trees(self, features: Any) -> Any:
        """A LightGBM booster, ready to grow trees on these features."""
        if min(self.rounds, self.leaves - 1, self.min_leaf) < 1 or self.c2 < 0:
            raise ValueError("rounds and min_leaf must be at least 1, leaves at least 2, and c2 at least 0")
        if not (self.learning_rate > 0 and 0 < self.feature_share <= 1):
            raise ValueError("learning_rate must be above 0, and feature_share above 0 and at most 1")
        try:
            import lightgbm
        except ImportError as error:
            raise ImportError("BoostedCRF needs LightGBM: pip install 'phylocrf[boost]'") from error
        settings = {
            "objective": "none",
            "num_class": len(self.classes_),
            "learning_rate": 1,  # the gradients are scaled instead, so that the rate can change
            "num_leaves": self.leaves,
            "min_data_in_leaf": self.min_leaf,
            "feature_fraction": self.feature_share,
            "lambda_l2": 2 * self.c2,
            "seed": self.random_state,
            "feature_pre_filter": False,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        return lightgbm.Booster(settings, lightgbm.Dataset(_for_lightgbm(features), params=settings))

    def _grow(self, gradient: np.ndarray, curvature: np.ndarray) -> None:
        """One more tree for each label, from arrays (positions, classes); or none, if no split gains anything."""
        self.trees_.update(fobj=lambda *_: (gradient.ravel("F"), curvature.ravel("F")))

    def _better_transitions(self, loss: "_Loss", scores: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """The prior is centred on the present transitions: one at zero would erase them once the trees fit closely."""

        def objective(transitions: np.ndarray) -> tuple[float, np.ndarray]:
            excess = loss(scores, transitions.reshape(expected.shape))[0]
            return excess.score, excess.transitions.ravel()

        present = self.transitions_.ravel()
        better, _ = minimise(
            with_prior(objective, present, 2 * self.c2),
            present,
            iterations=_TRANSITION_STEPS,
            tolerance=0,
            curvature=expected.ravel() + 2 * self.c2 + 1,
        )
        return better.reshape(expected.shape)

    def _scores(self, features: Any, first_round: int = 0) -> np.ndarray:
        """(positions, classes): the sums of the trees from this round on."""
        sums = self.trees_.predict(_for_lightgbm(features), start_iteration=first_round, raw_score=True)
        return sums.reshape(-1, len(self.classes_))

    def _trellis_of(self, X: Sequences) -> Trellis:
        features, offsets = joined_features(X, self.trees_.num_feature())
        return _trellis(self._scores(features), self.transitions_, offsets)


_Loss = Callable[[np.ndarray, np.ndarray], tuple[Counts, Counts]]
"""Scores (positions, classes) and transitions, to the loss with its gradient, and the expected counts."""


def _loss(offsets: np.ndarray, labels: np.ndarray, width: int) -> _Loss:
    wrong = contradicted(labels, np.arange(width)) if UNKNOWN in labels else None

    def loss(scores: np.ndarray, transitions: np.ndarray) -> tuple[Counts, Counts]:
        trellis = _trellis(scores, transitions, offsets)
        expected = trellis.expected()
        true = trellis.counts_of(labels) if wrong is None else trellis.without(wrong).expected()
        return expected.less(true), expected

    return loss


def _trellis(scores: np.ndarray, transitions: np.ndarray, offsets: np.ndarray) -> Trellis:
    return Trellis(np.zeros(len(transitions)), transitions, scores, offsets)


def _for_lightgbm(features: Any) -> Any:
    """It takes scipy's sparse matrices, and warns about its sparse arrays."""
    from scipy import sparse

    return sparse.csr_matrix(features) if sparse.issparse(features) else features
