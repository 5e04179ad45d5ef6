"""The whole product on the two small benchmark sets."""

import pytest

import phylocrf


@pytest.mark.parametrize(("name", "gene_f1", "exon_f1"), [("aspergillus", 82, 92), ("cryptococcus", 68, 91)])
def test_accuracy_with_default_settings(shared, name, gene_f1, exon_f1):
    def files(part):
        alignment = shared / "data" / name / part / "alignment.maf.gz"
        return {"genome": alignment.with_name("genome.fa.gz"), "alignment": [alignment] * alignment.exists()}

    train, test = (shared / "data" / name / part / "genes.gff3.gz" for part in ("train", "test"))
    scores = phylocrf.evaluate(test, phylocrf.train(train, **files("train")).predict(**files("test")))
    assert scores.gene.f1 > gene_f1
    assert scores.exon.f1 > exon_f1
