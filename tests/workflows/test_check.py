import pytest

from phylocrf.errors import InputError
from phylocrf.workflows.check import check
from tests.formats.made_up import EVIDENCE, GENOME, GFF3, Row, fasta, maf, write


def test_report(tmp_path):
    block = [Row("a.chr1", 0, "+", 300, "C" * 20), Row("b.s", 0, "+", 99, "C" * 12 + "AAA-----")]
    report = check(
        genome=write(tmp_path / "genome", fasta(GENOME | {"chr2": "acgt" * 25 + "N" * 100})),
        alignment=write(tmp_path / "alignment", maf([block])),
        tree=write(tmp_path / "tree", "(a,b);"),
        genes=write(tmp_path / "genes", GFF3.replace("Parent=t2", "Parent=t2;partial=true")),
        evidence=write(tmp_path / "evidence", EVIDENCE["star"]),
    )
    assert str(report).splitlines() == [
        "genome     a: 500 bases in 2 sequences, 20.0% unknown",
        "soft mask  25.0% is lower case",
        "informant  b: covers 3.8%, 80.0% identical",
        "genes      1 of 2 usable",
        "           1 left out: partial",
        "evidence   transcripts: 3 records of transcripts on 1 sequences, 3 distinct introns, typical depth 3",
    ]


def test_no_usable_gene(tmp_path):
    genes = write(tmp_path / "genes", GFF3.replace("Parent=t", "partial=true;Parent=t"))
    with pytest.raises(InputError, match=r"no gene is usable \(2 partial\)"):
        check(genome=write(tmp_path / "genome", fasta(GENOME)), genes=genes)


def test_with_a_model_it_checks_what_predict_would(small, small_model, tmp_path):
    report = check(model=small_model, genome=small.test.genome, alignment=small.test.alignment)
    assert tuple(report.informants) == small_model.informants
    with pytest.raises(InputError, match="trained without evidence"):
        check(model=small_model, genome=small.test.genome, evidence=write(tmp_path / "evidence", EVIDENCE["star"]))
