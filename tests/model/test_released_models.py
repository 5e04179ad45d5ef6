"""A model file of any released format opens whole, and predicts what it did."""

from pathlib import Path

import pytest

from phylocrf import Model
from phylocrf.formats.genes.read import read_genes
from phylocrf.model.file import VERSION
from tests.sensors.test_evidence import write_tracks

MODELS = Path(__file__).parents[1] / "models"


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_it_predicts_the_same_genes(small, tmp_path, version):
    model = Model.load(MODELS / f"version-{version}.model.gz")
    genes = model.predict(small.test.genome, small.test.alignment, evidence=write_tracks(small.test, tmp_path))
    expected = read_genes(MODELS / f"version-{version}.gff3.gz")
    assert len(expected) > 40
    for now, then in zip(genes, expected, strict=True):
        assert now.transcripts[0].exons == then.transcripts[0].exons
        assert now.transcripts[0].score == pytest.approx(then.transcripts[0].score, abs=0.01)
