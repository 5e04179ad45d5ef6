import gzip
import random

import numpy as np
import pytest
from Bio.Seq import Seq, reverse_complement

from phylocrf.dataset import Dataset
from phylocrf.dataset.homology import spliced
from phylocrf.dataset.homology.naming import genes_supported, with_homologs
from phylocrf.dataset.homology.runs import Runs
from phylocrf.errors import InputError
from phylocrf.formats.files import Source
from phylocrf.formats.genes.gff3 import format_gene
from phylocrf.formats.genes.read import read_genes
from phylocrf.formats.maf import read_maf
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.genetic_code import CODONS, GeneticCode, read_codons
from phylocrf.genome.region import Hint, Span
from phylocrf.grammar.strand import both_strands
from phylocrf.model.libraries import measure_recall
from phylocrf.sensors.evidence.homologs import _EXON, _OTHER_FRAME, _paint
from phylocrf.training.weights.traits import trust
from tests.formats.made_up import write
from tests.reference.spliced import best_score

CODE = GeneticCode.from_ncbi(1)
RANDOM = random.Random(0)


def letters(count, source=RANDOM):
    return "".join(source.choices("ACGT", k=count))


def sense(count, source=RANDOM):
    return "".join(source.choices([codon for codon in CODONS if codon not in ("TAA", "TAG", "TGA")], k=count))


def intron(length, source=RANDOM):
    return f"GTAAGT{letters(length - 12, source)}TTTCAG"


CODING = f"ATG{sense(198)}TAA"
LOCUS = letters(100) + CODING[:190] + intron(80) + CODING[190:401] + intron(90) + CODING[401:] + letters(130)
EXONS = ((100, 290), (370, 581), (671, 870))
PROTEIN = str(Seq(CODING).translate())


def on(strand, intervals):
    return tuple(sorted((len(LOCUS) - b, len(LOCUS) - a) if strand == "-" else (a, b) for a, b in intervals))


def along(strand, text):
    return reverse_complement(text) if strand == "-" else text


def found(dataset, hint, sequence="chr"):
    (track,) = dataset.region([Span(sequence, 0, dataset.lengths[sequence])]).evidence.values()
    return track.records[track.records["hint"] == hint]


def intervals(dataset, hint, sequence="chr"):
    return tuple(found(dataset, hint, sequence)[["start", "end"]].tolist())


def gene_on(strand, sequence="chr"):
    return Gene("g1", (Transcript(sequence, strand, on(strand, EXONS)),))


@pytest.fixture
def carry(tmp_path):
    """The cousin has LOCUS on `theirs`. Each target, with its gaps, is aligned to it in blocks that end at `cuts`."""

    def carry(targets, ours="+", theirs="+", cuts=(), sequence="scaffold", species="cousin"):
        maf, size = "", len(LOCUS)
        for name, text in targets.items():
            for start, end in zip((0, *cuts), (*cuts, size), strict=True):
                before, held, total = (len(part.replace("-", "")) for part in (text[:start], text[start:end], text))
                maf += f"a\ns new.{name} {before} {held} {ours} {total} {text[start:end]}\n"
                maf += f"s cousin.scaffold {start} {end - start} {theirs} {size} {LOCUS[start:end]}\n\n"
        rows = [("gene", (0, size), "ID=G;Name=abc1"), ("mRNA", (0, size), "ID=T;Parent=G;product=a%3Bb, isoform X1")]
        rows += [("CDS", exon, "Parent=T") for exon in on(theirs, EXONS)]
        gff = "".join(f"{sequence}\t.\t{kind}\t{a + 1}\t{b}\t.\t{theirs}\t.\t{tags}\n" for kind, (a, b), tags in rows)
        fasta = "".join(f">{name}\n{along(ours, text.replace('-', ''))}\n" for name, text in targets.items())
        return Dataset.open(
            genome=write(tmp_path / "new.fa", fasta),
            alignment=write(tmp_path / "both.maf", maf),
            target="new",
            informant_genes={species: write(tmp_path / "cousin.gff3", gff)},
        )

    return carry


@pytest.mark.parametrize("ours", "+-")
@pytest.mark.parametrize("theirs", "+-")
@pytest.mark.parametrize("cuts", [(), (101, 290, 330, 700)])
def test_a_gene_arrives_whole_on_any_strand_and_across_blocks(carry, ours, theirs, cuts):
    dataset = carry({"chr": LOCUS}, ours, theirs, cuts)
    assert intervals(dataset, Hint.CODING) == on(ours, EXONS)
    assert intervals(dataset, Hint.INTRON) == on(ours, [(290, 370), (581, 671)])
    assert intervals(dataset, Hint.START) + intervals(dataset, Hint.STOP) == on(ours, [(100, 103)]) + on(
        ours, [(867, 870)]
    )
    assert found(dataset, Hint.CODING)["whole"].all()
    row = format_gene(with_homologs(gene_on(ours), dataset.homologs.values())).partition("\n")[0]
    assert row.endswith("ID=g1;Name=abc1;product=a%3Bb;counterparts=cousin:G")


def test_each_signal_is_carried_alone(carry):
    dataset = carry({"chr": LOCUS[:290] + "AA" + LOCUS[292:]})
    assert intervals(dataset, Hint.INTRON) == ((581, 671),)
    assert intervals(dataset, Hint.ACCEPTOR) == ((369, 370), (670, 671))
    assert found(dataset, Hint.START)[["whole", "intact"]].tolist() == [(0, 1)]


def test_a_frameshift_cuts_an_exon_and_breaks_the_homolog(carry):
    exons = found(carry({"chr": LOCUS[:200] + "-" + LOCUS[201:]}), Hint.CODING)
    assert exons[["start", "end", "value", "intact"]].tolist()[:2] == [(100, 200, 0, 0), (200, 289, 1, 0)]


def test_a_gene_at_two_loci_supports_both_and_names_neither(carry):
    dataset = carry({"chr": LOCUS, "copy": LOCUS})
    assert intervals(dataset, Hint.CODING) == intervals(dataset, Hint.CODING, "copy") == EXONS
    gene = with_homologs(gene_on("+"), dataset.homologs.values())
    assert (gene.symbol, gene.product, gene.counterparts[0].name) == ("", "", "G")
    genes = [gene_on("+"), gene_on("+", "copy"), gene_on("-")]
    assert genes_supported(genes, dataset.homologs.values()) == {"cousin": 2}


def test_genes_that_no_block_meets_are_counted_and_not_parsed(carry, tmp_path, caplog):
    caplog.set_level("INFO", "phylocrf")
    expected = carry({"chr": LOCUS}).fingerprint
    rows = [("gene", 9000, "ID=far"), ("mRNA", 9000, "ID=far.1;Parent=far"), ("CDS", "not read", "Parent=far.1")]
    with (annotation := tmp_path / "cousin.gff3").open("a") as stream:
        stream.writelines(f"scaffold\tx\t{kind}\t{start}\t9299\t.\t+\t0\t{ids}\n" for kind, start, ids in rows)
    inputs = {"genome": tmp_path / "new.fa", "alignment": next(tmp_path.glob("*.maf"))}
    with Dataset.open(**inputs, informant_genes={"cousin": annotation}) as dataset:
        assert dataset.fingerprint == expected and "1 of 2 genes reach" in caplog.text


def test_names_that_do_not_match_are_shown(carry, tmp_path):
    with pytest.raises(InputError, match="it names chr9; the alignment's cousin has scaffold"):
        carry({"chr": LOCUS}, sequence="chr9")
    with pytest.raises(InputError, match="uncle is not an informant of the alignment, which has cousin"):
        carry({"chr": LOCUS}, species="uncle")
    with pytest.raises(InputError, match="through the alignment"):
        Dataset.open(genome=tmp_path / "new.fa", informant_genes={"cousin": tmp_path / "cousin.gff3"})
    assert intervals(carry({"chr": LOCUS}, sequence="cousin.scaffold"), Hint.CODING) == EXONS


@pytest.mark.parametrize("strand", "+-")
def test_only_a_track_that_agrees_is_trusted(carry, strand):
    region = carry({"chr": LOCUS}, strand).region([Span("chr", 0, len(LOCUS))])
    shifted = Gene("", (gene_on(strand).transcripts[0].moved("", 1),))
    for gene, expected in (gene_on(strand), 1), (shifted, 0):
        recall = measure_recall([(region, [gene])])["informant_genes"]
        assert trust(recall) == expected
    side = both_strands(region, CODE, None)[strand == "-"]
    assert side.records("informant_genes", Hint.START)["start"].tolist() == [100]


@pytest.mark.parametrize("seed", range(20))
def test_gapless_runs_hold_the_wanted_columns(tmp_path, seed):
    source = random.Random(seed)
    texts, strands = ["".join(source.choices("ACGT-", k=60)) for _ in "ab"], source.choices("+-", k=2)
    sizes = [len(text.replace("-", "")) for text in texts]
    rows = (f"s x{n}.y 0 {sizes[n]} {strands[n]} {sizes[n]} {texts[n]}\n" for n in (0, 1))
    (blocks,) = read_maf(Source(write(tmp_path / "x.maf", "a\n" + "".join(rows))))
    bounds, wanted = np.array(sorted(source.sample(range(60), 6))), np.array([True, True, False, True, False, False])
    expected, matches = set(), 0
    for column, pair in enumerate(zip(*texts, strict=True)):
        before = [len(text[:column].replace("-", "")) for text in texts]
        ours, theirs = (before[n] if strands[n] == "+" else sizes[n] - 1 - before[n] for n in (0, 1))
        if "-" not in pair and wanted[np.searchsorted(bounds, theirs, "right") - 1]:
            expected.add((theirs, 500 + ours))
            matches += pair[0] == pair[1]
    runs = Runs.of(blocks, np.array([1]), ["y"], np.array([0]), np.array([500])).cut([0], bounds, wanted)
    assert {(a + k, b + (k if way > 0 else n - 1 - k)) for a, b, n, way, _ in runs for k in range(n)} == expected
    assert runs[:, 4].sum() == matches
    assert not any(a < bound < a + n for a, _, n, _, _ in runs for bound in bounds)


@pytest.mark.parametrize("seed", range(12))
def test_spliced_alignment_equals_brute_force(seed):
    source, aligner = random.Random(seed), spliced.Aligner.of(CODE)
    coding, cut = "ATG" + sense(21, source), 24 + seed % 3
    protein = np.frombuffer(str(Seq(coding).translate()).encode(), np.uint8).copy()
    changed = coding[:45] + ["", "ACG", coding[45:51] + "A", coding[45:51] + "GCA"][seed % 4] + coding[51:]
    text = letters(7, source) + changed[:cut] + intron(25, source) + changed[cut:] + "TAAC"
    bases = np.array(["ACGT".index(letter) for letter in text], np.uint8)
    codons, steps = read_codons(np.append(bases, np.uint8(4))), 3 * np.arange(len(protein) + 1)
    low, high = (steps * (seed % 2), np.minimum(steps + (40 if seed % 2 else 200), len(bases)))
    bonuses = 8 * (codons == CODONS.index("ATG")), 8 * CODE.is_stop[codons]
    arguments = protein, codons, aligner.scores, *spliced.splice_costs(bases), *bonuses, low, high
    assert spliced._align(*arguments)[0] == best_score(*arguments)


def test_painting_equals_brute_force():
    draw = np.random.default_rng(0).integers
    starts, phases, levels = draw(40, size=6), draw(3, size=6), _EXON + draw(9, size=6)
    symbols, ends = np.zeros((60, 4), np.uint8), starts + draw(1, 20, size=6)
    _paint(symbols, starts, ends, phases, levels)
    for at, column in np.ndindex(symbols.shape):
        exons = (exon for exon in zip(starts, ends, phases, levels, strict=True) if exon[0] <= at < exon[1])
        said = (level if column in (3, (at - a - phase) % 3) else _OTHER_FRAME for a, _, phase, level in exons)
        assert symbols[at, column] == max(said, default=0)


@pytest.fixture
def searched(tmp_path, program):
    def searched(target, proteins):
        program("diamond")
        (path := tmp_path / "proteins.faa.gz").write_bytes(gzip.compress(proteins.encode()))
        return Dataset.open(genome=write(tmp_path / "new.fa", f">chr\n{target}\n"), evidence=path, threads=1)

    return searched


@pytest.mark.parametrize("strand", "+-")
def test_a_protein_is_found_across_its_introns(searched, strand):
    odd = f"{PROTEIN[:20].lower()}XU\r\n{PROTEIN[22:]}"
    header = f">sp|P1|A;B kinase, <b>=100%\t{'x' * 5000} OS=Homo sapiens"
    dataset = searched(along(strand, LOCUS), f"\n>empty\n{header}\n{PROTEIN}\n>sp|P1|A;B\n{odd}\n>other\nMKWWPL\n")
    assert intervals(dataset, Hint.CODING) == on(strand, EXONS)
    assert found(dataset, Hint.INTRON)[["identity", "whole", "voters"]].tolist() == [(1, 1, 2)] * 2
    row = format_gene(with_homologs(gene_on(strand), dataset.homologs.values())).partition("\n")[0]
    assert row.endswith(f"best_hit=sp|P1|A%3BB;best_hit_description=kinase%2C <b>%3D100%25 {'x' * 5000}")


@pytest.mark.parametrize("damage", ["TAG", "GCTA"])
def test_a_stop_or_a_frameshift_marks_a_pseudogene(searched, damage):
    exons = found(searched(LOCUS[:462] + damage + LOCUS[465:], f">p\n{PROTEIN}\n"), Hint.CODING)
    assert len(exons) >= 3 and not exons["intact"].any()


def test_no_hit_is_a_warning(searched, caplog):
    assert not len(found(searched(letters(900), f">p\n{PROTEIN}\n"), Hint.CODING))
    assert "0 of 1 proteins" in caplog.text


def test_a_faulty_protein_is_refused(searched):
    with pytest.raises(InputError, match=r"proteins\.faa\.gz, line 3: expected a protein, and found '7'"):
        searched(LOCUS, f">p\n{PROTEIN}\nMK7\n")


def test_a_missing_diamond_is_explained(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="apt install diamond-aligner"):
        Dataset.open(
            genome=write(tmp_path / "a.fa", f">c\n{LOCUS}\n"), evidence=write(tmp_path / "b", f">p\n{PROTEIN}")
        )


@pytest.mark.parametrize(
    ("attributes", "title"),
    [
        ("Parent=T;gene=PlexB;product=plexin B%2C isoform B", ("PlexB", "plexin B")),
        ("Parent=T;gene=LOC6724685;product=NP_001245400.1", ("", "")),
        ("Parent=T;Name=NP_1;gene=AB_1;locus_tag=AB_1;product=uncharacterized protein LOC1", ("", "")),
        ('gene_id "G"; transcript_id "T"; gene_name "Adh"; product "a, b";', ("Adh", "a, b")),
    ],
)
def test_an_accession_is_no_symbol_and_no_product(tmp_path, attributes, title):
    (gene,) = read_genes(write(tmp_path / "a.gff", f"c\t.\tCDS\t1\t9\t.\t+\t0\t{attributes}\n"))
    assert (gene.symbol, gene.product) == title
