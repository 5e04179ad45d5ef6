import io
import random
from dataclasses import replace

import pytest

from phylocrf.errors import InputError
from phylocrf.formats.genes.write import write_genes
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.prediction.previous import Previous
from tests.formats.made_up import GENES, GFF3, table, write


def gene(name, *isoforms, strand="+", sequence="c"):
    """Each isoform is its exons, or the one exon that it has."""
    chains = [exons if isinstance(exons, list) else [exons] for exons in isoforms]
    return Gene(name, tuple(Transcript(sequence, strand, tuple(exons)) for exons in chains))


def names(genes):
    return [(one.name, *(transcript.name for transcript in one.transcripts)) for one in genes]


def rows(previous):
    stream = io.StringIO()
    previous.write_table(stream)
    return [line.split("\t") for line in stream.getvalue().splitlines()]


def test_every_fate():
    earlier = [(0, 90), (100, 190), (200, 400), (500, 530), (560, 700), (800, 890)]
    new = [(0, 90), (109, 190), (200, 230), (260, 400), (500, 700), (880, 990)]
    previous = Previous([*(gene(f"g{n}", exon) for n, exon in enumerate(earlier, 1)), gene("=x", (0, 9), sequence="d")])
    assert [one.name for one in previous.rename(gene("", exon) for exon in new)] == ["g1", "g2", "g7", "g3", "g5", "g8"]
    assert rows(previous) == [
        ["class", "sequence", "start", "end", "strand", "previous", "new"],
        ["kept", "c", "1", "90", "+", "g1", "g1"],
        ["changed", "c", "101", "190", "+", "g2", "g2"],
        ["split", "c", "201", "400", "+", "g3", "g3,g7"],
        ["merged", "c", "501", "700", "+", "g5,g4", "g5"],
        ["dropped", "c", "801", "890", "+", "g6", ""],
        ["added", "c", "881", "990", "+", "", "g8"],
        ["dropped", "d", "1", "9", "+", "%3Dx", ""],
    ]
    assert str(previous) == "1 kept, 1 changed, 1 split, 1 merged, 1 added, 2 dropped"


def test_transcripts_keep_their_ids_whatever_their_rank():
    previous = Previous([gene("a", (0, 90), (30, 90), (60, 90))], used=["a.t4"])
    new = [gene("", (33, 90), (0, 90), (60, 90), (6, 60), (3, 30))]
    assert names(previous.rename(new)) == [("a", "a.t2", "a.t1", "a.t3", "a.t5", "a.t6")]


def test_reserved_ids_go_to_nobody_else():
    kept = [gene("g1", (200, 290)), gene("g2", (389, 500))]
    previous = Previous([gene("g1", (0, 90)), gene("g2", (300, 390))], reserved=["g1", "g2", "g9.t1"])
    first, *others = previous.rename([gene("", (0, 90)), *kept])
    assert (names([first]), others) == ([("g10", "g10.t1")], kept)
    assert [row[0] for row in rows(previous)[1:]] == ["kept", "added", "changed"]


def test_an_id_that_was_used_twice_is_given_once():
    earlier = [gene("a", (0, 90)), gene("a", (0, 90), sequence="d")]
    assert [one.name for one in Previous(earlier).rename(earlier)] == ["a", "g1"]


def random_genes(rng):
    starts = sorted(rng.sample(range(3000), 60))
    isoforms = ([(start, start + size) for size in rng.sample(range(30, 200), rng.randint(1, 3))] for start in starts)
    return [gene("", *exons, strand=rng.choice("+-")) for exons in isoforms]


@pytest.mark.parametrize("form", ["gff3", "gtf"])
@pytest.mark.parametrize("seed", range(5))
def test_no_id_changes_on_a_runs_output_and_no_gene_is_unaccounted_for(tmp_path, form, seed):
    rng = random.Random(seed)
    earlier, new = list(Previous([]).rename(random_genes(rng))), random_genes(rng)
    previous = Previous(earlier)
    named = list(previous.rename(new))
    assert sorted(one.name for row in previous.differences for one in row.first) == sorted(one.name for one in earlier)
    assert sorted(one.name for row in previous.differences for one in row.second) == sorted({one.name for one in named})
    with (tmp_path / "a").open("w") as stream:
        write_genes(named, stream, {"c": 4000}, form)
    again = Previous.read(tmp_path / "a", ["c"])
    assert list(again.rename(new)) == named
    assert {row.kind for row in again.differences} == {"kept"}


def test_ids_of_non_coding_genes_count_as_used(tmp_path):
    path = write(tmp_path / "a.gff3", GFF3 + table("chr1 x ncRNA_gene 1 9 . + . ID=g41"))
    new = [*(replace(one, name="") for one in GENES), gene("", (0, 9), sequence="chr2")]
    assert names(Previous.read(path, ["chr1", "chr2"]).rename(new)) == [("g1", "t1"), ("g2", "t2"), ("g42", "g42.t1")]


def test_another_assembly_is_refused(tmp_path):
    with pytest.raises(InputError, match="no gene is on a sequence"):
        Previous.read(write(tmp_path / "a.gff3", GFF3), ["1"])
    with pytest.raises(InputError, match="no coding genes"):
        Previous.read(write(tmp_path / "a.gff3", "##gff-version 3\n"), ["1"])
