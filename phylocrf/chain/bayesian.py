"""A chain CRF with a posterior over its weights, by the Laplace approximation."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from phylocrf.chain.crf import ChainCRF
from phylocrf.chain.estimator import Sequences, joined_features, numbered_labels, split
from phylocrf.chain.weights import flat, penalised, shaped

# The Hessian takes one gradient for each weight, and memory for each pair.
MAX_WEIGHTS = 10_000
# The change in a weight over which the exact gradient is differenced, for features of size 1.
_NUDGE = 1e-6


@dataclass(eq=False)
class BayesianChainCRF(ChainCRF):
    """A ChainCRF whose weights have a Gaussian posterior about `weights_`. `predict` uses that mode.

    It has the parameters and attributes of ChainCRF, and these.

    Parameters
    ----------
    samples : int, default 100
        Draws of the weights that the marginals are averaged over.

    Attributes
    ----------
    standard_errors_ : dict of ndarray
        With the keys and shapes of `weights_`.
    """

    samples: int = 100

    def fit(self, X: Sequences, y: Sequences) -> Self:
        """Find the mode of the posterior, and the curvature there.

        Parameters
        ----------
        X : list of arrays of shape (length, features)
            Dense or scipy sparse.
        y : list of integer arrays of shape (length,)
            Labels from 0 up. A label of -1 is summed over.

        Returns
        -------
        BayesianChainCRF
            This model.

        Raises
        ------
        ValueError
            As for ChainCRF; or if `loss` is not "likelihood", `c2` is 0, or there are over 10,000 weights.
        """
        if self.loss != "likelihood" or self.c2 <= 0:
            raise ValueError("a posterior needs loss='likelihood' and a prior, c2 > 0")
        if self.samples < 1:
            raise ValueError("samples must be at least 1")
        features, offsets = joined_features(X)
        self.classes_, labels = numbered_labels(y, offsets, missing=True)
        if len(flat(self._start(features.shape[1], np.random.default_rng(0)))) > MAX_WEIGHTS:
            raise ValueError(f"the Laplace approximation takes at most {MAX_WEIGHTS:,} weights")
        super().fit(X, y)
        objective = penalised(self._loss(features, offsets, labels), self.weights_, self.c2)
        mode = flat(self.weights_)
        nudged = [objective(mode + _NUDGE * (np.arange(len(mode)) == weight))[1] for weight in range(len(mode))]
        hessian = (np.array(nudged) - objective(mode)[1]) / _NUDGE
        values, vectors = np.linalg.eigh((hessian + hessian.T) / 2)
        # With hidden states or missing labels the likelihood may curve the wrong way; the prior's width bounds it.
        self._spread = vectors / np.sqrt(np.maximum(values, 2 * self.c2))
        self.standard_errors_ = shaped(np.linalg.norm(self._spread, axis=1), self.weights_)
        return self

    def predict_marginals(self, X: Sequences) -> list[np.ndarray]:
        """The probability of each of `classes_` at each position, averaged over draws of the weights.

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
        noise = np.random.default_rng(self.random_state).standard_normal((self.samples, len(self._spread)))
        draws = flat(self.weights_) + noise @ self._spread.T
        total = sum(self._marginals(shaped(draw, self.weights_), features, offsets) for draw in draws)
        return split(np.divide(total, self.samples), offsets)
