"""A model file of any released format opens whole, and predicts what it did."""

import gzip
import json
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest

from phylocrf import Model, evaluate
from phylocrf.formats.genes.read import read_genes
from phylocrf.model.file import MODEL_FILE, encode_model
from tests.sensors.test_evidence import write_tracks

MODELS = Path(__file__).parents[1] / "models"


@pytest.mark.parametrize("version", range(1, MODEL_FILE.version + 1))
def test_it_predicts_the_same_genes(small, tmp_path, version):
    model = Model.load(MODELS / f"version-{version}.model.gz")
    genes = model.predict(small.test.genome, small.test.alignment, evidence=write_tracks(small.test, tmp_path))
    expected = read_genes(MODELS / f"version-{version}.gff3.gz")
    assert len(expected) > 40
    for now, then in zip(genes, expected, strict=True):
        assert now.transcripts[0].exons == then.transcripts[0].exons
        assert now.transcripts[0].score == pytest.approx(then.transcripts[0].score, abs=0.01)


def test_the_present_version_is_written_as_it_was_stored():
    stored = MODELS / f"version-{MODEL_FILE.version}.model.gz"
    then, now = (
        np.load(BytesIO(data))["model"].tobytes()
        for data in (gzip.decompress(stored.read_bytes()), encode_model(Model.load(stored)))
    )
    then, now = json.loads(then)["content"], json.loads(now)["content"]
    switches = then["settings"].pop("features")
    assert now["settings"].pop("features").items() >= switches.items()  # a new family only adds a switch
    assert now == then


def test_a_model_of_version_1_does_not_take_a_thin_library_for_denial(small, tmp_path):
    model = Model.load(MODELS / "version-1.model.gz")
    write_tracks(small.test, tmp_path)
    (thin := tmp_path / "thin").write_text((tmp_path / "reads").read_text().splitlines()[0] + "\n")
    none, few = (
        evaluate(small.test.genes, model.predict(small.test.genome, evidence=given)) for given in ([], f"reads={thin}")
    )
    assert few.gene.f1 >= none.gene.f1
