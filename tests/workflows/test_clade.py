import logging
import shutil
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import phylocrf
from phylocrf.cli import app
from phylocrf.dataset import Dataset
from phylocrf.errors import InputError
from phylocrf.formats.genes.read import read_genes
from phylocrf.formats.genes.write import write_genes
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.region import Span
from phylocrf.workflows.clade import sketch
from phylocrf.workflows.clade.informants import choose_informants, choose_training_genome, pairs_to_align
from phylocrf.workflows.clade.orthologs import Orthology
from phylocrf.workflows.clade.sightings import ABSENT, BROKEN, INTACT, NOT_ALIGNED, Match, Sighting
from tests import clades
from tests.alignments import write_fasta


@pytest.fixture(scope="module")
def clade(small, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(clades, "_LOSS", 0.05)
        return clades.simulate(small.train.genome, small.train.genes, 120_000, 4, tmp_path_factory.mktemp("clade"))


def write(genes, path):
    with path.open("w") as stream:
        write_genes(genes, stream, {})
    return path


def made(caplog):
    return [message.split()[1] for message in caplog.messages if message.startswith("making")]


def test_known_genes_stay_and_help_and_losses_are_told_apart(clade, tmp_path, caplog):
    names = ["=1+1,<b>", "s00_1", *(f"known{number}" for number in range(99))]
    known = [replace(gene, name=name) for gene, name in zip(clade.true_genes("s00")[:-3], names, strict=False)]
    (isoform,) = known[0].transcripts
    known[0] = replace(known[0], transcripts=(replace(isoform, utrs=((isoform.start - 40, isoform.start),)),))
    given = {
        "genes": {"s00": write(known, tmp_path / "known.gff3")},
        "evidence": {"s03": f"other={write(clade.true_genes('s03'), tmp_path / 'other.gff3')}"},
        "alignment": clade.alignment,
        "prefix": "{name}_",
        "output": (out := tmp_path / "<i>"),
    }
    found = phylocrf.annotate_clade(clade.genomes, **given, threads=1)
    written = read_genes(found["s00"], utrs=True)
    chains = {gene.name: gene.transcripts[0].whole_exons for gene in written}
    assert len(chains) == len(written) == (out / "s00" / "proteins.faa").read_text().count(">") > len(known)
    assert all(chains[gene.name] == gene.transcripts[0].whole_exons for gene in known)
    assert read_genes(found["s02"])[0].name == "s02_1"
    assert all(phylocrf.evaluate(clade.true_genes(name), found[name]).gene.f1 > 80 for name in found)
    scores = clades.judge(clade, out)
    assert set(clade.losses.values()) == {ABSENT, BROKEN}
    assert all(right >= 0.75 * total > 0 for right, total in scores.values()), scores
    assert "\t'=1+1%2C<b>\t" in (out / "orthologs.tsv").read_text()
    assert "<h1>&lt;i&gt;</h1>" in (out / "report.html").read_text()

    caplog.set_level(logging.INFO, "phylocrf")
    before = found["s01"].read_text()
    found["s01"].unlink()
    phylocrf.annotate_clade(dict(reversed(clade.genomes.items())), **given, threads=2)
    assert made(caplog) == ["s01/genes.gff3"] and found["s01"].read_text() == before
    found["s01"].write_text("mine")
    with pytest.raises(InputError, match="did not make"):
        phylocrf.annotate_clade(clade.genomes, **given)


def test_a_genome_added_later_reuses_the_alignments_and_a_cluster_gives_the_same(
    clade, small_model_file, program, tmp_path, caplog
):
    program("lastal")
    for name in ("s00", "s02"):
        (tmp_path / f"{name}.fa").write_bytes(clade.genomes[name].read_bytes()[:40_000])
    write_fasta(tmp_path / "odd.fa", {"chr": "".join(np.random.default_rng(0).choice(list("ACGT"), 5000))})
    (listing := tmp_path / "clade.yaml").write_text("genomes:\n  s00: {genome: s00.fa}\n  s02: {genome: s02.fa}\n")
    command = ["clade", str(listing), f"--model={small_model_file}", "--threads=1", "-o", str(out := tmp_path / "out")]
    assert CliRunner().invoke(app, command).exit_code == 0
    assert sum(bool(row["s00"] and row["s02"]) for row in clades.read_table(out / "orthologs.tsv")) > 5

    listing.write_text(listing.read_text() + "  odd: {genome: odd.fa}\n")
    caplog.clear()
    caplog.set_level(logging.INFO, "phylocrf")
    phylocrf.annotate_clade(listing, output=out, model=small_model_file, threads=1)
    assert [file for file in made(caplog) if "maf" in file] == [
        f"alignments/odd+{name}.maf.gz" for name in ("s00", "s02")
    ]
    assert {row["state"] for row in clades.read_table(out / "missing.tsv") if row["genome"] == "odd"} == {NOT_ALIGNED}

    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", protocol="tcp", processes=False, dashboard_address=None
    ) as workers:
        there = {"output": tmp_path / "there", "scheduler": workers.scheduler_address}
        phylocrf.annotate_clade(listing, model=small_model_file, **there)
    for file in ("s00/genes.gff3", "orthologs.tsv"):
        assert (tmp_path / "there" / file).read_text() == (out / file).read_text()


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["a"], {}, "at least two"),
        (["a", "../b"], {}, "cannot name the species"),
        (["a", "alignments"], {}, "names a folder"),
        (["a", "b"], {"genes": {"c": "c.gff3"}}, "c has genes or evidence but no genome"),
        (["a", "b"], {"genes": {"b": "b.gff3"}}, "no such file"),
        (["a", "b"], {"regions": ["chr"]}, "regions is an option for one genome"),
        (["a", "b"], {"repeats": "a.out"}, "repeats is an option for one genome"),
        (["a", "b"], {"tree": "tree.nwk"}, "the tree lacks a, b"),
    ],
)
def test_mistakes_are_refused_before_any_work(small, tmp_path, monkeypatch, names, options, message):
    monkeypatch.chdir(tmp_path)
    shutil.copy(small.tree, "tree.nwk")
    with pytest.raises(InputError, match=message):
        phylocrf.annotate_clade(dict.fromkeys(names, small.test.genome), output="out", **options)
    assert not [path for path in (tmp_path / "out").rglob("*") if path.is_file()]


def test_sketches_give_the_share_of_bases_that_differ(clade, tmp_path):
    text = clade.genomes["s00"].read_text().split()[1]
    mirrored = write_fasta(tmp_path / "mirrored.fa", {"chr": text[::-1].translate(str.maketrans("ACGT", "TGCA"))})
    sketches = []
    for path in (*clade.genomes.values(), mirrored):
        with Dataset.open(genome=path) as dataset:
            sketches.append(sketch.sketch(dataset.genome))
    rows = np.array(list(clade.rows.values()))
    differing = [(row != rows[0])[np.maximum(row, rows[0]) < 4].mean() for row in rows]
    assert sketch.distances(sketches)[0] == pytest.approx([*differing, 0], abs=0.008)


def test_informants_are_few_and_the_pairs_join_all_genomes():
    places = np.append(np.arange(10) / 100, 5 + np.arange(10) / 100)
    names, distances = list("abcdefghijklmnopqrst"), abs(places - places[:, None])
    informants = choose_informants(names, distances, ["e"])
    assert all(len(chosen) == 4 for chosen in informants.values()) and {"b", "e"} < set(informants["a"])
    pairs = pairs_to_align(names, distances, choose_informants(names, distances, []))
    assert len(pairs) <= 4 * len(names) and [pair for pair in pairs if pair[0] < "k" <= pair[1]] == [("j", "k")]
    assert choose_training_genome(names[:3], distances[:3, :3], dict.fromkeys(names, 0)) == "b"


def test_a_fused_gene_joins_no_groups_and_a_loss_is_inferred_down_the_tree():
    def gene(name, length):
        return Gene(name, (Transcript("chr", "+", ((0, length),)),))

    def seen(state, *matches):
        return Sighting(state, Span("chr", 0, 9), [Match(*match, 0.9, False) for match in matches])

    genes = {"a": [gene("a1", 900), gene("a2", 600)], "b": [gene("b1", 900), gene("b2", 600), gene("copy", 600)]}
    genes |= {"c": [gene("fused", 1500)], "d": [gene("piece", 300)], "e": []}
    sightings = {
        ("b", "a"): [seen(INTACT, (0, 900)), seen(INTACT, (1, 600), (2, 500))],
        ("c", "a"): [seen(INTACT, (0, 900)), seen(INTACT, (0, 600))],
        ("d", "a"): [seen(BROKEN, (0, 300)), seen(ABSENT)],
    }
    places = np.array([0, 1, 2, 8, 9])
    one, other = Orthology(genes, sightings).groups(abs(places - places[:, None]), dict.fromkeys(genes, ()))
    assert one.genes == {"a": ["a1"], "b": ["b1"], "c": ["fused"]} and other.genes == {"a": ["a2"], "b": ["b2", "copy"]}
    assert (one.missing["d"].state, one.missing["d"].remnants) == (BROKEN, ["piece"])
    assert {name: why[:2] for name, why in other.missing.items()} == {
        "c": (INTACT, "c"),
        "d": (ABSENT, "d"),
        "e": (ABSENT, "d"),
    }
