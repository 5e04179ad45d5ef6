"""Models trained with each kind of evidence, here made up from the annotation."""

from dataclasses import replace

import numpy as np
import pytest

import phylocrf
from phylocrf.dataset import Dataset
from phylocrf.formats.genes.read import read_genes
from phylocrf.genome.region import RECORD, A, C, Evidence, Hint, Span, T
from phylocrf.model.decoding import Decoding
from phylocrf.sensors.evidence.coverage import Coverage
from phylocrf.sensors.terms import AtSites
from tests.grammar.test_grammar import graph_of
from tests.sensors.test_sensors import strands_of

TEXT = "C" * 100 + "ATGGAC" + "GT" + "C" * 60 + "AG" + "CCCTAA" + "C" * 20


def write_tracks(half, folder):
    """Reads for every second gene's introns, every third gene as a prediction, and a number that is high in exons."""
    transcripts = [gene.transcripts[0] for gene in read_genes(half.genes)]
    rows = {"reads": [], "other": [], "score": []}
    for number, own in enumerate(transcripts):
        for start, end in own.introns if number % 2 else ():
            rows["reads"].append(f"{own.sequence}\tx\tintron\t{start + 1}\t{end}\t.\t{own.strand}\t.\tmult=40;src=E")
        for start, end in own.exons:
            if number % 2:
                rows["reads"].append(f"{own.sequence}\tx\tep\t{start + 1}\t{end}\t.\t.\t.\tmult=40;src=E")
            if number % 3 == 0:
                rows["other"].append(
                    f"{own.sequence}\tx\tCDS\t{start + 1}\t{end}\t.\t{own.strand}\t.\tParent=t{number}"
                )
            rows["score"].append(f"{own.sequence}\t{start}\t{end}\t{-5 - number % 7}")
    for name, lines in rows.items():
        (folder / name).write_text("\n".join(lines) + "\n")
    return [f"{name}={folder / name}" for name in rows]


@pytest.fixture(scope="module")
def model(small, tmp_path_factory):
    evidence = write_tracks(small.train, tmp_path_factory.mktemp("tracks"))
    return phylocrf.train(
        small.train.genes, genome=small.train.genome, evidence=evidence, config={"features": {"mask": False}}
    )


def test_each_track_is_learned_and_helps(small, model, tmp_path):
    assert model.tracks == {"reads": "transcripts", "other": "genes", "score": "numbers"}
    weights = model.named_weights()
    assert weights["coverage:reads.coding_covered"] > 0
    assert weights["predictions:other.coding_in_frame"] > 0
    evidence = write_tracks(small.test, tmp_path)
    none, *with_evidence = (
        phylocrf.evaluate(small.test.genes, model.predict(small.test.genome, evidence=own)).exon.f1
        for own in ([], evidence, *evidence)
    )
    assert 70 < none < min(with_evidence)


def test_given_no_evidence_it_predicts_as_a_model_trained_without(small, model):
    plain = phylocrf.train(small.train.genes, genome=small.train.genome, config={"features": {"mask": False}})
    assert model.situations[-1] == plain.situations[-1]
    assert [gene.transcripts[0].exons for gene in model.predict(small.test.genome)] == [
        gene.transcripts[0].exons for gene in plain.predict(small.test.genome)
    ]


def test_a_model_that_trains_itself_gains_from_aligned_proteins(small):
    half, config = small.train, {"features": {"mask": False}}
    model = phylocrf.train(genome=half.genome, evidence=half.genes, config=config)
    informed, plain = (
        phylocrf.evaluate(half.genes, model.predict(half.genome, evidence=own)) for own in (half.genes, [])
    )
    assert informed.gene.f1 > plain.gene.f1 + 3


def test_coverage_is_measured_beside_each_signal():
    bases = np.array(["ACGT".index(base) for base in TEXT], np.uint8)
    depths = np.array([(80, 110, Hint.COVERAGE, 0, 100), (110, 130, Hint.COVERAGE, 0, 1)], RECORD)
    strand = replace(strands_of(bases)[0], evidence={"est": Evidence("", 1, depths)})
    sites, found = graph_of(TEXT).sites[0], {}
    for term in Coverage("est").terms(strand):
        if isinstance(term, AtSites):
            found |= dict(zip(term.names, term.columns(sites)[0], strict=True))
    assert {name: share for name, share in found.items() if share} == pytest.approx(
        {"start_covered_from_-50": 20 / 50, "donor_covered_from_-20": 1, "donor_covered_from_0": 4 / 20}
    )


def test_a_supported_intron_is_a_candidate_even_if_it_is_at_ac(small, model):
    genes = model.predict(small.test.genome)
    own = max(
        (gene.transcripts[0] for gene in genes if gene.strand == "+"), key=lambda own: len(own.exons) * own.posterior
    )
    with Dataset.open(genome=small.test.genome) as dataset:
        region = dataset.region([Span(own.sequence, 0, own.end + 500)])
    start, end = minor = own.introns[len(own.introns) // 2]
    region.bases[[start, start + 1, end - 2, end - 1]] = A, T, A, C
    records = np.array([(*intron, Hint.INTRON, 1, 40) for intron in own.introns], RECORD)
    tracks = {
        name: Evidence(kind, 40, records[: len(records) * (name == "reads")]) for name, kind in model.tracks.items()
    }

    def found(inputs):
        parse = model.parse(replace(region, evidence=tracks), frozenset(inputs), Decoding())
        return [gene.transcripts[0] for gene in parse.genes if minor in gene.transcripts[0].introns]

    assert not found([])
    assert [other.supported_introns for other in found(["reads"])] == [len(own.introns)]
