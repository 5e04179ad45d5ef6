"""A model file of any released format opens whole, and predicts what it did."""

from pathlib import Path

import pytest

from phylocrf import Model
from phylocrf.formats.annotation import read_genes
from phylocrf.formats.archive import VERSION
from tests.test_evidence_features import write_tracks

MODELS = Path(__file__).parent / "models"


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_it_predicts_the_same_genes(small, tmp_path, version):
    model = Model.load(MODELS / f"version-{version}.model.gz")
    genes = model.predict(small.test.genome, small.test.alignment, evidence=write_tracks(small.test, tmp_path))
    expected = read_genes(MODELS / f"version-{version}.gff3.gz")
    assert len(expected) > 40
    for now, then in zip(genes, expected, strict=True):
        assert now.transcripts[0].exons == then.transcripts[0].exons
        assert now.transcripts[0].score == pytest.approx(then.transcripts[0].score, abs=0.01)
