import subprocess
from dataclasses import replace

import numpy as np
import pytest

from phylocrf.dataset import Dataset
from phylocrf.dataset.species_tree import aligned_sample, build_tree
from phylocrf.errors import InputError
from phylocrf.formats.newick import parse_tree, read_tree
from phylocrf.genome.region import BASE_BITS
from phylocrf.phylogeny.columns import MISSING, distinct_columns
from phylocrf.phylogeny.distances import neighbour_joining
from phylocrf.phylogeny.fitting import FAMILIES, _Likelihood, fit_model, fit_tree, thinned
from phylocrf.phylogeny.topology import infer_topology
from tests.alignments import GTR, SPECIES, TREE, simulated, splits, texts, write_fasta, write_maf

MIXTURE = replace(GTR, rates=np.array([0.1, 1.9]), rate_weights=np.array([0.5, 0.5]))


def counted(rows):
    columns = distinct_columns(rows[0], rows[1:])
    return columns.patterns, columns.counts


@pytest.mark.parametrize("family", FAMILIES)
def test_the_gradient_equals_finite_differences(family):
    rows = simulated(MIXTURE, 300)
    random = np.random.default_rng(0)
    rows[random.random(rows.shape) < 0.2] = MISSING
    likelihood = _Likelihood.of(TREE, SPECIES, *counted(rows), family, 2, 10_000)
    point = random.normal(-1, 0.5, 7 + 4 + len(FAMILIES[family][1]))

    def at(point):
        return likelihood.gradient(point[7:], np.exp(point[:7]))

    slopes = [(at(point + nudge)[0] - at(point - nudge)[0]) / 2e-5 for nudge in 1e-5 * np.eye(len(point))]
    assert np.concatenate(at(point)[:0:-1]) == pytest.approx(slopes, abs=1e-5)


@pytest.mark.parametrize("unit", [None, 1e-3, 1, 1e4, "ones"])
def test_lengths_and_rates_are_recovered_from_any_start(unit):
    lengths = [None if unit is None else 1 if unit == "ones" else unit * (x or 0) for x in TREE.lengths]
    start = replace(TREE, lengths=tuple(lengths))
    tree, model = fit_tree(start, SPECIES, *counted(simulated(MIXTURE, 200_000)), "GTR", rates=2)
    assert splits(tree, "b") == pytest.approx(splits(TREE, "b"), rel=0.04)
    assert model.mean_rate == pytest.approx(1)
    assert model.rates == pytest.approx(MIXTURE.rates, abs=0.06)
    assert model.rate_weights == pytest.approx(MIXTURE.rate_weights, abs=0.03)
    assert model.rate_matrix == pytest.approx(MIXTURE.rate_matrix, abs=0.02)


def test_a_model_on_a_fixed_tree_can_be_mostly_invariant():
    truth = replace(GTR, rates=np.array([1e-4, 2]), rate_weights=np.array([0.85, 0.15]))
    model = fit_model(TREE, SPECIES, *counted(simulated(truth, 200_000)), "GTR")
    assert model.mean_rate == pytest.approx(truth.mean_rate, rel=0.05)
    assert model.rate_weights[model.rates < 0.1].sum() == pytest.approx(0.85, abs=0.03)


def test_each_family_keeps_its_constraints():
    data = counted(simulated(GTR, 5000))
    jc, k80, hky = (fit_model(TREE, SPECIES, *data, family, rates=1) for family in ("JC69", "K80", "HKY85"))
    assert jc.rate_matrix == pytest.approx(1 / 3 - 4 / 3 * np.eye(4))
    assert k80.frequencies == pytest.approx(0.25)
    assert hky.frequencies == pytest.approx(GTR.frequencies, abs=0.02)
    for model in (k80, hky):
        kappa = model.exchangeabilities[1]
        assert model.exchangeabilities == pytest.approx([1, kappa, 1, 1, kappa, 1]) and 3 < kappa < 5


@pytest.mark.parametrize("rows", [np.zeros((5, 0)), np.zeros((5, 3)), np.full((5, 9), MISSING), np.eye(5) * 2])
def test_little_data_gives_a_usable_model(rows):
    data = counted(rows.astype(np.uint8))
    tree, model = fit_tree(TREE, SPECIES, *data)
    assert all(1e-3 < length < 3 for length in tree.lengths[:-2])
    assert model.frequencies.min() > 0.01 and 0.01 < fit_model(TREE, SPECIES, *data).mean_rate < 30


def test_thinning_keeps_the_weight_of_common_and_of_rare_patterns():
    counts = np.append(np.full(50, 1000.0), np.ones(20_000))
    patterns, weights = thinned(np.arange(len(counts)), counts, 1000)
    assert len(patterns) <= 1000
    assert np.array_equal(weights[patterns < 50], counts[:50])
    assert weights[patterns >= 50].sum() == pytest.approx(20_000, rel=0.01)


def test_neighbour_joining_copes_with_species_that_never_meet():
    rows = simulated(GTR, 20_000)
    rows[1, :10_000] = rows[2, 10_000:] = MISSING
    assert splits(neighbour_joining(SPECIES, *counted(rows)), "b").keys() == splits(TREE, "b").keys()


def test_interchanges_part_long_branches_that_neighbour_joining_drew_together():
    truth = parse_tree("((a:0.9,b:0.05):0.02,(c:0.9,d:0.05):0.02,e:0.05);")
    model = replace(GTR, exchangeabilities=np.array([1.0, 15, 1, 1, 15, 1]))
    data = counted(simulated(model, 50_000, tree=truth))
    assert splits(neighbour_joining(SPECIES, *data), "b").keys() != splits(truth, "b").keys()
    assert splits(infer_topology(SPECIES, *data), "b").keys() == splits(truth, "b").keys()


@pytest.mark.parametrize("count", [2, 3, 5])
def test_a_tree_is_built_from_an_alignment(tmp_path, count):
    maf = write_maf(tmp_path / "a.maf", texts(simulated(GTR, 50_000)[:count], SPECIES[:count]))
    expected = splits(TREE.pruned(SPECIES[:count]), "b")
    assert splits(build_tree(maf, target="b", family="GTR"), "b") == pytest.approx(expected, rel=0.06)


def test_no_tree_is_built_from_the_target_alone(tmp_path):
    with pytest.raises(InputError, match="at least one other species"):
        build_tree(write_maf(tmp_path / "a.maf", {"b": "ACGT"}))


def test_the_human_tree_agrees_with_ucsc_and_phylofit(shared, program, tmp_path):
    maf, given = shared / "data/human/test/alignment.maf.gz", read_tree(shared / "data/human/tree.nwk")
    tree = build_tree(maf)
    assert splits(tree, "hg38").keys() == splits(given, "hg38").keys()

    with Dataset.open(alignment=maf, partial=True) as dataset:
        sample, species = aligned_sample(dataset), (dataset.target, *dataset.informants)
    rows = np.vstack([sample.bases, sample.informants])
    rows = rows[:, ((rows & BASE_BITS) < MISSING).all(axis=0)][:, :4000]  # phyloFit takes minutes on them all
    write_fasta(tmp_path / "a.fa", texts(rows, species))
    tree = build_tree(write_maf(tmp_path / "a.maf", texts(rows, species)), target="hg38")
    command = [program("phyloFit"), "-q", "--subst-mod", "HKY85", "--tree", tree.newick(), "a.fa"]
    subprocess.run(command, cwd=tmp_path, check=True)
    expected = splits(read_tree(tmp_path / "phyloFit.mod"), "hg38")
    for leaves, length in splits(tree, "hg38").items():
        assert length < 0.03 or length == pytest.approx(expected[leaves], rel=0.1)
