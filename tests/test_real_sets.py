"""The whole product on the small benchmark sets. Each floor is within 3 of the figure in docs/accuracy.md."""

import pytest

import phylocrf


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
