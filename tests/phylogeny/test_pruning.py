import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from phylocrf.formats.newick import parse_tree
from phylocrf.formats.phast import parse_model
from phylocrf.genome.region import ABSENT, GAP, INSERTION_SHIFT
from phylocrf.phylogeny import recursion
from phylocrf.phylogeny.columns import MISSING, distinct_columns
from phylocrf.phylogeny.pruning import Pruning
from tests.alignments import GTR, SPECIES, TREE, simulated, texts, write_fasta, write_mod
from tests.reference import pruning as reference

MIXTURE = replace(GTR, rates=np.array([0.01, 0.7, 3]), rate_weights=np.array([0.5, 0.3, 0.2]))
MODELS = [MIXTURE, replace(GTR, frequencies=GTR.frequencies[::-1].copy()).scaled(2)]
TREES = [
    TREE,
    parse_tree("(a:0.1,(c:0.3,d:0.01,e:0.2,b:0.4):0.05);"),
    parse_tree("(b:0.1,a:0.2,(c:0.3,d:0.1,e:0.2):0.3);"),
    parse_tree("(b:0.1,d:0.2);"),
]


@pytest.fixture(params=[12, 2], ids=["plain", "rescaled"])
def rescaling(request, monkeypatch):
    monkeypatch.setattr(recursion, "_LEAVES_PER_RESCALING", request.param)
    monkeypatch.setattr(recursion, "_BATCH", 1)


def random_patterns(tree, count=40):
    species = tuple(name for name in SPECIES if name in tree.species)
    patterns = np.minimum(np.random.default_rng(1).integers(0, 6, (count, len(species)), np.uint8), MISSING)
    patterns[0], patterns[1, 1:], patterns[1, 0] = MISSING, MISSING, 2
    return species, patterns


@pytest.mark.parametrize("informants", [0, 2, 13, 40])
def test_distinct_columns_give_back_the_alignment(informants):
    random = np.random.default_rng(0)
    rows = random.integers(0, ABSENT + 1, (1 + informants, 300), np.uint8)
    rows = np.where(random.random(rows.shape) < 0.9, np.uint8(GAP), rows)[:, random.integers(0, 300, 5000)]
    inserted = random.integers(0, 4, rows[1:].shape, np.uint8) << INSERTION_SHIFT
    columns = distinct_columns(np.minimum(rows[0], MISSING), rows[1:] | inserted)
    assert np.array_equal(columns.patterns[columns.index], np.minimum(rows, MISSING).T)
    assert len(np.unique(columns.patterns, axis=0)) == len(columns.patterns)


@pytest.mark.parametrize("tree", TREES)
def test_pruning_equals_summing_over_ancestors(tree, rescaling):
    species, patterns = random_patterns(tree)
    pruning = Pruning(tree, species, MODELS)
    expected = np.log([[reference.joint(tree, species, model, pattern) for model in MODELS] for pattern in patterns])
    assert pruning.joint(patterns) == pytest.approx(expected, abs=1e-9)
    known = patterns[:, 0] != MISSING
    target = np.log([model.frequencies[patterns[known, 0]] for model in MODELS]).T
    conditional = pruning.conditional(patterns)
    assert conditional[known] == pytest.approx(expected[known] - target, abs=1e-5)
    assert not conditional[~known].any() and not conditional[1].any()


@pytest.mark.parametrize("tree", TREES)
def test_branch_weights(tree, rescaling):
    species, patterns = random_patterns(tree)
    fixed, random = Pruning(tree, species, MODELS), np.random.default_rng(2)
    weights = random.uniform(0.2, 1.8, (len(fixed.branch_names), len(MODELS)))
    ones = Pruning(tree, species, MODELS, np.ones_like(weights))
    assert np.array_equal(ones.conditional(patterns), fixed.conditional(patterns))

    latent, known = Pruning(tree, species, MODELS, weights), patterns[patterns[:, 0] != MISSING]
    assert not latent.conditional(patterns)[:2].any()
    for model, powers, found in zip(MODELS, weights.T, latent.conditional(known).T, strict=True):
        expected = [reference.weighted_conditional(tree, species, model, pattern, powers) for pattern in known]
        assert found == pytest.approx(np.log(expected), abs=1e-5)

    coefficients = random.normal(size=(len(patterns), len(MODELS)))
    gradient = latent.branch_weight_gradient(patterns, coefficients)
    for nudge, slope in zip(1e-6 * np.eye(weights.size), gradient.ravel(), strict=True):
        up, down = (Pruning(tree, species, MODELS, weights + sign * nudge.reshape(weights.shape)) for sign in (1, -1))
        change = (coefficients * (up.joint(patterns) - down.joint(patterns)))[patterns[:, 0] != MISSING].sum()
        assert slope == pytest.approx(change / 2e-6, abs=1e-5)


def test_a_species_that_the_tree_lacks_is_missing_data():
    species, patterns = random_patterns(TREE)
    for kept in (3, 1):
        hidden = np.where(np.arange(5) < kept, patterns, MISSING)
        found = Pruning(TREE.pruned(species[:kept]), species, MODELS).joint(patterns)
        assert found == pytest.approx(Pruning(TREE, species, MODELS).joint(hidden))


@pytest.mark.parametrize("shape", ["star", "ladder"])
def test_500_leaves_do_not_underflow(shape):
    """With inner branches of almost no length the ladder is a star, whose likelihood has a closed form."""
    species = [f"s{number}" for number in range(500)]
    leaves = [f"{name}:0.01" for name in species]
    newick = (
        f"({','.join(leaves)});" if shape == "star" else "(" * 499 + leaves[0] + "," + "):1,".join(leaves[1:]) + ");"
    )
    tree = parse_tree(newick)
    tree = replace(tree, lengths=tuple(0.01 if name else 0.0 for name in tree.names))
    patterns = np.random.default_rng(0).integers(0, 4, (20, 500), np.uint8)
    logs = np.log(GTR.transitions(np.array([0.01]))[0, 0])
    star = np.logaddexp.reduce(np.log(GTR.frequencies)[:, None] + logs[:, patterns].sum(axis=2), axis=0)
    found = Pruning(tree, species, [GTR]).joint(patterns)[:, 0]
    assert star.max() < np.log(np.finfo(float).tiny)
    # The floor on a transition's probability lets a long ladder change its base, which can only add to the sum.
    assert found == pytest.approx(star, rel=1e-9 if shape == "star" else 0.1)
    assert (found >= star - 1e-6).all()


@pytest.mark.parametrize("extra", ["", "NRATECATS: 3\nRATE_CONSTS: 0.1 1 3\nRATE_WEIGHTS: 0.5 0.3 0.2\n"])
def test_the_likelihood_equals_phylofit(program, tmp_path, extra):
    rows = simulated(MIXTURE, 3000)
    noise = np.random.default_rng(3).random(rows.shape)
    rows[noise < 0.1], rows[noise > 0.9] = GAP, MISSING
    write_fasta(tmp_path / "a.fa", texts(rows))
    mod = write_mod(tmp_path / "given.mod", GTR, extra=extra)
    command = [program("phyloFit"), "--quiet", "--lnl", "--init-model", mod, "--out-root", "scored", "a.fa"]
    subprocess.run(command, cwd=tmp_path, check=True)
    expected = float(re.search(r"TRAINING_LNL: (\S+)", (tmp_path / "scored.mod").read_text())[1])
    found = Pruning(TREE, SPECIES, [parse_model(mod.read_text(), mod)]).joint(np.minimum(rows, MISSING).T.copy()).sum()
    assert found == pytest.approx(expected, rel=1e-6)
