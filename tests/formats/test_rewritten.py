"""Real data, written again in other forms, gives the same inputs and the same genes."""

import gzip
import lzma
import random
import re
import subprocess

import pytest

from phylocrf.dataset import Dataset
from phylocrf.formats.genes.write import write_genes
from phylocrf.genome.genetic_code import GeneticCode
from tests.formats.made_up import MAF_DIALECTS, Row, maf, write


def read_blocks(text):
    blocks = (re.findall(r"s (\S+) (\d+) \d+ (.) (\d+) (\S+)", block) for block in text.split("\n\n"))
    return [[Row(name, int(a), to, int(b), text) for name, a, to, b, text in block] for block in blocks if block]


def as_windows_saves_it(text):
    return b"\xef\xbb\xbf" + text.rstrip().replace("\n", "\r\n").encode()


def test_every_maf_dialect(small, tmp_path):
    text = small.test.alignment.read_text().replace("athaliana", "human")
    blocks = read_blocks(text.replace("alyrata", "mouse").replace("aarenosa", "rat"))[:300]

    def fingerprint(text):
        with Dataset.open(genome=small.test.genome, alignment=write(tmp_path / "a.maf", text)) as dataset:
            return dataset.fingerprint

    found = {name: fingerprint(dialect(blocks)) for name, dialect in MAF_DIALECTS.items()}
    assert found == dict.fromkeys(MAF_DIALECTS, fingerprint(maf(blocks)))


def test_annotation_forms(small, tmp_path):
    def usable(genes):
        isoforms = ((gene.name, one) for gene in genes for one in gene.transcripts)
        return [(name, one.strand, one.exons) for name, one in isoforms if not dataset.defect(one, code)]

    code = GeneticCode.from_ncbi(1)
    with Dataset.open(genome=small.train.genome) as dataset:
        genes = dataset.read_genes(small.train.genes)
        with (tmp_path / "a.gtf").open("w") as stream:
            write_genes(genes, stream, dataset.lengths, "gtf")
        rows = (tmp_path / "a.gtf").read_text().splitlines(keepends=True)
        random.Random(0).shuffle(rows)
        no_stops = "".join(row for row in rows if "_codon" not in row)
        no_phases = re.sub(r"\t[012]\t(?=[IP])", "\t.\t", small.train.genes.read_text())
        for text in "".join(rows), no_stops, no_phases:
            found = dataset.read_genes(write(tmp_path / "genes", gzip.compress(as_windows_saves_it(text))))
            assert usable(found) == usable(genes) != []


def test_the_same_genes_are_predicted(small, small_model, tmp_path):
    blocks = [[row.flipped() for row in reversed(block)] for block in read_blocks(small.test.alignment.read_text())]
    random.Random(0).shuffle(blocks)
    header, bases = small.test.genome.read_text().split()
    genome = f">empty\n{header} a description\n" + re.sub("(.{71})", "\\1\n", bases.replace("N", "R"))
    tree = re.sub(r"(a[a-z]+)", r"'\1'[note]", small.tree.read_text()).replace("):", ")95:")
    rewritten = small_model.predict(
        write(tmp_path / "genome", gzip.compress(as_windows_saves_it(genome))),
        write(tmp_path / "alignment", lzma.compress(as_windows_saves_it(maf(blocks)), preset=0)),
        tree=write(tmp_path / "tree.mod", as_windows_saves_it(f"ALPHABET: A C G T\nTREE: {tree}")),
    )
    assert list(rewritten) == list(small_model.predict(small.test.genome, small.test.alignment)) != []


@pytest.mark.parametrize("suffix", ["gff3", "gtf"])
def test_gffread_finds_our_proteins(small, small_model, tmp_path, program, suffix):
    genes, ours, theirs = tmp_path / f"a.{suffix}", tmp_path / "ours.faa", tmp_path / "theirs.faa"
    small_model.predict(small.test.genome, small.test.alignment).write(genes, proteins=ours)
    genome = write(tmp_path / "genome.fa", small.test.genome.read_bytes())
    subprocess.run([program("gffread"), "-g", genome, "-y", theirs, genes], check=True, capture_output=True)
    proteins = [{"".join(record.split()) for record in path.read_text().split(">")} for path in (ours, theirs)]
    assert proteins[0] == proteins[1]
