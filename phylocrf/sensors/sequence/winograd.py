"""Convolution of width 3 by Winograd's F(4, 3): six matrix products give four steps, where the plain way takes twelve.

With d six steps of the input and g the three taps, the four outputs are OUT ((TAPS g) * (IN d)).
"""

import numpy as np

from phylocrf.compiled import kernel

_STEPS, _POINTS = 4, 6
# By Toom-Cook interpolation: a polynomial's values at five points, and its leading coefficient.
_OUT, _TAPS, _VALUES = (
    np.vstack([np.vander([0, 1, -1, 0.5, -2], terms, increasing=True), np.eye(terms)[-1]]).astype(np.float32)
    for terms in (_STEPS, 3, _POINTS)
)
_IN = np.linalg.inv(_VALUES.astype(float)).T.astype(np.float32, order="C")


def transformed(matrix: np.ndarray) -> np.ndarray:
    """(6, in, out) for `convolve`, from the three taps as (3 * in, out)."""
    return np.tensordot(_TAPS, matrix.reshape(3, -1, matrix.shape[1]), 1)


def convolve(inputs: np.ndarray, taps: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """float32 (batch, steps, out), from (batch, steps, in). Beyond either end are zeros."""
    batch, steps, channels = inputs.shape
    points = np.empty((_POINTS, batch * -(-steps // _STEPS), channels), np.float32)
    _to_points(inputs, points)
    outputs = np.empty((batch, steps, len(bias)), np.float32)
    _from_points(points @ taps, bias, outputs)
    return outputs


@kernel
def _to_points(inputs: np.ndarray, points: np.ndarray) -> None:
    """points[:, group] = IN d, where d is each group of four steps with the step on either side."""
    batch, steps, channels = inputs.shape
    edge, group = np.empty(_POINTS * channels, np.float32), np.uint64(0)
    for row in range(batch):
        flat = inputs[row].ravel()
        for first in range(0, steps, _STEPS):
            begin = (first - 1) * channels
            if first > 0 and first + _STEPS < steps:
                window = flat[begin:]
            else:
                window, inside = edge, flat[max(begin, 0) : begin + len(edge)]
                edge[:] = 0
                for at in range(len(inside)):
                    edge[np.uint64(max(-begin, 0) + at)] = inside[at]
            for point in range(_POINTS):
                for channel in range(channels):
                    total = np.float32(0)
                    for step in range(_POINTS):
                        total += _IN[point, step] * window[np.uint64(step * channels + channel)]
                    points[point, group, channel] = total
            group += np.uint64(1)


@kernel
def _from_points(products: np.ndarray, bias: np.ndarray, outputs: np.ndarray) -> None:
    """Each group of four steps of the outputs = bias + OUT products[:, group]."""
    batch, steps, channels = outputs.shape
    group = np.uint64(0)
    for row in range(batch):
        for first in range(0, steps, _STEPS):
            for step in range(min(_STEPS, steps - first)):
                for channel in range(channels):
                    total = bias[channel]
                    for point in range(_POINTS):
                        total += _OUT[point, step] * products[point, group, channel]
                    outputs[row, np.uint64(first + step), channel] = total
            group += np.uint64(1)
