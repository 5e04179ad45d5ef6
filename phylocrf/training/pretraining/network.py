"""Train the U-Net with PyTorch: Muon for the inner matrices, Adam for the rest."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from torch.nn import functional

from phylocrf.sensors.sequence import unet
from phylocrf.training.pretraining.windows import LabelledGenome, draw, loss_tables

log = logging.getLogger(__name__)

_BATCH = 16
_MUON_RATE, _ADAM_RATE, _DECAY = 0.004, 0.003, 0.02
_WARMING, _COOLING = 0.005, 0.7  # the shares of the time in which the rates rise from 0, and fall back to it
_CHECKPOINT_SECONDS = 240

Arrays = dict[str, np.ndarray]


def train_network(
    genomes: Sequence[LabelledGenome],
    start: Mapping[str, np.ndarray] | None,
    seconds: float,
    checkpoint: Callable[[Arrays], None],
) -> Arrays:
    """The parameters after so long, from `start` or from scratch. `checkpoint` is given them every few minutes."""
    random, device = np.random.default_rng(0), torch.device("cuda" if torch.cuda.is_available() else "cpu")
    parameters = {
        name: torch.tensor(values, dtype=torch.float32, device=device, requires_grad=True)
        for name, values in (start or _random_parameters(random)).items()
    }
    inner = {name for name in unet.shapes() if name not in ("embedding", "head")}
    optimisers = {
        _MUON_RATE: torch.optim.Muon([parameters[name] for name in sorted(inner)], weight_decay=_DECAY),
        _ADAM_RATE: torch.optim.Adam([values for name, values in parameters.items() if name not in inner]),
    }
    tables = [torch.tensor(table, device=device) for table in loss_tables()]

    def arrays() -> Arrays:
        return {name: values.detach().cpu().numpy().astype(np.float16) for name, values in parameters.items()}

    started = saved = time.monotonic()
    losses = []
    while (elapsed := (time.monotonic() - started) / seconds) < 1:
        hexamers, labels = (torch.tensor(drawn, device=device) for drawn in draw(genomes, _BATCH, random))
        truth, weights = (functional.embedding(labels, table) for table in tables)
        loss = functional.binary_cross_entropy_with_logits(logits(parameters, hexamers).float(), truth, weights)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters.values(), 0.1)
        for rate, optimiser in optimisers.items():
            optimiser.param_groups[0]["lr"] = rate * min(elapsed / _WARMING, 1, (1 - elapsed) / _COOLING)
            optimiser.step()
            optimiser.zero_grad()
        losses.append(loss.item())
        if time.monotonic() - saved > _CHECKPOINT_SECONDS:
            log.info("%.0f%% done: loss %.4f over %d steps", 100 * elapsed, np.mean(losses), len(losses))
            checkpoint(arrays())
            saved, losses = time.monotonic(), []
    return arrays()


def logits(
    parameters: Mapping[str, torch.Tensor], hexamers: torch.Tensor, precision: torch.dtype = torch.bfloat16
) -> torch.Tensor:
    embedded = functional.embedding(hexamers, parameters["embedding"]).to(precision)
    return unet.forward(
        {name: values.to(precision) for name, values in parameters.items()}, embedded, _convolve, torch.relu
    )


def _convolve(inputs: torch.Tensor, matrix: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    """As an image one pixel high with its channels last, for which PyTorch has its fastest kernels."""
    kernel = matrix.reshape(1, 3, -1, len(bias)).permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
    return functional.conv2d(inputs.transpose(1, 2)[:, :, None], kernel, bias, padding=(0, 1))[:, :, 0].transpose(1, 2)


def _random_parameters(random: np.random.Generator) -> Arrays:
    matrices = {name: random.normal(0, 0.8 * shape[0] ** -0.5, shape) for name, shape in unet.shapes().items()}
    biases = {f"{name}.bias": np.zeros(matrix.shape[1]) for name, matrix in matrices.items() if name != "embedding"}
    biases["head.bias"] -= 3  # most bases are none of these things
    return matrices | biases | {"embedding": _spelled_out(random)}


def _spelled_out(random: np.random.Generator) -> np.ndarray:
    """Embeddings that start as the sum of one vector for each codon, so that related hexamers start alike."""
    first, second = random.normal(0, 1, (2, 65, unet.shapes()["embedding"][1]))
    return (0.3 * first[:, None] + second).reshape(-1, first.shape[1])
