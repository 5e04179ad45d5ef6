"""Pretraining on two folders made from the example."""

import gzip
import shutil

import numpy as np
import pytest

import phylocrf
from phylocrf.dataset import Dataset
from phylocrf.genome.genetic_code import GeneticCode, read_codons
from phylocrf.model.pretrained import GENOME, Pretrained
from phylocrf.training.pretraining.windows import LabelledGenome, draw, loss_tables
from tests.conftest import ROOT


@pytest.fixture(scope="module")
def corpus(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    for name, half in (("seen", small.test), ("unseen", small.train)):
        (folder / name).mkdir()
        shutil.copy(half.genome, folder / name / "genome.fa")
        (folder / name / "genes.gff3.gz").write_bytes(gzip.compress(half.genes.read_bytes()))
    return folder


def test_it_goes_on_from_what_ships_and_a_model_keeps_its_network(small, corpus, tmp_path):
    pytest.importorskip("torch")
    phylocrf.pretrain(corpus, path := tmp_path / "clade.npz", held_out=["unseen"], minutes=0.02, threads=1)
    shipped, new = Pretrained.load(), Pretrained.load(path)
    assert new.species == (*shipped.species, "seen", "unseen")
    assert not np.array_equal(new.network.parameters["stem"], shipped.network.parameters["stem"])
    assert new.tables[GENOME] != shipped.tables[GENOME]
    assert new.tables["alignment"] == shipped.tables["alignment"]
    phylocrf.train(genome=small.train.genome, pretrained=path).save(tmp_path / "clade.model")
    model = phylocrf.Model.load(tmp_path / "clade.model")
    assert np.array_equal(model.sensors.families["pretrained"].parameters["stem"], new.network.parameters["stem"])
    assert phylocrf.evaluate(small.train.genes, model.predict(small.train.genome)).exon.f1 > 75


def test_labels_mark_frames_introns_and_signals_on_both_strands(small):
    code = GeneticCode.from_ncbi(1)
    with Dataset.open(genome=small.test.genome) as dataset:
        genome = LabelledGenome.of(dataset, dataset.read_genes(small.test.genes), list(dataset.lengths), code)
    _, labels = draw([genome], 40, np.random.default_rng(0))
    truth, weights = (table[labels] for table in loss_tables())
    starts, donors, acceptors, stops = (truth * (weights > 0))[..., 4:].sum(axis=(0, 1))
    assert starts == pytest.approx(stops, rel=0.3)
    assert donors == pytest.approx(acceptors, rel=0.1)
    assert starts > 20
    assert ((weights[:, :-2, 4:] > 0).any(axis=2) >= truth[:, :-2, 4]).all()  # each signal lies on its motif
    first_bases = np.flatnonzero(genome.labels & 1)
    assert code.is_stop[read_codons(genome.bases)[first_bases]].mean() < 0.01


def test_mistakes_are_named(corpus, tmp_path):
    for folder, options, message in (
        (ROOT / "docs", {}, "expected a folder with genome.fa"),
        (corpus, {"held_out": ["nobody"]}, "no folder named nobody"),
        (corpus, {"minutes": 0}, "no sequence is left"),
        (corpus, {"minutes": 0, "from_scratch": True}, "from scratch"),
    ):
        with pytest.raises(phylocrf.InputError, match=message):
            phylocrf.pretrain(folder, tmp_path / "clade.npz", **options)
    assert not list(tmp_path.iterdir())
