import pytest

from phylocrf.dataset import Dataset
from phylocrf.errors import InputError
from phylocrf.formats import files
from phylocrf.formats.newick import parse_tree
from phylocrf.genome.region import ABSENT, ALIGNMENT, Span
from tests.formats.made_up import MAF_DIALECTS, fasta, maf, random_alignment, write
from tests.reference.maf import project

SEQUENCES, BLOCKS = random_alignment(0)
SPANS = [Span(name, 0, len(bases)) for name, bases in SEQUENCES.items()]
TREE = "(human,(mouse,rat));"


@pytest.fixture
def load(tmp_path):
    def load(*texts, sequences=SEQUENCES, tree=TREE, names=None, **options):
        paths = [write(tmp_path / f"{index}.maf", text) for index, text in enumerate(texts)]
        items = [f"{name}={path}" for name, path in zip(names, paths, strict=True)] if names else paths
        genome = write(tmp_path / "genome.fa", fasta(sequences)) if sequences else None
        return Dataset.open(genome=genome, alignment=items, tree=tree and parse_tree(tree), **options)

    return load


def rows(dataset, informants=("mouse", "rat")):
    return dataset.region(SPANS, informants).informants.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_regions_equal_the_plain_projection(load, monkeypatch, seed):
    monkeypatch.setattr(files, "CHUNK", [7, 50, 300, 1000, 1 << 20][seed])
    sequences, blocks = random_alignment(seed)
    dataset = load(maf(blocks), sequences=sequences)
    for species in "mouse", "rat":
        ours = [block for block in blocks if block[0].name == "human.chr2"]
        pairs = [(b[0].start, b[0].text, row.text) for b in ours for row in b if row.name.startswith(species)]
        expected = project(pairs, 400)
        for start, end in [(0, 400), *((max(0, pair[0] - 9), pair[0]) for pair in pairs)]:
            assert dataset.region([Span("chr2", start, end)], [species]).informants[0].tolist() == expected[start:end]


@pytest.mark.parametrize("dialect", MAF_DIALECTS)
@pytest.mark.parametrize("tree", [TREE, None])
def test_dialects_read_like_the_clean_file(load, dialect, tree):
    dataset = load(MAF_DIALECTS[dialect](BLOCKS), tree=tree)
    assert (dataset.target, dataset.informants) == ("human", ("mouse", "rat"))
    assert rows(dataset) == rows(load(maf(BLOCKS)))


@pytest.mark.parametrize(
    ("tree", "mouse"), [(None, "GCA_000001635.9"), (None, "M.musculus"), ("(GCF_1.40,(mus.m,rat));", "mus.m")]
)
def test_dotted_names(load, tree, mouse):
    text = maf(BLOCKS).replace("human.chr", "GCF_1.40.NC_7.").replace("mouse.", f"{mouse}.")
    dataset = load(
        text, tree=tree, sequences={name.replace("chr", "NC_7."): bases for name, bases in SEQUENCES.items()}
    )
    assert (dataset.target, dataset.informants) == ("GCF_1.40", (mouse, "rat"))
    spans = [Span(name, 0, 400) for name in dataset.lengths]
    assert dataset.region(spans).informants.tolist() == rows(load(maf(BLOCKS)))


def pairwise(species, bare=False, step=1):
    pairs = [[block[0], row] for block in BLOCKS for row in block if row.name.startswith(species)]
    text = maf(pair[::step] for pair in pairs)
    return text.replace("human.", "").replace(f"{species}.s1", "chr1") if bare else text


def test_pairwise_files(load):
    expected = rows(load(maf(BLOCKS)))
    assert rows(load(pairwise("rat"), pairwise("mouse"))) == expected
    bare = pairwise("mouse", bare=True), pairwise("rat", bare=True, step=-1)
    assert rows(load(*bare, names=["mouse", "rat"], target="human")) == expected
    assert rows(load(bare[0], tree="(human,mouse);", target="human"))[0] == expected[0]
    assert rows(load(bare[1], tree=None), ["0"])[0] == expected[1]
    with pytest.raises(InputError, match="INFORMANT=FILE"):
        load(bare[0], target="human")


def test_without_a_genome_the_alignment_gives_the_target(load):
    assert load(maf(BLOCKS), sequences=None).fingerprint == load(maf(BLOCKS)).fingerprint
    assert load(maf(BLOCKS[1:])).fingerprint != load(maf(BLOCKS)).fingerprint
    with pytest.raises(InputError, match=r"under 99%.*--genome"):
        load(maf(BLOCKS[3:]), sequences=None)
    assert load(maf(BLOCKS[3:]), sequences=None, partial=True).lengths == {"chr1": 400, "chr2": 400}


def test_species_and_sequences_that_only_one_file_has(load, caplog):
    dataset = load(maf(BLOCKS), tree="((human,chimp),mouse);", sequences={"chr1": SEQUENCES["chr1"], "chrM": "ACGT"})
    assert dataset.tree.species == ("human", "mouse")
    assert [ALIGNMENT in dataset.inputs(name) for name in dataset.lengths] == [True, False]
    assert (dataset.region(SPANS[:1], ["chimp"]).informants == ABSENT).all()
    for words in "not in the tree: rat", "not aligned: chimp", "left out 11 alignment blocks on unknown sequences":
        assert words in caplog.text


def test_a_quoted_leaf_matches_with_underscores(load):
    dataset = load(maf(BLOCKS).replace("human", "H_sapiens"), tree="('H sapiens',(mouse,rat));", target="H_sapiens")
    assert (dataset.target, dataset.informants) == ("H sapiens", ("mouse", "rat"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\ns human.c 0 4 + 9 ACG\n", "line 2: the row says 4 bases and has 3"),
        ("a\ns human.c 7 3 + 9 ACG\n", "line 2: the row ends at 10"),
        ("a\ns human.c 0 3 + 9 ACG\ns rat.c 0 3 + 9 AC-G\n", "line 3: the row has more or fewer columns"),
        ("a\ns human.c 0 3 ? 9 ACG\n", "line 2: expected 's name start"),
        ("a\ns human.c 0 3 + 9\n", "line 2: expected 's name start"),
        ("a\ns human.c 0 3 + 9 MEL\n", "line 2: expected DNA or '-', and found 'E'"),
        ("a\ns human.c 0 2 + 9 A.G\n", "found '.'"),
        ("a\n\ns human.c 0 3 + 9 ACG\n", "line 3: an 's' line stands outside"),
        ("a\ns human.c 0 2 + 9 \vAG\n", "expected DNA"),
        ("", "the file is empty"),
        (">chr1\nACGT\n", "line 1: not MAF"),
        ("a\ns human.c 0 1 + 9 A\na\ns human.c 1 1 + 8 A\n", "line 4: c has 8 bases here and 9 in an earlier row"),
        ("a\ns human.c 0 1 + 9 A\na\ns rat.c 0 1 + 9 A\na\ns rat.c 0 1 + 9 A\n", "name the target with --target"),
    ],
)
def test_malformed_files(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text, sequences=None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sequences": SEQUENCES | {"chr2": SEQUENCES["chr1"]}}, r"line \d+: base \d+ of human.chr2 differs"),
        ({"sequences": SEQUENCES | {"chr2": "ACGT"}}, "400 bases here and 4 in the genome"),
        ({"sequences": {"1": SEQUENCES["chr1"]}}, "should chr1 be 1?"),
        ({"target": "dog"}, "dog is not in the tree, which has human, mouse, rat"),
        ({"target": "dog", "tree": None}, "no rows of dog: it has human"),
        ({"tree": "(human,cow);"}, "no informant is in the tree: the alignment has .*; the tree has human, cow"),
    ],
)
def test_inputs_that_do_not_fit_together(load, options, message):
    with pytest.raises(InputError, match=message):
        load(maf(BLOCKS), **options)
