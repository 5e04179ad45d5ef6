"""A small U-Net that reads one strand of bare sequence, and scores coding frames, introns and signals at each base.

Its levels have strides of 3, 9, 27, 81 and 243 bases, so a reading frame stays in the same channels throughout.
`forward` serves NumPy arrays in prediction and PyTorch tensors in pretraining.
"""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from phylocrf.genome.genetic_code import CODONS
from phylocrf.genome.rules import MOTIFS
from phylocrf.sensors.sequence import winograd
from phylocrf.sensors.sequence.markov import HEXAMERS

STATES = 4
"""The first outputs: the log-odds of the three places in a codon, and of an intron. One for each signal follows."""
OUTPUTS = STATES + 4

_EMBEDDING = 8
_CHANNELS = (32, 56, 80, 112, 128)  # about 11,000 multiply-adds a base, which is what prediction has time for
_BOTTOM = 3  # further layers at the longest stride, each of which sees one cell further
CELL = 3 ** len(_CHANNELS)
"""The longest stride. An input is a whole number of cells."""

Parameters = Mapping[str, Any]
Convolve = Callable[[Any, Any, Any], Any]
"""From (batch, steps, in), a matrix and a bias (out,) to (batch, steps, out). Beyond either end are zeros."""


def signal_kinds() -> np.ndarray:
    """For each codon, and NO_CODON: the output that scores a motif which begins like it, or 0 if there is none."""
    beginnings = (*MOTIFS.values(), ("TAA", "TAG", "TGA"))
    matches = np.array([[codon.startswith(motifs) for motifs in beginnings] for codon in (*CODONS, "")])
    return matches @ np.arange(STATES, OUTPUTS)


def shapes() -> dict[str, tuple[int, int]]:
    """Of each matrix. All but the embedding also have a bias, named NAME.bias."""
    matrices = {"embedding": (HEXAMERS, _EMBEDDING), "stem": (9 * _EMBEDDING, _CHANNELS[0])}
    for level, (fine, coarse) in enumerate(pairwise(_CHANNELS)):
        matrices |= {f"down{level}": (3 * fine, coarse), f"encode{level}": (3 * coarse, coarse)}
        matrices |= {f"up{level}": (coarse, 3 * fine), f"decode{level}": (3 * fine, fine)}
    matrices |= {f"bottom{depth}": (3 * _CHANNELS[-1], _CHANNELS[-1]) for depth in range(_BOTTOM)}
    return matrices | {"head": (_CHANNELS[0], 3 * OUTPUTS)}


def forward(parameters: Parameters, embedded: Any, convolve: Convolve, relu: Callable[[Any], Any]) -> Any:
    """(batch, bases, OUTPUTS), from the embedding of the hexamer that ends at each base."""

    def layer(name: str) -> tuple[Any, Any]:
        return parameters[name], parameters[f"{name}.bias"]

    def dense(name: str, inputs: Any) -> Any:
        matrix, bias = layer(name)
        outputs = inputs.reshape(-1, len(matrix)) @ matrix
        outputs += bias
        return outputs.reshape(len(inputs), -1, len(bias))

    def residual(name: str, inputs: Any) -> Any:
        return inputs + convolve(relu(inputs), *layer(name))

    def in_threes(steps: Any) -> Any:
        return steps.reshape(len(steps), -1, 3 * steps.shape[2])

    hidden, skips = convolve(in_threes(embedded), *layer("stem")), []
    for level in range(len(_CHANNELS) - 1):
        skips.append(hidden)
        hidden = residual(f"encode{level}", dense(f"down{level}", in_threes(relu(hidden))))
    for depth in range(_BOTTOM):
        hidden = residual(f"bottom{depth}", hidden)
    for level, skip in reversed(list(enumerate(skips))):
        hidden = residual(f"decode{level}", skip + dense(f"up{level}", relu(hidden)).reshape(skip.shape))
    return dense("head", relu(hidden)).reshape(len(embedded), -1, OUTPUTS)


def prepared(parameters: Mapping[str, np.ndarray]) -> Parameters:
    """As `logits` takes them."""
    floats = {name: values.astype(np.float32) for name, values in parameters.items()}
    convolutions = (name for name in shapes() if name.startswith(("stem", "encode", "decode", "bottom")))
    return floats | {name: winograd.transformed(floats[name]) for name in convolutions}


def logits(parameters: Parameters, hexamers: np.ndarray) -> np.ndarray:
    """float32 (batch, bases, OUTPUTS), from (batch, bases)."""
    return forward(parameters, parameters["embedding"].take(hexamers, axis=0), winograd.convolve, _relu)


def _relu(inputs: np.ndarray) -> np.ndarray:
    return inputs.clip(0, np.inf)  # faster than np.maximum
