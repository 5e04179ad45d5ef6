"""A small neural classifier with one hidden layer, trained by Adam with dropout and weight decay."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phylocrf.compiled import kernel

# Twice the units or the epochs gained nothing on folds.
_HIDDEN, _EPOCHS, _FEWEST_STEPS, _BATCH, _RATE = 32, 6, 300, 128, 3e-3
_INPUT_DROPOUT, _HIDDEN_DROPOUT = 0.1, 0.2
# The precision of a Gaussian prior on the weights. It does not grow with the data, so it rules where they are few.
_PRECISION = 20.0
_MASKS = 1000  # dropout masks are drawn once and reused, since drawing costs more than a step


@dataclass(frozen=True)
class Network:
    """logit = relu(inputs @ first + bias) @ second + constant"""

    first: np.ndarray
    """float32 (inputs, hidden)"""
    bias: np.ndarray
    second: np.ndarray
    constant: float

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        hidden = inputs @ self.first
        hidden += self.bias
        return np.maximum(hidden, 0, out=hidden) @ self.second + self.constant


def average(networks: Sequence[Network]) -> Network:
    """One wide network that gives the mean of their logits."""
    return Network(
        np.hstack([network.first for network in networks]),
        np.concatenate([network.bias for network in networks]),
        np.concatenate([network.second for network in networks]) / len(networks),
        float(np.mean([network.constant for network in networks])),
    )


def train_networks(inputs: np.ndarray, truth: np.ndarray, offsets: np.ndarray, learns: np.ndarray) -> list[Network]:
    """Networks for what `offsets` leave unexplained of the log-odds of `truth`. Network k sees rows `learns[:, k]`.

    They are trained side by side as one matrix, which is several times faster than one after the other.
    """
    random, (rows, width), count = np.random.default_rng(0), inputs.shape, learns.shape[1]
    mean = inputs.sum(axis=0) / np.float32(max(rows, 1))
    first, second = (
        random.standard_normal(shape, np.float32) / 20 for shape in ((width, count * _HIDDEN), (count, _HIDDEN))
    )
    bias, constant = np.zeros(count * _HIDDEN, np.float32), np.zeros(count, np.float32)
    adam = _Adam((first, second, bias, constant), _PRECISION / max(rows, 1))
    kept_inputs, kept_hidden = (
        (random.random((_MASKS + _BATCH, size), np.float32) > rate) / np.float32(1 - rate)
        for size, rate in ((width, _INPUT_DROPOUT), (count * _HIDDEN, _HIDDEN_DROPOUT))
    )
    truth, offsets, learns = (array.astype(np.float32) for array in (truth, offsets, learns))
    steps = max(_EPOCHS * rows // _BATCH, _FEWEST_STEPS) if rows else 0
    for step, batch in enumerate(np.resize(random.permutation(np.tile(np.arange(rows), _EPOCHS)), (steps, _BATCH))):
        masks = slice(at := random.integers(_MASKS), at + _BATCH)
        given = (inputs[batch] - mean) * kept_inputs[masks]
        gradients = batch_gradients(
            adam.parameters, given, kept_hidden[masks], truth[batch], offsets[batch], learns[batch]
        )
        adam.step(gradients, _RATE * min(1, 2 - 2 * step / steps))
    bias -= mean @ first
    units = np.arange(count * _HIDDEN).reshape(count, _HIDDEN)
    return [Network(first[:, unit].copy(), bias[unit], second[k], float(constant[k])) for k, unit in enumerate(units)]


def batch_gradients(
    parameters: Sequence[np.ndarray],
    inputs: np.ndarray,
    kept: np.ndarray,
    truth: np.ndarray,
    offsets: np.ndarray,
    learns: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """Of the mean logistic loss of each network, by (first, second, bias, constant). `kept` scales the hidden units."""
    first, second, bias, constant = parameters
    hidden = inputs @ first + bias
    gate = (hidden > 0) * kept
    hidden = (hidden * gate).reshape(len(inputs), *second.shape)
    logits = np.einsum("bkh,kh->bk", hidden, second) + constant + offsets[:, None]
    errors = (logistic(logits) - truth[:, None]) * learns / len(inputs)
    back = (errors[:, :, None] * second).reshape(len(inputs), -1) * gate
    return inputs.T @ back, np.einsum("bk,bkh->kh", errors, hidden), back.sum(axis=0), errors.sum(axis=0)


def logistic(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


class _Adam:
    def __init__(self, parameters: Sequence[np.ndarray], decay: float) -> None:
        self.parameters, self._decay, self._steps = parameters, decay, 0
        self._momenta, self._squares = ([np.zeros_like(array) for array in parameters] for _ in range(2))

    def step(self, gradients: Sequence[np.ndarray], rate: float) -> None:
        self._steps += 1
        rate *= (1 - 0.99**self._steps) ** 0.5
        for array, gradient, momentum, square in zip(
            self.parameters, gradients, self._momenta, self._squares, strict=True
        ):
            decay = self._decay if array.ndim == 2 else 0.0
            _update(array.ravel(), gradient.ravel(), momentum.ravel(), square.ravel(), decay, rate)


@kernel
def _update(
    values: np.ndarray, gradients: np.ndarray, momenta: np.ndarray, squares: np.ndarray, decay: float, rate: float
) -> None:
    """One step of Adam on float32 vectors, in place."""
    for i in range(len(values)):
        gradient = gradients[i] + np.float32(decay) * values[i]
        momenta[i] += np.float32(0.1) * (gradient - momenta[i])
        squares[i] += np.float32(0.01) * (gradient * gradient - squares[i])
        values[i] -= np.float32(rate) * momenta[i] / (np.sqrt(squares[i]) + np.float32(1e-7))
