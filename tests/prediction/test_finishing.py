"""Kept genes, earlier IDs and the archives' formats, from the command line and from Python."""

import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
from Bio import SeqIO

import phylocrf
from phylocrf.errors import InputError
from phylocrf.formats.genes.read import read_genes
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.prediction.kept import clear_of


@pytest.fixture(scope="module")
def predict(small, small_model):
    return lambda **options: small_model.predict(small.test.genome, small.test.alignment, threads=1, **options)


@pytest.fixture(scope="module")
def curated(small, tmp_path_factory):
    """Every third true gene, named as predicted ones are, and a tRNA."""
    rows = [f"{small.test.sequence}\tme\ttRNA\t11\t80\t.\t+\t.\tID=g2;Note=a%3Bb  c;\n"]
    for number, gene in enumerate(read_genes(small.test.genes)[::3]):
        name, one = f"g{2 * number + 1}", gene.transcripts[0]
        parts = [("gene", one.extent, f"ID={name};x=1,2"), ("mRNA", one.extent, f"ID={name}.t1;Parent={name}")]
        for kind, (start, end), attributes in parts + [("CDS", exon, f"Parent={name}.t1") for exon in one.exons]:
            rows.append(f"{one.sequence}\tme\t{kind}\t{start + 1}\t{end}\t.\t{one.strand}\t.\t{attributes}\n")
    (path := tmp_path_factory.mktemp("kept") / "curated.gff3").write_text("".join(rows))
    return path


@pytest.mark.parametrize("decode", ["posterior", "viterbi"])
def test_kept_genes_come_out_as_they_were(predict, curated, small, tmp_path, decode):
    prediction = predict(keep=curated, decode=decode, isoforms=True)
    prediction.write(output := tmp_path / "genes.gff3")
    rows = output.read_text().splitlines()
    assert sorted(row for row in rows if "\tme\t" in row) == sorted(curated.read_text().splitlines())
    names = re.findall(r"\t(?:gene|mRNA|tRNA)\t.*\tID=([^;\n]+)", output.read_text())
    assert len(names) == len(set(names))
    kept, coding = {gene.name: gene for gene in read_genes(curated)}, np.zeros(small.test.length, bool)
    for start, end in (exon for gene in kept.values() for exon in gene.transcripts[0].exons):
        coding[start:end] = True
    new = [gene for gene in prediction if gene.name not in kept]
    assert len(new) > 20 and len(prediction) == len(new) + len(kept) == len(list(prediction.proteins(True)))
    assert not any(coding[gene.start : gene.end].any() for gene in new)


def test_genes_are_kept_outside_the_region_too(predict, curated, small):
    prediction = predict(keep=curated, regions=f"{small.test.sequence}:90000-100000", posteriors=True)
    assert {gene.name for gene in read_genes(curated)} <= {gene.name for gene in prediction}
    assert [span[1:] for span, _ in prediction.coding_probability()] == [(89_999, 100_000)]


def test_a_gene_off_the_genome_cannot_be_kept(predict, tmp_path):
    (path := tmp_path / "other.gff3").write_text("elsewhere\tme\ttRNA\t1\t80\t.\t+\t.\tID=a\n")
    with pytest.raises(InputError, match="elsewhere"):
        predict(keep=path)


def test_what_reads_add_gives_way_to_kept_bases():
    kept = np.zeros(100, bool)
    kept[10:20] = kept[80:85] = True
    stays = Transcript("", "+", ((40, 60),), utrs=((0, 5), (15, 40), (60, 90)))
    [gene] = clear_of([Gene("", (stays, Transcript("", "+", ((40, 81),))))], kept)
    assert [transcript.utrs for transcript in gene.transcripts] == [((20, 40), (60, 80))]


def test_a_run_keeps_the_ids_of_its_earlier_output(predict, curated, tmp_path):
    first, second, changes = (tmp_path / name for name in ("first.gff3", "second.gff3", "changes.tsv"))
    predict(keep=curated, prefix="old").write(first)
    again = predict(keep=curated, previous=first)
    again.write(second, changes=changes)
    assert first.read_text() == second.read_text()
    assert {row.split()[0] for row in changes.read_text().splitlines()[1:]} == {"kept"}
    with pytest.raises(InputError, match="is an input"):
        again.write(first)


def test_flat_files_hold_the_same_proteins(predict, tmp_path):
    with pytest.raises(InputError, match="locus-tag"):
        predict().write([tmp_path / "a.gff3", tmp_path / "a.embl"])
    assert not list(tmp_path.iterdir())
    prediction = predict(locus_tag="ABC", organism="Arabidopsis thaliana")
    prediction.write([tmp_path / "a.genbank", tmp_path / "a.embl"])
    for format in "genbank", "embl":
        record = SeqIO.read(tmp_path / f"a.{format}", format)
        read = [str(one.translate(record.seq, cds=False)).rstrip("*") for one in record.features if one.type == "CDS"]
        assert read == [protein for _, protein in prediction.proteins()]


def test_annotate_leaves_a_valid_table(small, small_model_file, curated, program, tmp_path):
    validator = program("tbl2asn")
    options = {"model": small_model_file, "locus_tag": "ABC", "isoforms": True, "keep": curated, "threads": 1}
    genes = phylocrf.annotate(small.test.genome, output=tmp_path, previous=small.test.genes, **options)
    assert (tmp_path / "proteins.faa").read_text().count(">") == len(genes)
    assert (tmp_path / "changes.tsv").exists()
    shutil.copy(small.test.genome, tmp_path / "genes.fsa")
    arguments = "-i genes.fsa -M n -a r10k -l paired-ends -j '[organism=Arabidopsis thaliana] [lineage=Eukaryota]'"
    subprocess.run([validator, *shlex.split(arguments)], cwd=tmp_path, check=True, capture_output=True)
    assert not re.findall(r"(?m)^(?:ERROR|REJECT|FATAL)(?!.*Pub).*", (tmp_path / "genes.val").read_text())


def test_the_commands_write_several_files(small, small_model_file, tmp_path):
    def run(*words):
        command = [sys.executable, "-m", "phylocrf", *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True)

    genes, table, differences = (tmp_path / name for name in ("a.gff3", "a.tbl", "differences.bed"))
    words = "predict", "--model", small_model_file, "--genome", small.test.genome, "-o", genes, "-o", table
    assert "--locus-tag" in run(*words).stderr and not genes.exists()
    assert not run(*words, "--locus-tag", "ABC", "--threads=1").returncode and "ABC_g1" in table.read_text()
    assert not run("evaluate", small.test.genes, genes, "--differences", differences).returncode
    assert small.test.sequence in differences.read_text()
