import json
import random
import subprocess
import sys
from dataclasses import astuple, replace

import pytest

from phylocrf.errors import InputError
from phylocrf.evaluation import evaluate
from phylocrf.formats.genes.read import read_genes
from phylocrf.formats.genes.write import write_genes
from phylocrf.genome.genes import Gene, Transcript
from tests.formats.made_up import GFF3, GTF, table, write


def gene(*exons, strand="+"):
    return Gene("g", (Transcript("c", strand, exons),))


def test_rates_by_hand():
    isoforms = Gene("g", gene((0, 10), (20, 30)).transcripts + gene((0, 10), (25, 40)).transcripts)
    result = evaluate([isoforms, gene((100, 130))], [gene((0, 10), (20, 30)), gene((100, 130), strand="-")])
    assert astuple(result.gene) == (50, 50, 50, 2, 2)
    assert astuple(result.exon) == pytest.approx((50, 200 / 3, 400 / 7, 4, 3))
    assert astuple(result.nucleotide) == pytest.approx((100 / 3, 40, 400 / 11, 60, 50))
    assert str(result).splitlines()[1].split() == ["gene", "50.0", "50.0", "50.0", "2", "2"]


def test_files_and_empty_sets(tmp_path):
    assert evaluate(write(tmp_path / "a", GFF3), write(tmp_path / "b", GTF)).gene.f1 == 100
    assert evaluate(tmp_path / "a", []).nucleotide.f1 == 0
    with pytest.raises(InputError, match="no coding genes"):
        evaluate(tmp_path / "a", tmp_path / "b", sequences=["chr9"])


def test_one_sequence_may_be_named_without_a_list():
    genes = [Gene("g", (Transcript(name, "+", ((0, 30),)),)) for name in ("chr1", "chr10")]
    assert evaluate(genes, genes, sequences="chr10").gene.reference == 1


def test_a_missing_stop_codon_is_pointed_out(caplog):
    evaluate([gene((0, 30))], [gene((0, 27))])
    assert "predictions leave the stop codon out" in caplog.text


@pytest.mark.parametrize(
    ("predicted", "expected"),
    [
        ([gene((10, 20), (50, 60), (80, 90))], {}),
        ([gene((25, 45))], {"missed": 1, "spurious": 1}),
        ([gene((10, 20), (50, 60), (80, 90), strand="-")], {"missed": 1, "spurious": 1}),
        ([gene((4, 20), (50, 60), (80, 90))], {"start only": 1}),
        ([gene((10, 20), (53, 60), (80, 90))], {"exon boundary": 1}),
        ([gene((10, 20), (80, 90))], {"exon missing or extra": 1}),
        ([gene((10, 25)), gene((50, 60), (80, 90))], {"split": 1}),
        ([gene((10, 20), (50, 60), (80, 85), (205, 230))], {"fused": 2}),
    ],
)
def test_error_classes(predicted, expected):
    neighbour = gene((200, 230))
    others = [] if "fused" in expected else [neighbour]
    errors = evaluate([gene((10, 20), (50, 60), (80, 90)), neighbour], predicted + others).errors
    assert {name: len(cases) for name, cases in errors.items() if cases} == expected


def test_differences_as_a_table_and_as_bed(tmp_path):
    reference = [replace(gene((10, 40)), name="-a"), gene((100, 130)), replace(gene((200, 230)), name="b c")]
    result = evaluate(reference, [gene((4, 40)), gene((50, 80), strand="-"), gene((100, 130))])
    result.write_differences(tmp_path / "a.tsv")
    result.write_differences(tmp_path / "a.bed")
    assert (tmp_path / "a.tsv").read_text() == table(
        ("class", "sequence", "start", "end", "strand", "reference", "predicted"),
        ("start only", "c", 5, 40, "+", "'-a", "g"),
        ("spurious", "c", 51, 80, "-", "", "g"),
        ("missed", "c", 201, 230, "+", "b%20c", ""),
    )
    assert (tmp_path / "a.bed").read_text() == table(
        "c 4 40 start_only:-a 0 +", "c 50 80 spurious:g 0 -", "c 200 230 missed:b%20c 0 +"
    )


def test_differences_never_replace_an_input(tmp_path):
    result = evaluate(write(tmp_path / "a", GFF3), write(tmp_path / "b", GTF))
    for name in "ab":
        with pytest.raises(InputError, match="is an input"):
            result.write_differences(tmp_path / name)


def test_pairing_narrows_the_interval():
    rng = random.Random(0)
    reference = [gene((start, start + 30)) for start in range(0, 100_000, 100)]
    better = [one if rng.random() < 0.7 else gene((one.start + 3, one.end)) for one in reference]
    worse = [one if rng.random() < 0.98 else gene((one.start + 6, one.end)) for one in better]
    first, second = evaluate(reference, better), evaluate(reference, worse)
    low, high = first.interval()
    assert low < first.gene.f1 < high
    assert high - low == pytest.approx(2 * 1.96 * 100 * (0.7 * 0.3 / 1000) ** 0.5, rel=0.2)  # As for a binomial.
    assert second.interval()[1] > low
    assert 0 < first.interval(baseline=second)[0] < first.gene.f1 - second.gene.f1
    assert first.interval("exon", baseline=first) == (0, 0)


def test_equals_the_benchmarks_scorer(shared, tmp_path):
    rng, reference = random.Random(0), shared / "data/arabidopsis/test/genes.gff3.gz"
    predicted = []
    for one in read_genes(reference):
        isoform = rng.choice(one.transcripts)
        exons = tuple((start - 3 * (rng.random() < 0.1), end) for start, end in isoform.exons if rng.random() < 0.95)
        predicted += [Gene(one.name, (replace(isoform, exons=exons),))] if exons else []
    with (tmp_path / "a.gff3").open("w") as stream:
        write_genes(predicted, stream, {})
    command = [sys.executable, shared / "tools/score.py", reference, tmp_path / "a.gff3", "--json"]
    assert evaluate(reference, tmp_path / "a.gff3").as_dict() == json.loads(subprocess.check_output(command))
