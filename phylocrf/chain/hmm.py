"""The hidden Markov model, over symbols numbered from 0."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from phylocrf.chain.estimator import UNKNOWN, Estimator, Sequences, joined_labels, offsets_of, require_one_of, split
from phylocrf.chain.trellis import Counts, Trellis
from phylocrf.compiled import kernel


@dataclass(eq=False)
class HMM(Estimator):
    """A Markov chain of hidden states, each of which emits one symbol.

    Parameters
    ----------
    states : int, optional
        By default, as many as the labels call for; 2 with no labels.
    symbols : int, optional
        By default, as many as the training sequences call for.
    training : {"baum-welch", "viterbi"}, default "baum-welch"
        With labels, training is by counting.
    decoding : {"viterbi", "posterior"}, default "viterbi"
        "posterior" gives the likeliest state at each position.
    pseudocount : float, default 0.1
        Added to every count, but for those whose probability starts at 0.
    iterations : int, default 500
        The most steps of training.
    tolerance : float, default 1e-8
        Training stops when a step gains less than this share of the log-likelihood.
    warm_start : bool, default False
        Whether training starts from the present probabilities, in place of random ones.
    random_state : int, default 0
        For those random probabilities.

    Attributes
    ----------
    start_ : ndarray of shape (states,)
    transitions_ : ndarray of shape (states, states)
    emissions_ : ndarray of shape (states, symbols)
    history_ : list of float
        The score before each step of training without labels.
    """

    states: int | None = None
    symbols: int | None = None
    training: str = "baum-welch"
    decoding: str = "viterbi"
    pseudocount: float = 0.1
    iterations: int = 500
    tolerance: float = 1e-8
    warm_start: bool = False
    random_state: int = 0

    @classmethod
    def from_probabilities(cls, start: Any, transitions: Any, emissions: Any, **settings: Any) -> Self:
        """A model that is ready to use. Training it starts from these.

        Parameters
        ----------
        start : array-like of shape (states,)
        transitions : array-like of shape (states, states)
        emissions : array-like of shape (states, symbols)
        **settings
            Parameters of HMM, other than `states`, `symbols` and `warm_start`.

        Returns
        -------
        HMM

        Raises
        ------
        ValueError
            If the shapes disagree, or a row is not a probability distribution.
        """
        parts = [np.array(part, float) for part in (start, transitions, emissions)]
        states, symbols = len(start), parts[2].shape[-1]
        if [part.shape for part in parts] != [(states,), (states, states), (states, symbols)]:
            raise ValueError("expected the shapes (states,), (states, states) and (states, symbols)")
        if not all(part.min() >= 0 and np.allclose(part.sum(axis=-1), 1) for part in parts):
            raise ValueError("each row of probabilities must add up to 1")
        model = cls(states, symbols, warm_start=True, **settings)
        model.start_, model.transitions_, model.emissions_ = parts
        return model

    def fit(self, X: Sequences, y: Sequences | None = None) -> Self:
        """Learn the probabilities. Whatever has probability 0 at a warm start keeps it.

        Parameters
        ----------
        X : list of integer arrays of shape (length,)
            Symbols from 0 up.
        y : list of integer arrays of shape (length,), optional
            The state at every position.

        Returns
        -------
        HMM
            This model.

        Raises
        ------
        ValueError
            If a setting is out of range, `X` and `y` are malformed or do not match, or a sequence is impossible
            under the probabilities of a warm start.
        """
        require_one_of("training", self.training, "baum-welch", "viterbi")
        if self.pseudocount < 0 or (self.states is not None and self.states < 1):
            raise ValueError("pseudocount must be at least 0, and states at least 1")
        is_warm = self.warm_start and hasattr(self, "start_")
        symbols, offsets = _joined_symbols(X, self.emissions_.shape[1] if is_warm else self.symbols)
        labels = None if y is None else joined_labels(y, offsets)
        if not is_warm:
            states = self.states or (2 if labels is None else labels.max() + 1)
            self._randomise(states, np.bincount(symbols, minlength=self.symbols or 0))
        self.history_: list[float] = []
        if labels is not None:
            if UNKNOWN in labels or labels.max() >= len(self.start_):
                raise ValueError(f"counting needs a label from 0 to {len(self.start_) - 1} at every position")
            self._update(self._trellis(symbols, offsets).counts_of(labels))
            return self
        infer = Trellis.best if self.training == "viterbi" else Trellis.expected
        for _ in range(self.iterations):
            counts = infer(self._trellis(symbols, offsets))
            self._update(counts)
            self.history_.append(counts.score)
            if len(self.history_) > 1 and abs(counts.score - self.history_[-2]) <= self.tolerance * -counts.score:
                break
        return self

    def log_likelihood(self, X: Sequences) -> float:
        """The log of the probability of all the sequences.

        Parameters
        ----------
        X : list of integer arrays of shape (length,)
            Symbols from 0 up.

        Returns
        -------
        float
            -inf if a sequence is impossible.

        Raises
        ------
        ValueError
            If `X` is malformed, or holds a symbol that the model lacks.
        """
        return self._trellis_of(X).log_z()

    def predict(self, X: Sequences) -> list[np.ndarray]:
        """The states of each sequence, by the method that `decoding` names.

        Parameters
        ----------
        X : list of integer arrays of shape (length,)
            Symbols from 0 up.

        Returns
        -------
        list of arrays of shape (length,)

        Raises
        ------
        ValueError
            If `X` is malformed, or holds a symbol that the model lacks; if a sequence is impossible; or if
            `decoding` is unknown.
        """
        require_one_of("decoding", self.decoding, "viterbi", "posterior")
        trellis = self._trellis_of(X)
        states = trellis.best_states() if self.decoding == "viterbi" else trellis.marginals().argmax(axis=1)
        return split(states, trellis.offsets)

    def predict_marginals(self, X: Sequences) -> list[np.ndarray]:
        """The probability of each state at each position.

        Parameters
        ----------
        X : list of integer arrays of shape (length,)
            Symbols from 0 up.

        Returns
        -------
        list of arrays of shape (length, states)

        Raises
        ------
        ValueError
            If `X` is malformed, or holds a symbol that the model lacks; or if a sequence is impossible.
        """
        trellis = self._trellis_of(X)
        return split(trellis.marginals(), trellis.offsets)

    def sample(
        self, length: int, random_state: int | np.random.Generator | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw one random sequence.

        Parameters
        ----------
        length : int
        random_state : int or numpy.random.Generator, optional

        Returns
        -------
        symbols, states : ndarray of shape (length,)
        """
        steps = np.vstack([self.transitions_, self.start_]).cumsum(axis=1)
        draws = np.random.default_rng(random_state).random((length, 2))
        return _walk(steps, self.emissions_.cumsum(axis=1), draws)

    def _randomise(self, states: int, seen: np.ndarray) -> None:
        """States that persist and emit differently: from alike ones, training barely moves."""
        random = np.random.default_rng(self.random_state)
        self.start_ = np.full(states, 1 / states)
        self.transitions_ = 0.8 * np.eye(states) + 0.2 * random.dirichlet(np.full(states, 5), states)
        emissions = (seen + 1) * random.gamma(3, size=(states, len(seen)))
        self.emissions_ = emissions / emissions.sum(axis=1, keepdims=True)

    def _update(self, counts: Counts) -> None:
        def shares(found: np.ndarray, before: np.ndarray) -> np.ndarray:
            found = found + self.pseudocount * (before > 0)
            totals = found.sum(axis=-1, keepdims=True)
            return np.divide(found, totals, out=before.copy(), where=totals > 0)

        self.start_ = shares(counts.start, self.start_)
        self.transitions_ = shares(counts.transitions, self.transitions_)
        self.emissions_ = shares(counts.emissions.T, self.emissions_)

    def _trellis_of(self, X: Sequences) -> Trellis:
        return self._trellis(*_joined_symbols(X, self.emissions_.shape[1]))

    def _trellis(self, symbols: np.ndarray, offsets: np.ndarray) -> Trellis:
        with np.errstate(divide="ignore"):
            return Trellis(np.log(self.start_), np.log(self.transitions_), np.log(self.emissions_.T), offsets, symbols)


def _joined_symbols(X: Sequences, limit: int | None) -> tuple[np.ndarray, np.ndarray]:
    offsets, symbols = offsets_of(X), np.concatenate(X).ravel()
    if len(symbols) != offsets[-1] or symbols.dtype.kind not in "biu" or symbols.min() < 0:
        raise ValueError("each sequence must have one integer, from 0 up, at each position")
    if symbols.max() >= (limit := limit or 2**31):
        raise ValueError(f"the model has {limit} symbols, and a sequence holds {symbols.max()}; see `symbols`")
    return symbols.astype(np.int32), offsets


@kernel
def _walk(steps: np.ndarray, emissions: np.ndarray, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows are cumulative probabilities; the last of `steps` is for the start. `draws` (length, 2) are uniform."""
    symbols, states, state = np.empty(len(draws), np.int64), np.empty(len(draws), np.int64), len(steps) - 1
    for at in range(len(draws)):
        states[at] = state = np.searchsorted(steps[state], draws[at, 0] * steps[state, -1], side="right")
        symbols[at] = np.searchsorted(emissions[state], draws[at, 1] * emissions[state, -1], side="right")
    return symbols, states
