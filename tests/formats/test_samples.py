"""Every real sample in ../shared/formats gets the handling that its table suggests, and outside programs agree."""

import csv
import gzip
import io
import logging
import subprocess

import pytest

from phylocrf.dataset import Dataset
from phylocrf.errors import InputError
from phylocrf.formats.evidence.detect import choose_reader
from phylocrf.formats.files import Source
from phylocrf.formats.genes.read import read_genes
from phylocrf.formats.maf import read_maf
from phylocrf.formats.newick import read_tree
from phylocrf.genome.region import Hint, Span
from phylocrf.genome.rules import coding_bases
from tests.formats.made_up import write
from tests.reference.maf import project

OTHERWISE = {
    "maf/header_only.maf": "warn",  # Going on with no informant should not pass in silence.
    "annotation/refseq_partial_pseudo.gff3": "warn",  # One gene has an exception, so it is not trained on.
    "annotation/stop_split_by_intron.gtf": "accept",  # Its broken frame is counted later, as a reason not to train.
    "annotation/unescaped_semicolon.gff3": "accept",  # The fault is in an attribute that is never used.
    "annotation/trailing_comma_empty_id.gff3": "accept",  # An empty item can mean only one thing.
}


@pytest.fixture
def samples(shared):
    with (shared / "formats/SOURCES.tsv").open() as table:
        return list(csv.DictReader(table, delimiter="\t"))


def read(path, target, genome):
    if path.parent.name == "maf":
        target = None if target.startswith(("any", "first row")) else target
        Dataset.open(
            genome=None if target or path.stat().st_size > 99 else genome, alignment=path, target=target, partial=True
        ).close()
    elif path.parent.name == "evidence":
        source = Source(path)
        assert sum(len(batch.records) for batch in choose_reader(source)(source))
    else:
        {"newick": read_tree, "annotation": read_genes}[path.parent.name](path)


def test_suggested_handling(shared, samples, genome, caplog):
    handling = {}
    for sample in samples:
        caplog.clear()
        try:
            read(shared / "formats" / sample["file"], sample["target"], genome)
            warned = any(record.levelno >= logging.WARNING for record in caplog.records)
            handling[sample["file"]] = "warn" if warned else "accept"
        except InputError:
            handling[sample["file"]] = "reject"
    assert handling == {sample["file"]: sample["suggested_handling"] for sample in samples} | OTHERWISE


def bx_blocks(path):
    maf = pytest.importorskip("bx.align.maf")
    # bx-python insists on a header, and on nothing before it.
    lines = (line for line in path.read_text().splitlines() if line[:1] in "as" or not line.strip())
    return list(maf.Reader(io.StringIO("\n".join(["##maf version=1", *lines, ""]))))


def test_rows_agree_with_bx_python(shared, samples):
    for sample in samples:
        if sample["file"].startswith("maf/") and sample["suggested_handling"] == "accept":
            path = shared / "formats" / sample["file"]
            ours = [
                (blocks.names[row["name"]], row["start"], row["size"], blocks.text[row["text"] :][: row["columns"]])
                for blocks in read_maf(Source(path))
                for row in blocks.rows
            ]
            rows = [row for block in bx_blocks(path) for row in block.components]
            assert ours == [(row.src, row.forward_strand_start, row.size, row.text.encode()) for row in rows]


def test_a_real_alignment_is_projected_like_bx_pythons_rows(shared):
    path = shared / "formats/maf/augustus_cgp_tabs.maf"
    blocks = [block.components for block in bx_blocks(path)]
    with Dataset.open(alignment=path, partial=True) as dataset:
        region = dataset.region([Span("chr21", 0, dataset.lengths["chr21"])])
        for species, ours in zip(dataset.informants, region.informants, strict=True):
            pairs = [(b[0].start, b[0].text, r.text) for b in blocks for r in b if r.src.startswith(species) and r.size]
            assert ours.tolist() == project(pairs, len(region))


def test_coding_sequences_agree_with_gffread(shared, program, tmp_path):
    folder = shared / "data/cryptococcus/test"
    genome, genes = (
        write(tmp_path / name, gzip.decompress((folder / f"{name}.gz").read_bytes()))
        for name in ("genome.fa", "genes.gff3")
    )
    command = [program("gffread"), "-g", genome, "-x", tmp_path / "cds.fa", genes]
    subprocess.run(command, check=True, capture_output=True)
    records = (tmp_path / "cds.fa").read_text().split(">")[1:]
    theirs = {record.split()[0]: "".join(record.splitlines()[1:]).upper() for record in records}
    with Dataset.open(genome=genome) as dataset:
        ours = {
            one.name: "".join(
                "ACGTN"[base] for base in coding_bases(one, dataset.bases(Span(one.sequence, one.start, one.end)))
            )
            for gene in dataset.read_genes(genes)
            for one in gene.transcripts
        }
    assert ours == theirs


def test_psl_bed_and_sam_of_the_same_alignments_agree(shared):
    def introns(name):
        source = Source(shared / "formats/evidence" / name)
        records = (record for batch in choose_reader(source)(source) for record in batch.records.tolist())
        return sorted(record[:2] for record in records if record[2] == Hint.INTRON and record[1] - record[0] > 30)

    assert introns("blat_mrna_header.psl") == introns("blat_mrna.bed") == introns("blat_mrna.sam")
    assert len(introns("blat_mrna.sam")) == 8
