"""UTRs, isoforms and nested genes, from made-up reads of a made-up gene."""

import io
import subprocess

import numpy as np
import pytest

import phylocrf
from phylocrf.dataset import Dataset
from phylocrf.formats.genes.read import read_genes
from phylocrf.formats.genes.write import write_genes
from phylocrf.genome.genes import Gene, Transcript, between
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.region import SPACER, Hint, N, Span
from phylocrf.prediction.transcripts.excerpt import Excerpt
from phylocrf.prediction.transcripts.expression import Expression
from phylocrf.prediction.transcripts.isoforms import with_isoforms, with_support
from phylocrf.prediction.transcripts.nesting import with_hosts, with_nested
from phylocrf.prediction.transcripts.reading_frames import from_first_start
from phylocrf.prediction.transcripts.utrs import with_utrs
from tests.formats.made_up import fasta, table, write

LENGTH = 4000
EXONS = (200, 300), (500, 800), (900, 1020), (2400, 2900)
CODING = (560, 800), (900, 1020), (2400, 2580)
SKIPPING = EXONS[0], EXONS[1], EXONS[3]


def placed(parts, strand):
    return tuple(parts) if strand == "+" else tuple((LENGTH - end, LENGTH - start) for start, end in reversed(parts))


def gene(exons=CODING, strand="+"):
    return Gene("g", (Transcript("chr1", strand, placed(exons, strand), score=0.9),))


@pytest.fixture
def shown(tmp_path):
    """The region and its expression, given how many reads have each list of exons."""

    def shown(reads, strand="+", signal=None):
        letters = ["C"] * LENGTH
        motifs = [(560, "ATG"), (2577, "TAA"), *([(signal, "AATAAA")] if signal else [])]
        for at, text in motifs + [pair for a, b in between(EXONS) for pair in ((a, "GT"), (b - 2, "AG"))]:
            letters[at : at + len(text)] = text
        text = "".join(letters) if strand == "+" else "".join(letters)[::-1].translate(str.maketrans("ACGT", "TGCA"))
        rows = []
        for exons, count in reads.items():
            edges = np.ravel(placed(exons, strand))
            cigar = "".join(f"{size}{'MN'[step % 2]}" for step, size in enumerate(np.diff(edges)))
            rows += [("r", 0, "chr1", edges[0] + 1, 60, cigar, "*", 0, 0, "*", "*")] * count
        genome, sam = write(tmp_path / "genome.fa", fasta({"chr1": text})), write(tmp_path / "sam", table(*rows))
        with Dataset.open(genome=genome, evidence=sam) as dataset:
            region = dataset.region([Span("chr1", 0, LENGTH)])
        return region, Expression.of(list(region.evidence.values()), LENGTH)

    return shown


@pytest.mark.parametrize("strand", "+-")
def test_utrs_follow_the_reads_and_not_a_stray_junction(shown, strand):
    given = shown({EXONS: 30, ((2850, 2890), (3500, 3540)): 1}, strand)
    (found,) = with_utrs([gene(CODING, strand)], *given)
    assert found.transcripts[0].whole_exons == placed(EXONS, strand)
    assert found.transcripts[0].exons == placed(CODING, strand)


@pytest.mark.parametrize("strand", "+-")
def test_short_reads_end_at_a_poly_a_signal(shown, strand):
    given = shown({((2400, 2650),): 9, ((2650, 2900),): 9}, strand, signal=2920)
    (found,) = with_utrs([gene(CODING, strand)], *given)
    assert found.transcripts[0].utrs == placed([(2580, 2946)], strand)


def test_no_reads_no_utr_and_none_runs_into_a_neighbour(shown):
    assert with_utrs([gene()], *shown({((3500, 3600),): 9}, signal=2600)) == [gene()]
    reads = {EXONS: 30, ((2900, 2950),): 8, ((2950, 3900),): 30}
    left, right = with_utrs([gene(), gene([(400, 700)], "-")], *shown(reads))
    assert 2900 <= left.extent[1] <= right.extent[0] <= 2950


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize("long", [True, False])
def test_reads_show_a_skipped_exon(shown, strand, long):
    region, expression = shown({EXONS: 30, (SKIPPING if long else ((760, 800), (2400, 2440))): 10}, strand)
    genes, code = with_utrs([gene(CODING, strand)], region, expression), GeneticCode.from_ncbi(1)
    assert long or with_isoforms(genes, region, expression, code, False) == genes
    (found,) = with_isoforms(genes, region, expression, code, not long)
    best, other = with_support(found, expression).transcripts
    assert (other.whole_exons, other.exons) == (placed(SKIPPING, strand), placed(CODING[::2], strand))
    assert (best.reads, best.share, other.reads, other.share) == (30, 0.75, 10, 0.25)


@pytest.mark.parametrize("strand", "+-")
def test_translation_begins_at_the_first_covered_start(shown, strand):
    late = Gene("g", (gene([(903, 1020), CODING[2]], strand).transcripts[0].within(placed(EXONS, strand)),))
    for reads, expected in (({EXONS: 9}, CODING), ({EXONS: 1, EXONS[2:]: 9}, ((903, 1020), CODING[2]))):
        region, expression = shown(reads, strand)
        (found,) = from_first_start(late, region.bases, expression, GeneticCode.from_ncbi(1)).transcripts
        assert (found.exons, found.whole_exons) == (placed(expected, strand), placed(EXONS, strand))


def test_long_reads_give_a_gene_that_the_model_missed_and_join_one_that_it_split(shown):
    region, expression = shown({EXONS: 3})
    for genes in ([], [gene(CODING[:1]), gene(CODING[2:])]):
        (found,) = with_isoforms(genes, region, expression, GeneticCode.from_ncbi(1), False)
        assert [(one.exons, one.whole_exons) for one in found.transcripts] == [(CODING, EXONS)]


def test_an_excerpt_holds_the_same_bases_coverage_and_whole_junctions(shown):
    region, expression = shown({EXONS: 5, ((1500, 1600),): 7})
    excerpt = Excerpt(region, [(100, 400), (600, 3000)], [(1100, 2300)])
    origins = np.r_[100:400, [0] * SPACER, 600:1100, 2300:3000]
    assert np.array_equal(excerpt.region.bases, np.where(origins, region.bases[origins], N))
    inner = Expression.of(list(excerpt.region.evidence.values()), len(origins))
    assert np.array_equal(inner.depth["+"], expression.depth["+"][origins])
    assert [tuple(origins[list(intron)]) for intron in inner.reads] == [(800, 900), (1020, 2400)]
    assert excerpt.restored(gene([(900, 990)])) is None


def test_a_host_and_the_gene_in_its_intron_each_get_a_parse(shown):
    region, expression = shown({EXONS: 5})
    inner = gene([(2200, 2500)], "-")

    def without_the_inside(excerpt):
        start, end = excerpt.evidence["transcripts"].records[["start", "end"]][2].tolist()
        assert end - start == SPACER
        return [gene([*CODING[:2], (end, end + 180)])]

    def the_inside(excerpt):
        assert Hint.INTRON not in excerpt.evidence["transcripts"].records["hint"]
        return [Gene("g", (inner.transcripts[0].moved("chr1", -1020 - SPACER // 2),))]

    assert with_hosts([gene(CODING[:2]), inner], region, expression, without_the_inside) == [gene(), inner]
    assert with_nested([gene()], region, expression, the_inside) == [gene(), inner]


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize("form", ["gff3", "gtf", "bed"])
def test_utrs_are_written_read_and_scored(tmp_path, strand, form):
    whole = Gene("g", (gene(CODING, strand).transcripts[0].within(placed(EXONS, strand)),))
    write_genes([whole], text := io.StringIO(), {"chr1": LENGTH}, form)
    path = write(tmp_path / "genes", text.getvalue())
    assert read_genes(path, utrs=True)[0].transcripts[0].utrs == whole.transcripts[0].utrs
    assert text.getvalue().lower().count("five_prime_utr") == 2 * (form != "bed")
    longer = Gene("g", (whole.transcripts[0].within(placed([*EXONS[:3], (2400, 3001)], strand)),))
    scores = phylocrf.evaluate(path, [longer])
    assert (scores.chain.f1, scores.ends) == (100, {"five_prime": 100, "three_prime": 0})
    assert "three prime" in str(scores) and phylocrf.evaluate(path, [gene(CODING, strand)]).chain is None


def test_from_transcripts_in_fasta_to_a_valid_file(small, tmp_path, program):
    half, letters = small.test, "".join(small.test.genome.read_text().split("\n")[1:])
    known = [gene.transcripts[0] for gene in read_genes(half.genes)]
    known = [one for one in known if one.start > 50 and one.end < len(letters) - 50][:25]
    spliced = (
        letters[one.start - 50 : one.start] + "".join(letters[a:b] for a, b in one.exons) + letters[one.end :][:50]
        for one in known
    )
    reads = write(tmp_path / "reads.fa", fasta(dict(enumerate(spliced))))
    model = phylocrf.train(genome=half.genome, evidence=reads, threads=1)
    genes, coding = (model.predict(half.genome, evidence=reads, utrs=utrs) for utrs in (True, False))
    assert [one.transcripts[0].exons for one in genes] == [one.transcripts[0].exons for one in coding]
    assert not any(one.transcripts[0].utrs for one in coding)
    starts = {one.transcripts[0].extent[0] for one in genes}
    assert sum(one.start - 50 in starts for one in known) > 12
    figure = phylocrf.plot(model, half.genome, evidence=reads, region=f"{half.sequence}:1-{known[3].end}")
    assert "coverage" in [axes.get_ylabel() for axes in figure.axes]
    genes.write(path := tmp_path / "genes.gff3")
    subprocess.run([program("gt"), "gff3validator", "-typecheck", "so", path], check=True)
