"""A small neural classifier: one hidden layer beside a linear term, trained by Adam with dropout."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import os


def _e(n, d):
    return type(d)(os.environ.get(n, d))


_HIDDEN = _e("HIDDEN", 32)
_BATCH = _e("BATCH", 128)
_EPOCHS = _e("EPOCHS", 6)
_FEWEST_STEPS = _e("FEWEST", 300)
_RATE = _e("RATE", 3e-3)
_DECAY = _e("DECAY", 20.0)
_DROPOUT = _e("DROP", 0.2)
_INPUT_DROPOUT = _e("IDROP", 0.1)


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
    random = np.random.default_rng(0)
    (rows, width), count = inputs.shape, learns.shape[1]
    mean = inputs.mean(axis=0, dtype=np.float64).astype(np.float32) if rows else np.zeros(width, np.float32)
    first = random.standard_normal((width, count * _HIDDEN), np.float32) * np.float32(_e("INIT", 0.05))
    second = random.standard_normal((count, _HIDDEN), np.float32) * np.float32(0.05)
    bias, constant = np.zeros(count * _HIDDEN, np.float32), np.zeros(count, np.float32)
    parameters = (first, second, bias, constant)
    momenta, squares = ([np.zeros_like(parameter) for parameter in parameters] for _ in range(2))
    steps = max(_EPOCHS * rows // _BATCH, _FEWEST_STEPS) if rows else 0
    order = np.concatenate(
        [np.empty(0, int), *(random.permutation(rows) for _ in range(steps * _BATCH // max(rows, 1) + 1))]
    )
    kept_inputs, kept_hidden = (
        (random.random((_BATCH + 997, size), np.float32) > rate) / np.float32(1 - rate)
        for size, rate in ((width, _INPUT_DROPOUT), (count * _HIDDEN, _DROPOUT))
    )
    truth, offsets, learns = (array.astype(np.float32) for array in (truth, offsets, learns))
    for step in range(steps):
        batch, masks = order[step * _BATCH : (step + 1) * _BATCH], slice(at := random.integers(997), at + _BATCH)
        given = (inputs[batch] - mean) * kept_inputs[masks]
        hidden = given @ first + bias
        gate = (hidden > 0) * kept_hidden[masks]
        hidden = (hidden * gate).reshape(_BATCH, count, _HIDDEN)
        logits = np.einsum("bkh,kh->bk", hidden, second) + constant + offsets[batch, None]
        errors = (0.5 + 0.5 * np.tanh(logits / 2) - truth[batch, None]) * learns[batch] / _BATCH
        back = (errors[:, :, None] * second).reshape(_BATCH, -1) * gate
        gradients = (given.T @ back, np.einsum("bk,bkh->kh", errors, hidden), back.sum(axis=0), errors.sum(axis=0))
        rate = _RATE * min(1, 2 - 2 * step / steps) * (1 - 0.99 ** (step + 1)) ** 0.5
        for parameter, gradient, momentum, square in zip(parameters, gradients, momenta, squares, strict=True):
            if parameter.ndim == 2:
                gradient += _DECAY / rows * parameter
            momentum += 0.1 * (gradient - momentum)
            square += 0.01 * (gradient * gradient - square)
            parameter -= rate * momentum / (np.sqrt(square) + 1e-7)
    bias -= mean @ first
    units = np.arange(count * _HIDDEN).reshape(count, _HIDDEN)
    return [Network(first[:, own].copy(), bias[own], second[k], float(constant[k])) for k, own in enumerate(units)]
