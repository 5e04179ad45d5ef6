"""The pretrained network: its arithmetic, its tiles, and what it sees."""

import numpy as np
import pytest

from phylocrf.dataset import Dataset
from phylocrf.genome.region import Span
from phylocrf.model.pretrained import SHIPPED, Pretrained
from phylocrf.sensors.sequence import pretrained, unet
from tests.sensors.test_sensors import strands_of

NETWORK = Pretrained.load().network
PARAMETERS = {name: values.astype(np.float32) for name, values in NETWORK.parameters.items()}


def test_the_convolution_equals_its_definition():
    random = np.random.default_rng(0)
    inputs, matrix, bias = (random.normal(size=shape).astype(np.float32) for shape in ((2, 7, 3), (9, 4), 4))
    padded = np.pad(inputs, ((0, 0), (1, 1), (0, 0)))
    expected = [[row[step : step + 3].ravel() @ matrix + bias for step in range(7)] for row in padded]
    assert unet._convolve(inputs, matrix, bias) == pytest.approx(np.array(expected), abs=1e-5)


def test_numpy_equals_pytorch():
    torch = pytest.importorskip("torch")
    from phylocrf.training.pretraining.network import logits

    hexamers = np.random.default_rng(0).integers(4000, size=(2, 3 * unet.CELL))
    expected = logits(
        {name: torch.tensor(values) for name, values in PARAMETERS.items()}, torch.tensor(hexamers), torch.float32
    )
    assert unet.logits(PARAMETERS, hexamers) == pytest.approx(expected.numpy(), abs=1e-3)


def test_tiles_give_the_scores_of_the_whole_and_frames_are_found(small):
    length = 400 * unet.CELL
    with Dataset.open(genome=small.test.genome) as dataset:
        strand, genes = (
            strands_of(dataset.bases(Span(small.test.sequence, 0, length)))[0],
            dataset.read_genes(small.test.genes),
        )
    states, signals = (pretrained.LOG_ODDS[levels] for levels in NETWORK.levels(strand))
    whole = unet.logits(PARAMETERS, strand.hexamers[None])[0].clip(*pretrained.LOG_ODDS[[0, -1]])
    assert np.quantile(np.abs(states - whole[:, : unet.STATES]), 0.99) < 0.1
    plus = [gene.transcripts[0] for gene in genes if gene.strand == "+" and gene.end < length]
    coding = np.concatenate([np.arange(*exon) for transcript in plus for exon in transcript.exons])
    assert np.mean(states[coding, :3].argmax(axis=1) == np.arange(len(coding)) % 3) > 0.9
    donors = [start for transcript in plus for start, _ in transcript.introns]
    assert signals[donors] == pytest.approx(whole[donors, unet.STATES + 1], abs=0.3)
    assert np.median(signals[donors]) > 0


def test_what_ships_is_small():
    assert SHIPPED.stat().st_size < 5e6
