import gzip
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

import phylocrf

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def shared():
    """The folder of benchmark data and real sample files, which is not part of the project."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs ../shared")
    return folder


@pytest.fixture(scope="session")
def program():
    """Looks up an outside program, and skips the test where it is missing."""
    return lambda name: shutil.which(name) or pytest.skip(f"needs {name}")


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """The start of one sequence from each half of the example, as plain files.

    `small.train` (300 kb) and `small.test` (200 kb) each have `genome`, `alignment`, `genes`, `sequence` and `length`.
    """
    folder = tmp_path_factory.mktemp("small")
    halves = {half: _cut(half, length, folder) for half, length in (("train", 300_000), ("test", 200_000))}
    return SimpleNamespace(**halves, tree=ROOT / "trees" / "example.nwk", target="athaliana")


@pytest.fixture(scope="session")
def small_model(small):
    """The default model, trained on `small.train`."""
    half = small.train
    return phylocrf.train(half.genes, genome=half.genome, alignment=half.alignment, tree=small.tree, threads=1)


@pytest.fixture(scope="session")
def small_model_file(small_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "small.model"
    small_model.save(path)
    return path


def _cut(half, length, folder):
    def read(name):
        return gzip.decompress((ROOT / "alignments" / "example" / half / f"{name}.gz").read_bytes()).decode()

    sequence, _, letters = read("genome.fa").split(">")[1].partition("\n")
    rows = rf"a\ns athaliana\.{sequence} (\d+) (\d+) \+ \d+ (.*\n(?:s .*\n)*)"
    blocks = [block for block in re.findall(rows, read("alignment.maf")) if int(block[0]) + int(block[1]) <= length]
    genes = re.split(r"(?m)^(?=\S+\t\S+\tgene\t)", read("genes.gff3"))[1:]
    texts = {
        "genome.fa": f">{sequence}\n" + letters.replace("\n", "")[:length] + "\n",
        "alignment.maf": "".join(f"a\ns athaliana.{sequence} {a} {b} + {length} {rest}\n" for a, b, rest in blocks),
        "genes.gff3": "".join(gene for gene in genes if gene.split()[0] == sequence and int(gene.split()[4]) <= length),
    }
    paths = {name.partition(".")[0]: folder / f"{half}.{name}" for name in texts}
    for path, text in zip(paths.values(), texts.values(), strict=True):
        path.write_text(text)
    return SimpleNamespace(**paths, sequence=sequence, length=length)
