"""Prediction for the models that score sequences by one trellis whose states are their labels."""

import numpy as np

from phylocrf.chain.estimator import Sequences, split
from phylocrf.chain.trellis import Trellis


class TrellisPredictor:
    classes_: np.ndarray

    def predict(self, X: Sequences) -> list[np.ndarray]:
        """The likeliest labelling of each sequence.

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
        trellis = self._trellis_of(X)
        return split(self.classes_[trellis.best_states()], trellis.offsets)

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
        trellis = self._trellis_of(X)
        return split(trellis.marginals(), trellis.offsets)

    def _trellis_of(self, X: Sequences) -> Trellis:
        raise NotImplementedError
