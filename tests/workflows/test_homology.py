import re

import pytest

import phylocrf
from phylocrf.errors import InputError


@pytest.fixture
def lyrata(small, tmp_path):
    """One made-up gene within the first aligned row."""
    row = re.search(r"s alyrata\.(\S+) (\d+) \d{3,} \+", small.train.alignment.read_text())
    assert row
    (path := tmp_path / "lyrata.gff3").write_text(
        f"{row[1]}\t.\tCDS\t{int(row[2]) + 1}\t{int(row[2]) + 90}\t.\t+\t0\tID=a\n"
    )
    return path


def test_check_counts_the_homologs(small, lyrata):
    half = small.train
    report = phylocrf.check(genome=half.genome, alignment=half.alignment, informant_genes={"alyrata": lyrata})
    assert "from 1 of alyrata" in report.tracks["informant_genes"]


def test_a_model_takes_only_the_sources_of_its_training(small, small_model, lyrata):
    with pytest.raises(InputError, match="trained without an informant's genes"):
        small_model.predict(small.train.genome, small.train.alignment, informant_genes={"alyrata": lyrata})


def test_an_experiment_takes_an_informants_genes(small, lyrata, tmp_path):
    half = small.train
    files = f"genome: {half.genome}, alignment: {half.alignment}, genes: {half.genes}"
    part = f"{{{files}, informant_genes: {{alyrata: {lyrata.name}}}}}"
    (plan := tmp_path / "plan.yaml").write_text(f"train: {part}\ntest: {part}\nmodels: {{usual: {{}}}}\n")
    phylocrf.run_experiment(plan, tmp_path / "out", threads=1)
    assert phylocrf.Model.load(tmp_path / "out" / "usual.model").tracks == {"informant_genes": "informant_genes"}
