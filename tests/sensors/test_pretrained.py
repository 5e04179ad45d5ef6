"""The pretrained network: its arithmetic, its tiles, and what it sees."""

from dataclasses import replace

import numpy as np
import pytest

from phylocrf.dataset import Dataset
from phylocrf.genome.genetic_code import STANDARD_CODE
from phylocrf.genome.region import Span
from phylocrf.grammar.strand import both_strands
from phylocrf.model.pretrained import SHIPPED, Pretrained
from phylocrf.sensors.sequence import pretrained, unet, winograd
from tests.sensors.test_sensors import strands_of

NETWORK = Pretrained.load().network
PARAMETERS = unet.prepared(NETWORK.parameters)


@pytest.mark.parametrize("steps", [1, 3, 4, 5, 8, 14])
def test_the_convolution_equals_its_definition(steps):
    random = np.random.default_rng(0)
    inputs, matrix, bias = (random.normal(size=shape).astype(np.float32) for shape in ((2, steps, 3), (9, 4), 4))
    padded = np.pad(inputs, ((0, 0), (1, 1), (0, 0)))
    expected = [[row[step : step + 3].ravel() @ matrix + bias for step in range(steps)] for row in padded]
    assert winograd.convolve(inputs, winograd.transformed(matrix), bias) == pytest.approx(np.array(expected), abs=1e-4)


def test_numpy_equals_pytorch():
    torch = pytest.importorskip("torch")
    from phylocrf.training.pretraining.network import logits

    hexamers = np.random.default_rng(0).integers(4000, size=(2, 3 * unet.CELL))
    expected = logits(
        {name: torch.tensor(values) for name, values in NETWORK.parameters.items()},
        torch.tensor(hexamers),
        torch.float32,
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


def test_a_base_has_the_same_scores_in_any_region_and_they_are_worked_out_once(small, monkeypatch):
    def levels(span, memo=None):
        region = replace(dataset.region([span]), memo=memo)
        plus, minus = (np.column_stack(NETWORK.levels(strand)) for strand in both_strands(region, STANDARD_CODE, None))
        return np.hstack([plus, minus[::-1]]).astype(int)

    with Dataset.open(genome=small.test.genome) as dataset:
        whole, part = Span(small.test.sequence, 0, 150_000), Span(small.test.sequence, 10_001, 140_002)
        expected = levels(whole)
        assert np.abs(levels(part, dataset.genome.memo)[3000:-3000] - expected[13_001:137_002]).max() <= 1
        assert (levels(whole, dataset.genome.memo) == expected).all()
        monkeypatch.delattr(unet, "logits")
        assert (levels(whole, dataset.genome.memo.read_only()) == expected).all()


def test_what_ships_is_small():
    assert SHIPPED.stat().st_size < 5e6
