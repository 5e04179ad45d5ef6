"""The real sets, models trained on them, and large inputs made from them by tiling and by simulation."""

import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import IO

import numpy as np
from xopen import xopen

from benchmarks.measure import Cost, flags, phylocrf
from phylocrf.dataset import Dataset
from phylocrf.formats.newick import parse_tree
from phylocrf.genome.region import BASE_BITS, N, Span
from phylocrf.phylogeny.substitution import SubstitutionModel
from tests.simulation import evolve

TARGETS = {"arabidopsis": "athaliana", "human": "hg38", "aspergillus": "anidulans", "cryptococcus": None}
TARGETS |= {"drosophila": None, "mouse": None}
_LETTERS = np.frombuffer(b"ACGTN--", np.uint8)
_BLOCK = 750

Files = dict[str, Path]
"""By the option that takes them."""


@dataclass
class Bench:
    data: Path
    scratch: Path
    sets: Sequence[str]
    """Those to compare with the peers and to run experiments on."""
    pretrained: Path | None = None
    """In place of the shipped file."""
    trained: dict[str, Cost] = field(default_factory=dict)

    def files(self, name: str, part: str) -> Files:
        folder = self.data / name / part
        return _files(folder) if TARGETS[name] else {"genome": folder / "genome.fa.gz"}

    def genes(self, name: str, part: str) -> Path:
        return self.data / name / part / "genes.gff3.gz"

    def training(self, name: str) -> list[str]:
        species = {"tree": self.data / name / "tree.nwk", "target": TARGETS[name]} if TARGETS[name] else {}
        return flags({"genes": self.genes(name, "train"), **self.files(name, "train"), **species})

    def model(self, name: str) -> Path:
        """Trained once in each run, after a small set has filled the compile cache."""
        path = self.scratch / f"{name}.model"
        if not self.trained:
            phylocrf("train", *self.training("aspergillus"), "-o", path)
            phylocrf("predict", "--model", path, *flags(self.files("aspergillus", "test")))
        if name not in self.trained:
            self.trained[name] = phylocrf("train", *self.training(name), "--threads=1", "-o", path)
        return path

    def tiled(self, name: str, copies: int) -> Files:
        """One sequence that holds the set's test/ so many times."""
        return self._made(f"{name}-x{copies}", lambda folder: _tile(self.files(name, "test"), copies, folder))

    def scaffolds(self, copies: int, count: int) -> Files:
        """The tiled arabidopsis set cut into so many sequences, with the same MAF blocks whatever their number."""
        whole = self.tiled("arabidopsis", copies)
        return self._made(f"arabidopsis-x{copies}-in-{count}", lambda folder: _scatter(whole, count, folder))

    def simulated(self, informants: int) -> Files:
        """The first 2 Mb of arabidopsis test/, and so many informants evolved down a balanced tree."""
        whole, folder = self.tiled("arabidopsis", 1), f"simulated-{informants}"
        files = self._made(folder, lambda folder: _simulate(whole, informants, folder))
        return files | {"tree": self.scratch / folder / "tree.nwk"}

    def _made(self, name: str, make: Callable[[Path], None]) -> Files:
        folder, draft = self.scratch / name, self.scratch / "draft"
        if not folder.exists():
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            make(draft)
            draft.rename(folder)
        return _files(folder)


def informant_genomes(files: Files, folder: Path) -> Files:
    """Each informant's aligned bases as a FASTA file, to be aligned again."""
    genomes = {}
    with Dataset.open(genome=files["genome"], alignment=files["alignment"]) as dataset:
        region = dataset.region([Span(name, 0, length) for name, length in dataset.lengths.items()])
        for name, row in zip(dataset.informants, region.informants & BASE_BITS, strict=True):
            genomes[name] = folder / f"{name}.fa"
            genomes[name].write_bytes(b">aligned\n" + _LETTERS[row[row < N]].tobytes() + b"\n")
    return genomes


def _files(folder: Path) -> Files:
    return {"genome": folder / "genome.fa.gz", "alignment": folder / "alignment.maf.gz"}


@contextmanager
def _writing(folder: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    genome, alignment = _files(folder).values()
    with xopen(genome, "wb") as fasta, xopen(alignment, "wb") as maf:
        yield fasta, maf


def _sequences(fasta: Path) -> dict[bytes, bytes]:
    with xopen(fasta, "rb") as stream:
        records = [record.partition(b"\n") for record in stream.read().split(b">")[1:]]
    return {title.split()[0]: letters.replace(b"\n", b"") for title, _, letters in records}


def _tile(files: Files, copies: int, folder: Path) -> None:
    sequences = _sequences(files["genome"])
    *starts, length = accumulate(map(len, sequences.values()), initial=0)
    offsets = dict(zip(sequences, starts, strict=True))
    with xopen(files["alignment"], "rb") as stream:
        blocks = re.findall(rb"^a.*\ns (\w+)\.(\S+) (\d+) (\d+) \+ \d+ (.*\n(?:s .*\n)*)", stream.read(), re.MULTILINE)
    with _writing(folder) as (fasta, maf):
        fasta.write(b">tiled\n")
        for shift in range(0, copies * length, length):
            fasta.write(b"\n".join(sequences.values()) + b"\n")
            rows = ((species, shift + offsets[name] + int(start), *rest) for species, name, start, *rest in blocks)
            maf.write(b"".join(b"a\ns %s.tiled %d %s + %d %s\n" % (*row[:3], copies * length, row[3]) for row in rows))


def _scatter(files: Files, count: int, folder: Path) -> None:
    letters = _sequences(files["genome"])[b"tiled"]
    with Dataset.open(genome=files["genome"], alignment=files["alignment"]) as dataset:
        rows = dataset.region([Span("tiled", 0, len(letters))]).informants & BASE_BITS
        _write(folder, ["athaliana", *dataset.informants], letters, rows, len(letters) // count)


def _simulate(files: Files, informants: int, folder: Path) -> None:
    letters = _sequences(files["genome"])[b"tiled"][:2_000_000]
    species = ["athaliana", *(f"relative{number}" for number in range(informants))]
    (folder / "tree.nwk").write_text(newick := _balanced(species) + ";\n")
    model = SubstitutionModel(np.full(4, 0.25), np.array([1.0, 3, 1, 1, 3, 1]), np.array([0.3, 1.7]), np.full(2, 0.5))
    target = np.searchsorted(_LETTERS[:3], np.frombuffer(letters.upper(), np.uint8))
    rows = evolve(parse_tree(newick), species, model, target, np.random.default_rng(0))[1:]
    _write(folder, species, letters, rows, len(letters))


def _balanced(species: Sequence[str]) -> str:
    half = len(species) // 2
    return f"({_balanced(species[:half])}:0.02,{_balanced(species[half:])}:0.02)" if half else species[0]


def _write(folder: Path, species: Sequence[str], letters: bytes, informants: np.ndarray, length: int) -> None:
    """Sequences of this length, aligned in blocks without insertions."""
    with _writing(folder) as (fasta, maf):
        for number in range(len(letters) // length):
            first = number * length
            fasta.write(b">s%d\n%s\n" % (number, letters[first : first + length]))
            for start in range(0, length, _BLOCK):
                block = slice(first + start, first + min(start + _BLOCK, length))
                texts = [letters[block], *(row.tobytes() for row in _LETTERS[informants[:, block]])]
                maf.write(b"\na\n")
                for name, text in zip(species, texts, strict=True):
                    if size := len(text) - text.count(b"-"):
                        maf.write(b"s %s.s%d %d %d + %d %s\n" % (name.encode(), number, start, size, length, text))
