import logging
import re
from dataclasses import replace

import pytest
from Bio.Seq import Seq
from Bio.SeqFeature import Location, SeqFeature
from Bio.SeqRecord import SeqRecord

from phylocrf.dataset import Dataset
from phylocrf.errors import InputError
from phylocrf.formats.genes.read import read_genes
from tests.formats.made_up import BED, GENES, GENOME, GFF3, GTF, MINUS, PLUS, fasta, table, write


@pytest.fixture
def parse(tmp_path):
    return lambda text: read_genes(write(tmp_path / "genes", text))


@pytest.fixture
def reconciled(tmp_path, genome):
    return lambda text: Dataset.open(genome=genome).read_genes(write(tmp_path / "genes", text))


def without(word, text):
    return "".join(line for line in text.splitlines(keepends=True) if word not in line)


DIALECTS = {
    "GFF3": GFF3,
    "GTF": GTF,
    "children first": "".join(GFF3.splitlines(keepends=True)[::-1]),
    "sequences at the end": GFF3 + "##FASTA\n" + fasta(GENOME),
    "GFF3 with the stop outside": GFF3.replace("120\t127", "120\t124").replace("174\t181", "177\t181"),
    "GTF with the stop inside": GTF.replace("120\t124", "120\t127").replace("177\t181", "174\t181"),
    "GTF with no stop rows": without("stop_codon", GTF),
    "no phases": re.sub(r"\t[012]\tP", "\t.\tP", GFF3),
    "wrong phases": re.sub(r"\t[012]\tP", "\t1\tP", GFF3),
    "TAIR": GFF3.replace("Parent=t1", "Parent=t1,t1-Protein;") + table("chr1 x protein 21 127 . + . ID=t1-Protein"),
    "FlyBase": GFF3.replace("Parent=t1", "Parent=t1,t1b") + table("chr1 x mRNA 1 127 . + . ID=t1b;Parent=g1"),
    "AUGUSTUS": table("chr1 x gene 21 127 . + . g1", "chr1 x transcript 21 127 . + . t1") + "# protein = [M]\n" + GTF,
    "WormBase": GFF3.replace("\tx\t", "\tWormBase\t") + table("chr1 history CDS 21 29 . + 0 ID=old"),
    "one curated gene": GFF3.replace("\tx\t", "\tcurated\t", 5),
    "accessions as types": GFF3.replace("CDS", "SO:0000316").replace("mRNA", "SO:0000234"),
    "the same file twice": GFF3 + GFF3,
    "numbers from R": GFF3.replace("\t30\t", "\t3e+01\t").replace("\t71\t", "\t71.0\t"),
    "escapes and spaces": GFF3.replace("=t1", "=%741").replace(";", "; "),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_dialects_give_the_same_genes(reconciled, dialect):
    assert reconciled(DIALECTS[dialect]) == GENES


def test_stop_rows_are_merged_without_a_genome(parse):
    assert parse(GTF) == GENES
    split = table(
        *(f'c x {kind} . - 0 transcript_id "t";' for kind in ("CDS 51 59", "stop_codon 50 50", "stop_codon 9 10"))
    )
    assert parse(split)[0].transcripts[0].exons == ((8, 10), (49, 59))


@pytest.mark.parametrize(
    "rows",
    [
        [f'x CDS {start + 1} {end} . - . name "t"; proteinId 7' for start, end in MINUS.exons],
        ['x CDS 174 280 . - . CDS "t"', *(f'x coding_exon {a + 1} {b} . - . CDS "t"' for a, b in MINUS.exons)],
        ["SNAP Einit 271 280 9 - . t", "SNAP Exon 222 230 9 - . t", "SNAP Eterm 174 181 9 - . t"],
    ],
    ids=["JGI", "WormBase", "SNAP"],
)
def test_gff2(parse, rows):
    assert [gene.transcripts for gene in parse(table(*(f"chr1 {row}" for row in rows)))] == [
        (replace(MINUS, name="t"),)
    ]


@pytest.mark.parametrize(
    "text",
    [
        GFF3.replace("gene\t174", "pseudogene\t174"),
        GFF3.replace("mRNA\t174", "pseudogenic_transcript\t174"),
        GFF3.replace("ID=g2", "ID=g2;biotype=processed_pseudogene"),
        GFF3.replace("Parent=t2", "Parent=t2;pseudo=true"),
        GTF.replace('"t2";', '"t2"; gene_type "polymorphic_pseudogene";'),
    ],
    ids=range(5),
)
def test_pseudogenes_are_left_out_and_counted(parse, caplog, text):
    caplog.set_level(logging.INFO)
    assert parse(text) == GENES[:1]
    assert "left out 1 transcripts of pseudogenes" in caplog.text


@pytest.mark.parametrize(
    ("text", "changes"),
    [
        (GFF3.replace("Parent=t2", "Parent=t2;partial=true;start_range=.,174"), {"has_stop": False}),
        (GFF3.replace("Parent=t2", "Parent=t2;partial=true;end_range=280,."), {"has_start": False}),
        (GFF3.replace("-\t0", "-\t2"), {"has_start": False, "phase": 2}),
        (GTF.replace('"t2";', '"t2"; tag "cds_end_NF"; tag "basic";'), {"has_stop": False}),
        (GTF.replace('"t2";', '"t2"; partial "true";'), {"has_start": False}),
        (GFF3.replace("Parent=t2", "Parent=t2;transl_except=(pos:1..3%2Caa:Sec)"), {"oddity": "selenoprotein"}),
        (GTF + table('chr1 x Selenocysteine 5 7 . - . transcript_id "t2";'), {"oddity": "selenoprotein"}),
        (GFF3.replace("Parent=t2", "Parent=t2;exception=ribosomal slippage"), {"oddity": "ribosomal slippage"}),
        (GFF3.replace("ID=t2", "ID=t2;exception=trans-splicing"), {"oddity": "trans-splicing"}),
    ],
    ids=range(9),
)
def test_partial_and_odd_genes(parse, text, changes):
    assert [gene.transcripts[0] for gene in parse(text)] == [PLUS, replace(MINUS, **changes)]


def test_overlapping_proteins_of_one_transcript_are_isoforms(parse):
    rows = [f"c x CDS {span} . + 0 ID={name};Parent=t" for name, span in [("a", "1 9"), ("b", "4 9"), ("a", "31 39")]]
    (gene,) = parse(table(*rows))
    assert [isoform.exons for isoform in gene.transcripts] == [((0, 9), (30, 39)), ((3, 9),)]


def test_genes_on_other_sequences_are_counted(reconciled, caplog):
    assert reconciled(GFF3 + GFF3.replace("chr1", "chr9")) == GENES
    assert "left out 2 genes on unknown sequences" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GFF3.replace("\t", " "), "line 2: not GFF3 or GTF"),
        (fasta(GENOME), "line 1: not GFF3 or GTF"),
        (GFF3.replace("\t71\t", "\t7.1\t"), "line 5: expected whole numbers"),
        (GFF3.replace("\t71\t", "\t99\t"), "line 5: expected 1 <= start <= end"),
        (without("CDS", GFF3), "no coding genes"),
        (GFF3.replace("chr1", "1"), "should 1 be chr1?"),
        (re.sub(r"(?<=\t)\d\d+", lambda number: str(int(number[0]) + 1), GFF3), "does not match the genome"),
        (GFF3.replace("t2", "t1"), r"line 8: .* share an ID \(t1\)"),
        (GTF.replace("t2", "t1"), r"share an ID \(t1\)"),
        (BED + "chr1\t5\n", "line 4: expected a BED12 row"),
        ("LOCUS       chr1\n", "cut short"),
    ],
    ids=range(11),
)
def test_faults(reconciled, text, message):
    with pytest.raises(InputError, match=message):
        reconciled(text)


def test_bed12_gives_the_thick_parts_and_joins_isoforms(reconciled, parse):
    assert [gene.transcripts for gene in reconciled(BED)] == [(PLUS,), (MINUS,)]
    isoform = ("chr1", 20, 79, "b", 0, "+", 20, 79, 0, 2, "10,9", "0,50")
    nested = ("chr1", 40, 49, "c", 0, "+", 40, 49, 0, 1, "9", "0")
    assert [len(gene.transcripts) for gene in parse(BED + table(isoform, nested))] == [2, 1, 1]


@pytest.mark.parametrize("form", ["genbank", "embl"])
def test_genbank_and_embl(reconciled, form):
    features = {
        "join(21..30,71..79,120..127)": {"locus_tag": ["g1"], "protein_id": ["t1"]},
        "complement(join(<174..181,222..230,271..280))": {"locus_tag": ["g2"], "protein_id": ["t2"]},
        "1..9": {"pseudo": [None]},
    }
    record = SeqRecord(Seq(GENOME["chr1"]), "chr1.2", "chr1", annotations={"molecule_type": "DNA"})
    record.features = [
        SeqFeature(Location.fromstring(at, 300), "CDS", qualifiers=tags) for at, tags in features.items()
    ]
    assert reconciled(record.format(form)) == [
        GENES[0],
        replace(GENES[1], transcripts=(replace(MINUS, has_stop=False),)),
    ]


@pytest.mark.parametrize(
    ("rows", "isoforms"),
    [
        (["1 9 . + 0 ID=a;Derives_from=g1", "31 39 . + 0 ID=b;Derives_from=g2"], [1, 1]),
        (["1 9 . + 0 ID=a", "21 29 . + 0 ID=a", "41 49 . + 0 ID=b"], [1, 1]),
        (["1 30 . + 0 ID=a", "10 30 . + 0 ID=b"], [2]),
        (["1 9 . + 0 ID=a", "31 39 . + 0 ID=b"], [1]),
    ],
)
def test_several_proteins_of_one_mrna(parse, rows, isoforms):
    assert [len(gene.transcripts) for gene in parse(table(*(f"c x CDS {row};Parent=t" for row in rows)))] == isoforms


def test_joined_files_of_bare_cds_rows_are_refused(parse):
    rows = [f'c x CDS {100 * place + 1} {100 * place + 90} . + 0 transcript_id "t{place % 10}";' for place in range(20)]
    assert len(parse(table(*rows[:10], *rows[:10]))) == 10
    with pytest.raises(InputError, match="share an ID"):
        parse(table(*rows))
