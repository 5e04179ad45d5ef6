"""The whole product on the small benchmark sets. Each floor is within 3 of the figure in docs/accuracy.md."""

import pytest

import phylocrf
from tests.conftest import ROOT


@pytest.mark.parametrize(
    ("name", "known", "gene_f1", "exon_f1"),
    [
        ("aspergillus", True, 86, 94),
        ("aspergillus", False, 83.5, 92.5),
        ("cryptococcus", True, 76, 92),
        ("cryptococcus", False, 69, 89.5),
        ("drosophila", False, 73, 84),
    ],
)
def test_accuracy_with_default_settings(shared, name, known, gene_f1, exon_f1):
    def files(part):
        alignment = shared / "data" / name / part / "alignment.maf.gz"
        return {"genome": alignment.with_name("genome.fa.gz"), "alignment": [alignment] * alignment.exists()}

    train, test = (shared / "data" / name / part / "genes.gff3.gz" for part in ("train", "test"))
    scores = phylocrf.evaluate(
        test, phylocrf.train(train if known else None, **files("train")).predict(**files("test"))
    )
    assert scores.gene.f1 > gene_f1
    assert scores.exon.f1 > exon_f1


def test_a_close_relatives_faulty_proteins_do_no_harm(shared, program):
    program("diamond")
    example, proteins = (
        ROOT / "alignments" / "example" / "test",
        shared / "data" / "arabidopsis" / "relatives" / "aarenosa.faa.gz",
    )
    genome = example / "genome.fa.gz"
    plain, informed = (
        phylocrf.evaluate(
            example / "genes.gff3.gz", phylocrf.train(genome=genome, evidence=given).predict(genome, evidence=given)
        )
        for given in ([], proteins)
    )
    assert informed.gene.f1 > plain.gene.f1 - 1
