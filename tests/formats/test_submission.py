import gzip
import io
import re
import shlex
import subprocess
from dataclasses import replace

import pytest
from Bio import SeqIO

from phylocrf.errors import InputError
from phylocrf.formats.genes.features import Submission
from phylocrf.formats.genes.products import gene_symbol, product_name
from phylocrf.formats.genes.read import read_genes
from phylocrf.formats.genes.write import check_locus_tag, write_genes
from phylocrf.genome.genes import Gene, Transcript
from tests.conftest import ROOT
from tests.formats.made_up import GENES, GENOME, MINUS, PLUS, PROTEIN, fasta, reverse_complement, write

FLANK, BODY, GAP, INTRON = "CA" * 40, "GCTAAAGAT" * 12, "N" * 20, "GTAAGTCCCCCCCCCCCCAG"
RESIDUES = "AKD" * 12
NO_START, NO_STOP = {"has_start": False}, {"has_stop": False}
# Coding bases are in brackets and UTRs in braces. Each case has the transcript's other fields and its protein.
CASES = {
    "whole": (f"{FLANK}[ATG{BODY}TAA]{FLANK}", {}, f"M{RESIDUES}"),
    "utrs": (f"{FLANK}{{CCC}}{INTRON}{{CC}}[ATG{BODY}TAA]{INTRON}{{CCCC}}{FLANK}", {}, f"M{RESIDUES}"),
    "utr_in_gap": (f"{FLANK}NNNN{{NNNNNNCC}}[ATG{BODY}TAA]{{CC{GAP}CC}}{FLANK}", {}, f"M{RESIDUES}"),
    "utr_past_partial": (f"{FLANK}{{CCAG}}[{BODY}TAA]{FLANK}", NO_START, RESIDUES),
    "sequence_ends": (f"[CC{BODY}A]", NO_START | NO_STOP | {"phase": 2}, RESIDUES),
    "splice_sites": (f"{FLANK}AG[C{BODY}]GT{FLANK}", NO_START | NO_STOP | {"phase": 1}, RESIDUES),
    "gaps": (f"{FLANK}{GAP}[{BODY}]{GAP}{FLANK}", NO_START | NO_STOP, RESIDUES),
    "near_ends": (f"CC[{BODY}]A{GAP}{FLANK}", NO_START | NO_STOP, RESIDUES),
    "one_base_first": (f"[C]{INTRON}[{BODY}TAA]{FLANK}", NO_START | {"phase": 1}, RESIDUES),
    "one_base_last": (f"{FLANK}[ATG{BODY}]{INTRON}[A]", NO_STOP, f"M{RESIDUES}"),
    "one_base_utr": (f"{FLANK}{{C}}{INTRON}[ATG{BODY}TAA]{FLANK}", {}, f"M{RESIDUES}"),
    "gap_in_intron": (f"{FLANK}[ATG{BODY}]GTCC{GAP}CCAG[{BODY}TAA]{FLANK}", {}, f"M{RESIDUES * 2}"),
    "short_intron": (f"{FLANK}[ATG{BODY}]GTCCCCCCAG[{BODY}TAA]{FLANK}", {}, f"M{RESIDUES * 2}"),
    "shortest_intron": (f"{FLANK}[ATG{BODY}]GTCCCCCCCAG[{BODY}TAA]{FLANK}", {}, f"M{RESIDUES * 2}"),
    "unmarked": (f"{FLANK}[{BODY}]{FLANK}", {}, RESIDUES),
    "selenium": (f"{FLANK}[ATGTGA{BODY}TAA]{FLANK}", {"oddity": "selenoprotein"}, f"MU{RESIDUES}"),
    "inner_stop": (f"{FLANK}[ATGTAA{BODY}TAA]{FLANK}", {}, None),
    "into_gap": (f"{FLANK}[ATG{BODY}NNN]{GAP}{FLANK}", NO_STOP, None),
}
PRODUCTS = {
    "": "hypothetical protein",
    "Uncharacterized protein C12orf4": "hypothetical protein",
    "predicted protein": "hypothetical protein",
    "123": "hypothetical protein",
    "Probable enolase (EC 4.2.1.11) (Fragment) OS=Mus musculus OX=10090": "putative enolase",
    "PREDICTED: actin isoform X2 [Danio rerio]": "actin",
    "similar to aconitase B.": "aconitase B-like protein",
    "Notch homolog 2": "Notch-like protein 2",
    "PAS domain": "PAS domain-containing protein",
    'tubulin\t\N{GREEK SMALL LETTER ALPHA}-1|"Müller\n(a': "tubulin alpha-1 Muller a",
    "acyl-[acyl-carrier-protein] desaturase": "acyl-[acyl-carrier-protein] desaturase",
}


def made(*names):
    """The genome and the genes of these cases, each on either strand."""
    genome, genes = {}, []
    for name in names:
        text, fields, _ = CASES[name]
        letters, spans = "", {"[": [], "{": [], "": []}
        for mark, part in re.findall(r"([\[{]?)(\w+)", text):
            spans[mark].append((len(letters), len(letters) + len(part)))
            letters += part
        for strand, sequence in ("+", name), ("-", f"{name}R"):
            genome[sequence] = letters if strand == "+" else reverse_complement(letters)
            exons, utrs = (
                tuple(sorted((a, b) if strand == "+" else (len(letters) - b, len(letters) - a) for a, b in spans[mark]))
                for mark in "[{"
            )
            genes.append(Gene(sequence, (Transcript(sequence, strand, exons, utrs=utrs, **fields),)))
    return genome, genes


def written(genome, genes, form, code=1):
    stream, submission = io.StringIO(), Submission("ABC", lambda span: genome[span[0]][span[1] : span[2]], code)
    write_genes(genes, stream, {name: len(letters) for name, letters in genome.items()}, form, submission)
    return stream.getvalue()


def features(genome, genes, key, form="genbank", code=1):
    records = SeqIO.parse(io.StringIO(written(genome, genes, form, code)), form)
    return [feature for record in records for feature in record.features if feature.type == key]


@pytest.fixture
def validated(tmp_path, program):
    """Gives the errors that NCBI's validator finds, and the proteins that it reads."""

    def run(genome, genes, code=1):
        write(tmp_path / "a.fsa", fasta(genome))
        write(tmp_path / "a.tbl", written(genome, genes, "tbl", code))
        source = f"[organism=Arabidopsis thaliana] [lineage=Eukaryota] [gcode={code}]"
        command = [program("tbl2asn"), *shlex.split(f"-i a.fsa -M n -V b -a r10k -l paired-ends -j '{source}'")]
        run = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)
        assert not re.search("(?i)unknown|bad|error", run.stdout + run.stderr)
        # The authors come from a template, which is not ours to write.
        errors = re.findall(r"(?m)^(?:ERROR|REJECT|FATAL)(?!.*Pub).*", (tmp_path / "a.val").read_text())
        proteins = re.findall(r'/translation="([^"]*)"', (tmp_path / "a.gbf").read_text())
        return errors, ["".join(protein.split()) for protein in proteins]

    return run


def test_the_table():
    gene = Gene("g7", (replace(MINUS, name="g7.t1", utrs=((280, 290),)),), "Eno1", "enolase")
    names = ["locus_tag ABC_g7", "product enolase", "protein_id gnl|ABC|ABC_g7.t1"]
    names += ["transcript_id gnl|ABC|mrna.ABC_g7.t1"]
    assert [" ".join(line.split()) for line in written(GENOME, [gene], "tbl").splitlines()] == [
        *(">Feature chr1", "290 >174 gene", "gene Eno1", "locus_tag ABC_g7"),
        *("290 271 mRNA", "230 222", "181 >174", *names),
        *("280 271 CDS", "230 222", "181 174", *names, "codon_start 1"),
    ]


@pytest.mark.parametrize("form", ["genbank", "embl"])
def test_flat_files_are_read_back(tmp_path, form):
    genome = {"no#genes": "acgt" * 9, **GENOME, "a_long_name_" * 4 + ".1": "ACGT"}
    path = write(tmp_path / "a", written(genome, GENES, form))
    records = list(SeqIO.parse(path, form))
    assert {record.id: str(record.seq) for record in records} == {name: text.upper() for name, text in genome.items()}
    assert [cds.translate(records[1].seq) for cds in records[1].features if cds.type == "CDS"] == [PROTEIN] * 2
    assert [(gene.name, gene.transcripts[0].exons) for gene in read_genes(path)] == [
        ("ABC_g1", PLUS.exons),
        ("ABC_g2", MINUS.exons),
    ]
    assert ("AC * _chr1\n" in path.read_text()) == ("protein_id" not in path.read_text()) == (form == "embl")


@pytest.mark.parametrize("form", ["genbank", "embl"])
def test_translations(form):
    found = [cds.qualifiers["translation"][0] for cds in features(*made(*CASES), "CDS", form)]
    assert found == [protein for *_, protein in CASES.values() if protein for _ in "+-"]


@pytest.mark.parametrize(
    ("case", "key", "expected"),
    [
        ("whole", "gene", "[<80:>194](+)"),
        ("utrs", "mRNA", "join{[80:83](+), [103:219](+), [239:243](+)}"),
        ("utr_in_gap", "mRNA", "[<90:>208](+)"),
        ("utr_past_partial", "mRNA", "[<84:>195](+)"),
        ("near_ends", "CDS", "[<0:>111](+)"),
        ("unmarked", "CDS", "[<80:>188](+)"),
        ("gaps", "gap", "[80:100](+)"),
    ],
)
def test_locations(case, key, expected):
    assert str(features(*made(case), key)[0].location) == expected


def test_what_is_changed_is_counted(caplog):
    assert not features(*made("inner_stop", "into_gap"), "CDS")
    assert "4 transcripts left out" in caplog.text
    marked = [
        "artificial_location" in cds.qualifiers for cds in features(*made("short_intron", "shortest_intron"), "CDS")
    ]
    assert marked == [True, True, False, False]
    assert "2 transcripts marked as low in quality" in caplog.text


def test_tags_come_from_names_and_never_clash():
    names = ["g1.1", "g11", "G11", "gene-ABC_0042", "é", "x" * 60 + "7"]
    tags = [gene.qualifiers["locus_tag"][0] for gene in features(GENOME, [Gene(n, (PLUS,)) for n in names], "gene")]
    assert tags == ["ABC_g11", "ABC_g11x2", "ABC_G11x3", "ABC_0042", "ABC_1", "ABC_" + "x" * 17 + "7"]


def test_isoforms_have_one_gene_and_names_that_differ():
    genes = [Gene("g", (PLUS, replace(PLUS, exons=PLUS.exons[::2], name="t9")), product="actin")]
    assert len(features(GENOME, genes, "gene")) == 1
    assert [cds.qualifiers["product"] + cds.qualifiers["protein_id"] for cds in features(GENOME, genes, "CDS")] == [
        ["actin isoform 1", "ABC_g.t1"],
        ["actin isoform 2", "ABC_g.t9"],
    ]


def test_products_and_symbols():
    assert {text: product_name(text) for text in PRODUCTS} == PRODUCTS
    assert [gene_symbol(text) for text in ("l(2)gl", "\N{GREEK SMALL LETTER BETA}Tub", "a b")] == [
        "l(2)gl",
        "betaTub",
        "",
    ]


def test_bad_input():
    for prefix in None, "", "AB", "1AB", "A_B", "A" * 13, "ABC\n":
        with pytest.raises(InputError, match="locus tag prefix"):
            check_locus_tag(["gff3", "tbl"], prefix)
    with pytest.raises(InputError, match="--locus-tag"):
        write_genes(GENES, io.StringIO(), {"chr1": 300}, "embl")
    for genome, problem in ({"chr2": "A"}, "order"), ({"chr1": "A"}, "runs off"), ({"a;b": "A"}, "semicolon"):
        with pytest.raises(InputError, match=problem):
            written(genome, GENES, "embl")


def test_the_validator_accepts_every_case(validated):
    genome, genes = made(*CASES)
    genes = [replace(gene, product=text, symbol="Ab1") for gene, text in zip(genes, [*PRODUCTS] * 4, strict=False)]
    errors, proteins = validated(genome, genes)
    assert errors == []
    assert sorted(proteins) == sorted(protein for *_, protein in CASES.values() if protein for _ in "+-")


def test_another_genetic_code(validated):
    genome, genes = {"c": f"{FLANK}ATGTAA{BODY}TGA{FLANK}"}, [Gene("g", (Transcript("c", "+", ((80, 197),)),))]
    assert features(genome, genes, "CDS", code=6)[0].qualifiers["transl_table"] == ["6"]
    assert validated(genome, genes, 6) == ([], [f"MQ{RESIDUES}"])


def test_the_validator_accepts_the_example(validated):
    folder = ROOT / "alignments" / "example" / "test"
    with gzip.open(folder / "genome.fa.gz", "rt") as stream:
        genome = {record.id: str(record.seq) for record in SeqIO.parse(stream, "fasta")}
    genes = sorted(read_genes(folder / "genes.gff3.gz"), key=lambda gene: list(genome).index(gene.sequence))
    errors, proteins = validated(genome, genes)
    assert errors == []
    assert len(proteins) == sum(len(gene.transcripts) for gene in genes)
