import lzma
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pybigtools
import pytest

from phylocrf.chain import HMM
from phylocrf.dataset import Dataset
from phylocrf.errors import InputError
from phylocrf.formats.newick import read_tree
from phylocrf.genome import windows
from phylocrf.genome.region import ABSENT, GAP, Span
from phylocrf.workflows.conservation import conserve
from tests.alignments import GTR, TREE, read_bigwig, read_wiggle, simulated, texts, write_fasta, write_maf, write_mod

PHAST_EXAMPLES = Path("/usr/share/doc/phast/examples")
LENGTH = 200_000


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """An alignment with rho 0.2 and transitions 0.01, 0.002, and where its elements are."""
    chain = HMM.from_probabilities([0, 1], [[0.99, 0.01], [0.002, 0.998]], [[1], [1]])
    conserved = chain.sample(LENGTH, 0)[1] == 0
    rows = np.where(conserved, simulated(GTR.scaled(0.2), LENGTH, 1), simulated(GTR, LENGTH, 2))
    return write_maf(tmp_path_factory.mktemp("planted") / "a.maf", texts(rows)), conserved


def elements(path):
    return [tuple(map(int, line.split("\t")[1:3])) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("given", ["nothing", "topology", "model"])
def test_baum_welch_recovers_planted_elements(planted, tmp_path, given):
    maf, conserved = planted
    trees = {"nothing": None, "topology": replace(TREE, lengths=(None,) * 9), "model": write_mod(tmp_path / "m", GTR)}
    result = conserve(maf, tmp_path / "o.bw", tree=trees[given], elements=tmp_path / "o.bed")
    assert (result.model.rho, result.model.mu, result.model.nu) == pytest.approx((0.2, 0.01, 0.002), rel=0.15)
    assert ((read_bigwig(tmp_path / "o.bw") > 0.5) == conserved).mean() > 0.95
    assert result.conserved == pytest.approx(conserved.sum(), rel=0.05)
    inside = np.concatenate([conserved[start:end] for start, end in elements(tmp_path / "o.bed")])
    assert inside.mean() > 0.9 and inside.sum() > 0.7 * conserved.sum()
    assert f"{len(elements(tmp_path / 'o.bed'))} elements" in str(result)


def test_windows_and_threads_change_nothing(planted, tmp_path, monkeypatch):
    settings = {"tree": write_mod(tmp_path / "m", GTR), "rho": 0.2, "transitions": (0.01, 0.002)}
    conserve(planted[0], tmp_path / "1.bw", elements=tmp_path / "1.bed", threads=1, **settings)
    monkeypatch.setattr(windows, "CORE", 4000)
    monkeypatch.setattr(windows, "MARGIN", 1500)
    conserve(planted[0], tmp_path / "2.bw", elements=tmp_path / "2.bed", threads=3, **settings)
    assert abs(read_bigwig(tmp_path / "1.bw") - read_bigwig(tmp_path / "2.bw")).max() < 0.011
    assert elements(tmp_path / "1.bed") == elements(tmp_path / "2.bed")
    assert any(start // 4000 < (end - 1) // 4000 for start, end in elements(tmp_path / "1.bed"))


def assert_matches_phastcons(phastcons, sequences, mod, folder):
    write_fasta(folder / "a.fa", sequences)
    command = [phastcons, "-q", "--rho", "0.3", "--transitions", "0.02,0.005", "--most-conserved", "theirs.bed", "a.fa"]
    wiggle = subprocess.run([*command, mod], cwd=folder, check=True, capture_output=True, text=True).stdout
    maf, target = write_maf(folder / "a.maf", sequences), next(iter(sequences))
    conserve(
        maf, folder / "o.bw", tree=mod, target=target, elements=folder / "o.bed", rho=0.3, transitions=(0.02, 0.005)
    )
    expected = read_wiggle(wiggle, len(sequences[target]))
    assert 0.01 < expected.mean() < 0.9
    assert abs(read_bigwig(folder / "o.bw") - expected).max() <= 0.006
    assert elements(folder / "o.bed") == elements(folder / "theirs.bed")


def test_phastcons_agrees_across_gaps_and_missing_species(program, tmp_path):
    rows = np.hstack([simulated(GTR.scaled(rate), 300, seed) for seed, rate in enumerate([1, 0.2] * 5)])
    rows[1:, 400:420], rows[1:, 1000:1020], rows[2:, 1600:1700], rows[0, 2200:2210] = GAP, ABSENT, ABSENT, ABSENT
    assert_matches_phastcons(program("phastCons"), texts(rows), write_mod(tmp_path / "m.mod", GTR), tmp_path)


def test_phastcons_agrees_on_its_own_example(program, tmp_path):
    if not (PHAST_EXAMPLES / "hpmrc.fa.xz").exists():
        pytest.skip("needs PHAST's examples")
    records = [
        record.split() for record in lzma.decompress((PHAST_EXAMPLES / "hpmrc.fa.xz").read_bytes()).decode().split(">")
    ]
    letters = {name: np.array(list("".join(lines).replace("*", "N"))) for name, *lines in records[1:]}
    sequences = {name: "".join(row[letters["hg16"] != "-"]) for name, row in letters.items()}
    assert_matches_phastcons(program("phastCons"), sequences, PHAST_EXAMPLES / "hpmrc-rev-dg-global.mod", tmp_path)


def test_phastcons_agrees_on_a_piece_of_the_human_set(shared, program, tmp_path):
    with Dataset.open(alignment=shared / "data/human/test/alignment.maf.gz", partial=True) as dataset:
        region = dataset.region([Span("chr1_52055192", 300_000, 400_000)])
        sequences = texts([region.bases, *region.informants], (dataset.target, *dataset.informants))
    mod = write_mod(tmp_path / "m.mod", GTR, read_tree(shared / "data/human/tree.nwk"))
    assert_matches_phastcons(program("phastCons"), sequences, mod, tmp_path)


def test_an_alignment_of_part_of_the_target_needs_no_genome(tmp_path):
    rows = "".join(f"s {name}.chr 5000 600 + 90000 {text}\n" for name, text in texts(simulated(GTR, 600)).items())
    (tmp_path / "a.maf").write_text(f"a\n{rows}")
    assert conserve(tmp_path / "a.maf", tmp_path / "o.bw").aligned == 600
    values = pybigtools.open(str(tmp_path / "o.bw")).values("chr", 0, 90_000, fillna=None)
    assert np.array_equal(np.flatnonzero(~np.isnan(values)), np.arange(5000, 5600))


def test_a_refused_run_leaves_no_output(planted, tmp_path):
    outputs = {"output": tmp_path / "o.bw", "elements": tmp_path / "o.bed"}
    with pytest.raises(InputError, match="between 0 and 1"):
        conserve(planted[0], rho=1.5, **outputs)
    with pytest.raises(InputError, match="at least one other species"):
        conserve(write_maf(tmp_path / "alone.maf", {"b": "ACGT"}), **outputs)
    with pytest.raises(InputError, match="is an input"):
        conserve(planted[0], planted[0])
    assert [path.name for path in tmp_path.iterdir()] == ["alone.maf"]
