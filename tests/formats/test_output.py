import io
import subprocess
from dataclasses import replace
from urllib.parse import unquote

import numpy as np
import pybigtools
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phylocrf.errors import InputError
from phylocrf.formats import bigwig
from phylocrf.formats.bigwig import write_bigwig
from phylocrf.formats.fasta import format_record
from phylocrf.formats.genes.read import read_genes
from phylocrf.formats.genes.write import FORMATS, format_of, write_genes
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.region import Span
from tests.formats.made_up import GENES, MINUS, PLUS, PROTEIN, table, write

SCORED = replace(MINUS, name="", score=0.5, exon_scores=(0.6, 0.7, 0.8), supported_introns=1)
PARTIAL = replace(PLUS, exons=((21, 30), (70, 79)), phase=2, has_start=False, has_stop=False, name="")


def written(genes, form):
    stream = io.StringIO()
    write_genes(genes, stream, {gene.sequence: 300 for gene in genes}, form)
    return stream.getvalue()


def test_gff3():
    assert written([Gene("g", (SCORED,))], "gff3") == "##gff-version 3\n##sequence-region chr1 1 300\n" + table(
        "chr1 phylocrf gene 174 280 . - . ID=g",
        "chr1 phylocrf mRNA 174 280 0.500 - . ID=g.t1;Parent=g;introns=2;supported_introns=1",
        "chr1 phylocrf exon 174 181 . - . ID=g.t1.exon3;Parent=g.t1",
        "chr1 phylocrf CDS 174 181 0.600 - 2 ID=g.t1.cds;Parent=g.t1",
        "chr1 phylocrf exon 222 230 . - . ID=g.t1.exon2;Parent=g.t1",
        "chr1 phylocrf CDS 222 230 0.700 - 2 ID=g.t1.cds;Parent=g.t1",
        "chr1 phylocrf exon 271 280 . - . ID=g.t1.exon1;Parent=g.t1",
        "chr1 phylocrf CDS 271 280 0.800 - 0 ID=g.t1.cds;Parent=g.t1",
        "###",
    )


def test_gtf_moves_the_stop_out_even_across_an_intron():
    rows = written([Gene("g", (Transcript("c", "+", ((0, 7), (20, 22))),))], "gtf").splitlines()
    parts = [" ".join(row.split("\t")[column] for column in (2, 3, 4, 7)) for row in rows if "\texon" not in row]
    assert parts[2:] == ["start_codon 1 3 0", "CDS 1 6 0", "stop_codon 7 7 0", "stop_codon 21 22 2"]


def test_bed_and_fasta_escape_names():
    row = written([Gene("a b;<", (SCORED,))], "bed")
    assert row == table(("chr1", 173, 280, "a%20b%3B%3C.t1", 500, "-", 173, 280, 0, 3, "8,9,10,", "0,48,97,"))
    assert format_record("a b\n>", "M" * 61) == ">a%20b%0A%3E\n" + "M" * 60 + "\nM\n"


def test_sequence_names_stay_as_in_the_genome_where_they_can():
    genes = [Gene("g", (replace(PLUS, sequence="a#1#c;n=2"),))]
    first_columns = [written(genes, form).splitlines()[-2 if form == "gff3" else 0].split()[0] for form in FORMATS]
    assert first_columns == ["a#1#c;n=2"] * 3


def test_the_extension_names_the_format():
    assert [format_of(name) for name in ("a.GTF", "a.bed.gz", "a.gtf.txt", None)] == ["gtf", "bed", "gff3", "gff3"]


NAMES = st.text(st.sampled_from("ab1 ;=%<>,\"'\t\n#&é"), min_size=1, max_size=6).filter(
    lambda name: name == name.strip()
)


@st.composite
def transcripts(draw):
    edges = np.cumsum(draw(st.lists(st.integers(4, 20), min_size=8, max_size=8))).tolist()
    exons = tuple(zip(edges[::2], edges[1::2], strict=True))[: draw(st.integers(1, 4))]
    has_start, has_stop = draw(st.booleans()), draw(st.booleans())
    phase = 0 if has_start else draw(st.integers(0, 2))
    sequence = "c" + "".join(draw(NAMES).split())
    return Transcript(sequence, draw(st.sampled_from("+-")), exons, phase, has_start, has_stop, "t" + draw(NAMES))


@pytest.mark.parametrize("form", ["gff3", "gtf"])
@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(name=NAMES, transcript=transcripts())
def test_what_is_written_is_read_back(tmp_path_factory, form, name, transcript):
    genes = [Gene(name, (transcript,))]
    (gene,) = read_genes(write(tmp_path_factory.getbasetemp() / f"written.{form}", written(genes, form)))
    if form == "gtf":  # It has no escapes of its own, so readers leave them in.
        isoform = replace(gene.transcripts[0], name=unquote(gene.transcripts[0].name))
        gene = Gene(unquote(gene.name), (isoform,))
    assert [gene] == genes


def test_scores_are_read_back(tmp_path):
    (gene,) = read_genes(write(tmp_path / "a.gff3", written([Gene("g", (SCORED,))], "gff3")))
    assert gene.transcripts == (replace(SCORED, name="g.t1", exon_scores=()),)


@pytest.mark.parametrize("genes", [[], [Gene("a b;=%<", (PLUS, PARTIAL)), Gene("g", (SCORED,))]])
def test_genometools_accepts_it(tmp_path, program, genes):
    path = write(tmp_path / "a.gff3", written(genes, "gff3"))
    result = subprocess.run([program("gt"), "gff3validator", "-typecheck", "so", path], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")


@pytest.mark.parametrize("form", ["gff3", "gtf", "bed"])
def test_gffread_translates_it(tmp_path, program, genome, form):
    path = write(tmp_path / f"a.{form}", written(GENES, form))
    subprocess.run([program("gffread"), "-g", genome, "-y", tmp_path / "a.faa", path], check=True, capture_output=True)
    assert (tmp_path / "a.faa").read_text().split() == [">t1", PROTEIN, ">t2", PROTEIN]


def test_bigwig(tmp_path):
    lengths, values = {"z": 5, "empty": 9, "a": 4}, np.array([0.25, 0.2501, np.nan, 0], np.float32)
    write_bigwig(tmp_path / "a.bw", lengths, [(Span("z", 1, 5), values), (Span("a", 0, 4), values)])
    track = pybigtools.open(str(tmp_path / "a.bw"))
    assert [list(track.records(name)) for name in "za"] == [[(1, 3, 0.25), (4, 5, 0)], [(0, 2, 0.25), (3, 4, 0)]]
    write_bigwig(tmp_path / "none.bw", lengths, [])
    assert np.isnan(pybigtools.open(str(tmp_path / "none.bw")).values("z", 0, 5, fillna=None)).all()


@pytest.fixture
def deep_bigwig(tmp_path, monkeypatch):
    """A file whose trees have several levels, and its values."""
    monkeypatch.setattr(bigwig, "_BRANCHES", 3)
    monkeypatch.setattr(bigwig, "_BLOCK_BYTES", 640)
    random = np.random.default_rng(0)
    values = {f"s{number}": random.choice([0, 0.5, -2, np.nan], 2048).astype(np.float32) for number in range(29)}
    pieces = [(Span(name, a, b), values[name][a:b]) for name in reversed(values) for a, b in [(0, 700), (700, 2048)]]
    write_bigwig(tmp_path / "a.bw", dict.fromkeys(values, 2048), pieces)
    return tmp_path / "a.bw", values


def test_pybigtools_reads_values_and_zoom_levels(deep_bigwig):
    path, values = deep_bigwig
    track = pybigtools.open(str(path))
    assert track.info()["summary"]["sum"] == np.nansum(list(values.values()))
    for name, expected in values.items():
        assert np.array_equal(track.values(name, 0, 2048, fillna=None), expected, equal_nan=True)
        for width in 256, 1024:
            bins = [(a, b, summary["sum"], summary["min_val"]) for a, b, summary in track.zoom_records(width, name)]
            assert bins == [(a, a + width, np.nansum(expected[a : a + width]), -2) for a in range(0, 2048, width)]


def test_bx_python_finds_each_sequence_by_name(deep_bigwig):
    path, values = deep_bigwig
    with path.open("rb") as stream:
        track = pytest.importorskip("bx.bbi.bigwig_file").BigWigFile(stream)
        for name, expected in values.items():
            assert np.array_equal(track.get_as_array(name.encode(), 600, 900), expected[600:900], equal_nan=True)


def test_the_user_is_told_of_sequence_names_that_gff3_escapes(caplog):
    write_genes([], io.StringIO(), {"a;b": 5, "100%": 5})
    assert "escape 1 sequence names, such as 100%" in caplog.text


def test_the_archives_formats_are_known_and_others_refused():
    assert format_of("genes.gbk", "GTF") == "gtf"
    assert [format_of(name) for name in ("x.tbl", "x.gbk", "x.embl.gz")] == ["tbl", "genbank", "embl"]
    with pytest.raises(InputError, match="gtf"):
        format_of("x", "fasta")


def test_a_bigwig_holds_over_65535_sequences(tmp_path):
    lengths = {f"s{number}": 2 for number in range(66_000)}
    values = {"s0": 0.25, "s65535": 0.5, "s65999": 0.75}
    pieces = [(Span(name, 0, 2), np.full(2, value, np.float32)) for name, value in values.items()]
    write_bigwig(tmp_path / "many.bw", lengths, pieces)
    track = pybigtools.open(str(tmp_path / "many.bw"))
    assert track.chroms() == lengths
    assert {name: track.values(name, 0, 2, fillna=0)[1] for name in values} == values
