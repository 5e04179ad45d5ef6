import os
import shutil
from pathlib import Path

import pytest

import phylocrf
from phylocrf.dataset import Dataset, genome
from phylocrf.dataset.stored import STORE
from phylocrf.errors import InputError
from phylocrf.formats.genes.write import write_genes
from phylocrf.genome.genes import Gene, Transcript


@pytest.fixture
def files(small, tmp_path):
    files = {name: shutil.copy(getattr(small.test, name), tmp_path) for name in ("genome", "alignment")}
    phylocrf.check(**files, store=tmp_path / "store")
    return files


def fingerprint(**inputs):
    with Dataset.open(**inputs) as dataset:
        return dataset.fingerprint, dataset.genome.is_masked, dataset.alignment.aligned


def test_a_store_gives_what_its_files_give_without_reading_them(small, files, tmp_path, monkeypatch):
    rows = [line.split() for line in small.test.alignment.read_text().splitlines() if line.startswith("s alyrata")]
    spans = [(row[1], int(row[2]), int(row[2]) + 90) for row in rows if row[4] == "+"]
    with (tmp_path / "theirs.gff3").open("w") as stream:
        genes = (Gene(f"g{n}", (Transcript(name, "+", ((a, b),)),)) for n, (name, a, b) in enumerate(spans))
        write_genes(genes, stream, {})
    (tmp_path / "pair.nwk").write_text("(athaliana:0.1,alyrata:0.1);")
    sources = {"informant_genes": {"alyrata": tmp_path / "theirs.gff3"}, "evidence": small.test.genes}
    cases = [{}, {"tree": small.tree, **sources}, {"tree": tmp_path / "pair.nwk"}]
    expected = [fingerprint(**files, **case) for case in cases]
    monkeypatch.delattr(genome, "read_fasta")
    assert [fingerprint(genome=files["genome"], alignment=tmp_path / "store", **case) for case in cases] == expected
    os.utime(files["genome"], (0, 0))
    Path(files["alignment"]).unlink()
    assert fingerprint(alignment=tmp_path / "store") == expected[0]


@pytest.mark.parametrize("changed", ["genome", "alignment"])
def test_a_stale_store_is_refused_and_can_be_made_again(files, tmp_path, changed):
    with Path(files[changed]).open("a") as stream:
        stream.write("\n")
    with pytest.raises(InputError, match=f"stale, since .*{changed}"):
        Dataset.open(alignment=tmp_path / "store")
    phylocrf.check(**files, store=tmp_path / "store")
    assert fingerprint(alignment=tmp_path / "store") == fingerprint(**files)


def test_what_does_not_fit_a_store_is_refused(small, files, tmp_path):
    store = tmp_path / "store"
    assert fingerprint(genome=small.test.genome, alignment=store)
    for message, inputs in {
        "not made with the genome": {"genome": small.train.genome, "alignment": store},
        "target is athaliana": {"target": "alyrata", "alignment": store},
        "with others": {"alignment": [store, files["alignment"]]},
        "holds no stored alignment": {"alignment": tmp_path},
    }.items():
        with pytest.raises(InputError, match=message):
            Dataset.open(**inputs)
    with pytest.raises(InputError, match="none of the genome's sequences"):
        phylocrf.check(genome=small.train.genome, alignment=files["alignment"], store=tmp_path / "failed")
    assert not (tmp_path / "failed").exists()
    os.truncate(store / STORE, 5000)
    with pytest.raises(InputError, match="damaged"):
        Dataset.open(alignment=store)
    (store / STORE).write_text("mine")
    with pytest.raises(InputError, match="will not be overwritten"):
        phylocrf.check(**files, store=store)
