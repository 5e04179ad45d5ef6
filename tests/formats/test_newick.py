import contextlib
import csv
import gzip
import io
import lzma
from itertools import combinations

import numpy as np
import pytest
from Bio import Phylo
from hypothesis import given, settings
from hypothesis import strategies as st

from phylocrf.errors import InputError
from phylocrf.formats.newick import MAX_DEPTH, MAX_LEAVES, SHORTEST_BRANCH, parse_tree, read_tree
from phylocrf.formats.phast import parse_model
from phylocrf.phylogeny.tree import Tree
from tests.alignments import GTR, clades, write_mod

CLEAN = "((a:0.1,b_1:0.2):0.3,(c:0.4,d:0.5,7:0.6):0.7);"
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def random_newick(seed, leaves=12):
    random = np.random.default_rng(seed)
    clades = [f"s{number}" for number in range(leaves)]
    while len(clades) > 1:
        joined = [clades.pop(random.integers(len(clades))) for _ in range(min(random.integers(2, 4), len(clades)))]
        clades.append("(" + ",".join(f"{clade}:{random.uniform(0.01, 1):.3f}" for clade in joined) + ")")
    return clades[0] + ";"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN[:-1],
        "\ufeff" + CLEAN.replace(",", ",\r\n  ").replace(":", " : ") + "\r\n",
        "[&R] (('a':1e-1[it's; a],b_1:2E-1)98:0.3[95],(c[&&NHX:S=x]:0.4,d:.5,7:0.6)Anc0:0.7)'the root';",
        '(("a":0.1,b_1:0.2)95/100:0.3,(c:0.4,((d:0.25):0.125):0.125,7:0.6):0.7);',
        f"# a seqFile\n\n{CLEAN}\n\n*a /data/a (1).fa\nb_1 b's.fa\n",
        f"ALPHABET: A C G T\nORDER: 0\nTREE: {CLEAN}\n",
    ],
)
def test_dialects_give_the_same_tree(tmp_path, text):
    (tmp_path / "t").write_bytes(text.encode())
    assert read_tree(tmp_path / "t").newick() == CLEAN


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress])
def test_a_tree_may_be_compressed(tmp_path, compress):
    (tmp_path / "t").write_bytes(compress(CLEAN.encode()))
    assert read_tree(tmp_path / "t").newick() == CLEAN


@pytest.mark.parametrize(
    ("text", "expected", "warning"),
    [
        ("(a:-0.1,b:0);", f"(a:{SHORTEST_BRANCH},b:{SHORTEST_BRANCH});", "1 negative"),
        ("(a,b);\n(c,d);", "(a,b);", "several trees"),
        ("(Gink\ngo:0.1\n5,b);", "(Ginkgo:0.15,b);", "line break"),
    ],
)
def test_repairs_are_reported(caplog, text, expected, warning):
    assert parse_tree(text, "t.nwk").newick() == expected
    assert warning in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found nothing"),
        ("yeast /data/yeast.fa", "expected a Newick tree.*'yeast'"),
        ("((a,b),\nc", "line 2: the tree ends with 1 '.' still open"),
        ("(a,b));", "unexpected '.'"),
        ("(a,b),c;", "unexpected ','"),
        ("(a(b,c));", "unexpected '.'"),
        ("(a:0.1 b:0.2);", "expected a branch length.*0.1 b"),
        ("(a:0,1,b:0,25);", "decimal comma"),
        ("(a:nan,b:1);", "finite"),
        ("(a,,b);", "no name"),
        ("(a,'b);", "never closed"),
        ("(a,b[x);", "never closed"),
        ("(a,(b,a));", "repeats a"),
        pytest.param("(" * (MAX_DEPTH + 1), "at most", id="deep"),
        pytest.param("(" + "a," * (MAX_LEAVES + 1), "at most", id="wide"),
    ],
)
def test_a_bad_tree_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_tree(text, "t.nwk")


def test_a_deep_tree_needs_no_recursion():
    tree = parse_tree("(" * 3000 + "s:1," + "):1,".join(f"s{number}:1" for number in range(3000)) + ");")
    again = parse_tree(tree.rooted_at("s").newick()).pruned(["s", "s2999"])
    assert again.distances(["s", "s2999"])[0, 1] == pytest.approx(3001)


def test_every_real_sample_gets_its_handling(shared, caplog):
    with (shared / "formats/SOURCES.tsv").open() as table:
        samples = {row[0]: row[-1] for row in csv.reader(table, delimiter="\t") if row[0].startswith("newick/")}
    assert len(samples) == len(list((shared / "formats/newick").iterdir()))
    for name, handling in samples.items():
        caplog.clear()
        try:
            read_tree(shared / "formats" / name)
        except InputError:
            assert handling == "reject", name
        else:
            assert handling == ("warn" if caplog.records else "accept"), name


@pytest.mark.parametrize("name", ["cactus_447_mammals", "raxml_support_as_label", "mega_quoted_labels"])
def test_real_trees_agree_with_biopython(shared, name):
    path = shared / f"formats/newick/{name}.nwk"
    assert read_tree(path).newick() == read_tree(Phylo.read(path, "newick")).newick()


def test_a_biopython_tree_is_accepted():
    assert read_tree(Phylo.read(io.StringIO(CLEAN), "newick")).newick() == CLEAN


@pytest.mark.parametrize("seed", range(10))
def test_pruning_and_rerooting_agree_with_ete3(seed):
    theirs = pytest.importorskip("ete3").Tree(random_newick(seed))
    ours, kept = read_tree(theirs), ["s3", "s0", "s7", "s8", "s11", "s5"]
    assert ours.newick() == parse_tree(random_newick(seed)).newick()
    theirs.prune(kept, preserve_branch_length=True)
    for tree in (ours.pruned(kept), ours.pruned(kept).rooted_at("s3")):
        assert set(clades(tree)) == {frozenset(node.get_leaf_names()) for node in theirs.traverse()}
        distances = [theirs.get_distance(a, b) for a, b in combinations(kept, 2)]
        assert tree.distances(kept)[np.triu_indices(len(kept), 1)] == pytest.approx(distances)
        theirs.set_outgroup("s3")


@seeded
@given(st.lists(st.text(st.characters(exclude_characters="\n"), min_size=1), min_size=2, max_size=4, unique=True))
def test_any_names_come_back(names):
    tree = Tree((*[len(names)] * len(names), -1), (*[0.5] * len(names), None), (*names, ""))
    assert parse_tree(tree.newick()) == tree


@seeded
@given(st.integers(0, len(CLEAN)), st.integers(0, 3), st.text("(),:;'\"[]-e1a \n", max_size=3))
def test_a_damaged_tree_is_read_or_refused(at, lost, added):
    with contextlib.suppress(InputError):
        tree = parse_tree(CLEAN[:at] + added + CLEAN[at + lost :])
        assert parse_tree(tree.newick()).names == tree.names


def test_a_phast_model_is_read(tmp_path):
    extra = "NRATECATS: 2\nRATE_CONSTS: 0.5 2\nRATE_WEIGHTS: 0.75 0.25\n"
    model = parse_model(write_mod(tmp_path / "m", GTR, extra=extra).read_text(), "m")
    assert model.rate_matrix == pytest.approx(GTR.rate_matrix)
    assert [*model.rates, *model.rate_weights] == pytest.approx([0.5, 2, 0.75, 0.25])
    assert parse_model(CLEAN, "m") is None


@pytest.mark.parametrize("name", ["phast_rev", "phast_named_ancestors"])
def test_real_phast_models_have_rate_one(shared, name):
    model = parse_model((shared / f"formats/newick/{name}.mod").read_text(), name)
    assert model.mean_rate == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ORDER: 0", "ORDER: 2", "single bases"),
        ("A C G T", "A C G T -", "single bases"),
        ("0.300000000 ", "", "4 numbers after BACKGROUND"),
        ("0.300000000", "0.9", "reversible"),
        ("ORDER: 0", "RATE_CONSTS: 1 2", "2 numbers after RATE_WEIGHTS"),
        ("ORDER: 0", "RATE_CONSTS:" + " 1" * 101, "at most 100"),
    ],
)
def test_an_unusable_phast_model_is_refused(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        parse_model(write_mod(tmp_path / "m", GTR).read_text().replace(old, new), "m")
