import pytest

from phylocrf.dataset import Dataset
from phylocrf.errors import InputError
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.prediction.result import Prediction


def test_a_prediction_never_replaces_its_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (genome := tmp_path / "genome.fa").write_text(">c\nACGT\n")
    with Dataset.open(genome="genome.fa") as dataset:
        prediction = Prediction([], dataset.lengths, GeneticCode.from_ncbi(1), dataset.paths)
    monkeypatch.chdir(tmp_path.parent)
    for output in "genes", "proteins", "cds":
        with pytest.raises(InputError, match="is an input"):
            prediction.write(**{output: genome})
    assert genome.read_text() == ">c\nACGT\n"
