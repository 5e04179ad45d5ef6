"""The hidden Markov model, over symbols numbered from 0."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from phylocrf.chain.estimator import UNKNOWN, Estimator, Sequences, joined_labels, offsets_of, require_one_of, split
from phylocrf.chain.trellis import Counts, Trellis
from phylocrf.compiled import kernel


@dataclass(eq=False)
class HMM(Estimator):
    """Its probabilities are `start_` (states,), `transitions_` (states, states) and `emissions_` (states, symbols)."""

    states: int | None = None
    """By default, as many as the labels call for; 2 with no labels."""
    symbols: int | None = None
    """By default, as many as the training sequences call for."""
    training: str = "baum-welch"
    """Or "viterbi". With labels, training is by counting."""
    decoding: str = "viterbi"
    """Or "posterior": the likeliest state at each position."""
    pseudocount: float = 0.1
    iterations: int = 500
    tolerance: float = 1e-8
    """Training stops after `iterations`, or when a step gains less than this share of the log-likelihood."""
    warm_start: bool = False
    """Whether training starts from the present probabilities, in place of random ones."""
    random_state: int = 0

    @classmethod
    def from_probabilities(cls, start: Any, transitions: Any, emissions: Any, **settings: Any) -> Self:
        """A model that is ready to use. Training it starts from these."""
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
        """Whatever has probability 0 at a warm start keeps it. `history_` has the score before each step."""
        require_one_of("training", self.training, "baum-welch", "viterbi")
        symbols, offsets = _joined_symbols(X, self.symbols)
        labels = None if y is None else joined_labels(y, offsets)
        if not (self.warm_start and hasattr(self, "start_")):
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
            self._update(counts := infer(self._trellis(symbols, offsets)))
            self.history_.append(counts.score)
            if len(self.history_) > 1 and abs(counts.score - self.history_[-2]) <= self.tolerance * -counts.score:
                break
        return self

    def log_likelihood(self, X: Sequences) -> float:
        return self._trellis_of(X).log_z()

    def predict(self, X: Sequences) -> list[np.ndarray]:
        require_one_of("decoding", self.decoding, "viterbi", "posterior")
        trellis = self._trellis_of(X)
        states = trellis.best_states() if self.decoding == "viterbi" else trellis.marginals().argmax(axis=1)
        return split(states, trellis.offsets)

    def predict_marginals(self, X: Sequences) -> list[np.ndarray]:
        trellis = self._trellis_of(X)
        return split(trellis.marginals(), trellis.offsets)

    def sample(
        self, length: int, random_state: int | np.random.Generator | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The symbols and the states of one random sequence."""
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
