"""Models trained with each kind of evidence, here made up from the annotation."""

from dataclasses import replace

import numpy as np
import pytest

import phylocrf
from phylocrf.dataset import Dataset
from phylocrf.formats.genes.read import read_genes
from phylocrf.formats.genes.write import write_genes
from phylocrf.genome.genes import Gene
from phylocrf.genome.region import RECORD, A, C, Evidence, Hint, Span, T
from phylocrf.model.decoding import Decoding
from phylocrf.sensors.evidence.coverage import Coverage
from phylocrf.sensors.evidence.gene_tracks import GeneTrack
from phylocrf.sensors.evidence.junctions import Junctions
from phylocrf.sensors.evidence.numeric import Numbers
from phylocrf.sensors.terms import AtSites
from tests.grammar.test_grammar import graph_of
from tests.sensors.test_sensors import strands_of

TEXT = "C" * 100 + "ATGGAC" + "GT" + "C" * 60 + "AG" + "CCCTAA" + "C" * 20
INTRON = (106, 170)


def record(start, end, hint, value):
    row = np.zeros((), RECORD)
    row["start"], row["end"], row["hint"], row["strand"], row["value"] = start, end, hint, 1, value
    return row


def write_tracks(half, folder):
    """Reads for every second gene's introns, every third gene as a prediction, and a number that is high in exons."""
    transcripts = [gene.transcripts[0] for gene in read_genes(half.genes)]
    rows = {"reads": [], "other": [], "score": []}
    for number, transcript in enumerate(transcripts):
        for start, end in transcript.introns if number % 2 else ():
            rows["reads"].append(
                f"{transcript.sequence}\tx\tintron\t{start + 1}\t{end}\t.\t{transcript.strand}\t.\tmult=40;src=E"
            )
        for start, end in transcript.exons:
            if number % 2:
                rows["reads"].append(f"{transcript.sequence}\tx\tep\t{start + 1}\t{end}\t.\t.\t.\tmult=40;src=E")
            if number % 3 == 0:
                rows["other"].append(
                    f"{transcript.sequence}\tx\tCDS\t{start + 1}\t{end}\t.\t{transcript.strand}\t.\tParent=t{number}"
                )
            rows["score"].append(f"{transcript.sequence}\t{start}\t{end}\t{-5 - number % 7}")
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
    weights, curve = model.named_weights(), Numbers.prior("coding_percentile_50")
    assert curve[0] == 0
    assert weights["numbers:score.coding_percentile_50"] > weights["numbers:score.intron_percentile_50"] + 1
    evidence = write_tracks(small.test, tmp_path)
    none, *with_evidence = (
        phylocrf.evaluate(small.test.genes, model.predict(small.test.genome, evidence=given)).gene.f1
        for given in ([], evidence, *evidence)
    )
    assert 70 < none <= min(with_evidence)
    assert with_evidence[0] > none + 2


def test_given_no_evidence_it_predicts_as_a_model_trained_without(small, model):
    plain = phylocrf.train(small.train.genes, genome=small.train.genome, config={"features": {"mask": False}})
    chains = [{gene.transcripts[0].exons for gene in one.predict(small.test.genome)} for one in (model, plain)]
    assert len(chains[0] ^ chains[1]) <= 0.1 * len(chains[1])


def test_a_thin_library_is_no_worse_than_none(small, model, tmp_path):
    write_tracks(small.test, tmp_path)
    (thin := tmp_path / "thin").write_text("".join((tmp_path / "reads").read_text().splitlines(True)[::100]))
    none, few = (
        phylocrf.evaluate(small.test.genes, model.predict(small.test.genome, evidence=given))
        for given in ([], f"reads={thin}")
    )
    assert few.exon.f1 >= none.exon.f1 - 0.5


def test_a_model_that_trains_itself_gains_from_reads_of_half_its_genes(small, tmp_path):
    half, config = small.train, {"features": {"mask": False}}
    reads = write_tracks(half, tmp_path)[0]
    model = phylocrf.train(genome=half.genome, evidence=reads, config=config)
    informed, plain = (
        phylocrf.evaluate(half.genes, model.predict(half.genome, evidence=given)) for given in (reads, [])
    )
    assert informed.exon.f1 > plain.exon.f1


def measured(sensor, records, depth=1):
    """The features of the only gene of TEXT that are not 0."""
    bases = np.array(["ACGT".index(base) for base in TEXT], np.uint8)
    strand = replace(strands_of(bases)[0], evidence={sensor.track: Evidence("", depth, np.array(records, RECORD))})
    sites, found = replace(graph_of(TEXT).sites[0], junctions=np.array([INTRON])), {}
    for term in sensor.terms(strand):
        if isinstance(term, AtSites):
            found |= dict(zip(term.names, term.columns(sites)[0], strict=True))
    return {name: value for name, value in found.items() if value}


def test_a_junction_is_judged_by_its_reads_and_its_rivals():
    found = measured(
        Junctions("est"), [record(*INTRON, Hint.INTRON, 30), record(INTRON[0], 190, Hint.INTRON, 150)], 300
    )
    at_intron = {name: value for name, value in found.items() if name.startswith("intron") and "expressed" not in name}
    assert at_intron == pytest.approx(
        dict.fromkeys(
            ["intron_reads_30", "intron_depth_0.1", "intron_share_of_rival_0.2", "intron_share_of_locus_0.2"], 1
        ),
        abs=1e-5,
    )
    assert found["donor_share_1"] == found["acceptor_supported"] == 1


@pytest.mark.parametrize(
    ("start", "end", "holds"), [(100, 103, True), (90, 120, True), (101, 120, False), (90, 102, False)]
)
def test_a_hint_counts_where_it_holds_the_site(start, end, holds):
    found = measured(GeneTrack("other"), [record(start, end, Hint.START, 2), record(*INTRON, Hint.INTRON, 1)])
    assert found == dict.fromkeys(["intron", "donor", "acceptor", *["start", "start_twice"] * holds], 1)


def test_coverage_is_measured_beside_each_signal():
    found = measured(Coverage("est"), [record(80, 110, Hint.COVERAGE, 100), record(110, 130, Hint.COVERAGE, 1)])
    assert found == pytest.approx(
        {"start_covered_from_-50": 20 / 50, "donor_covered_from_-20": 1, "donor_covered_from_0": 4 / 20}
    )


def test_a_supported_intron_is_a_candidate_even_if_it_is_at_ac(small, model):
    genes = model.predict(small.test.genome)
    transcript = max(
        (gene.transcripts[0] for gene in genes if gene.strand == "+" and gene.end < 190_000),
        key=lambda transcript: len(transcript.exons) * transcript.posterior,
    )
    with Dataset.open(genome=small.test.genome) as dataset:
        region = dataset.region([Span(transcript.sequence, 0, transcript.end + 500)])
    start, end = minor = transcript.introns[len(transcript.introns) // 2]
    region.bases[[start, start + 1, end - 2, end - 1]] = A, T, A, C
    records = np.array([record(*intron, Hint.INTRON, 40) for intron in transcript.introns], RECORD)
    tracks = {
        name: Evidence(kind, 40, records[: len(records) * (name == "reads")]) for name, kind in model.tracks.items()
    }

    def found(inputs):
        parse = model.parse(replace(region, evidence=tracks), frozenset(inputs), Decoding())
        return [gene.transcripts[0] for gene in parse.genes if minor in gene.transcripts[0].introns]

    assert not found([])
    assert [other.supported_introns for other in found(["reads"])] == [len(transcript.introns)]


def test_genes_that_agree_only_by_chance_change_nothing(small, tmp_path, caplog):
    half, config = small.train, {"features": {"mask": False}}
    shifted = [Gene(gene.name, (gene.transcripts[0].moved(half.sequence, 1),)) for gene in read_genes(half.genes)]
    with (track := tmp_path / "shifted.gff3").open("w") as stream:
        write_genes(
            [
                replace(gene, transcripts=(replace(gene.transcripts[0], exons=gene.transcripts[0].exons[:1]),))
                for gene in shifted
            ],
            stream,
            {},
        )
    informed, plain = (phylocrf.train(genome=half.genome, evidence=given, config=config) for given in (track, []))
    assert "no more than by chance" in caplog.text
    assert informed.named_weights() == plain.named_weights()
