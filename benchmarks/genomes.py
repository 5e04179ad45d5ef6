"""`annotate` on whole genomes: some of the corpus beside AUGUSTUS, and a gigabase made from its mammals."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.inputs import Bench
from benchmarks.measure import Cost, phylocrf, table
from benchmarks.peers import augustus, unpack
from phylocrf.dataset import Dataset
from phylocrf.genome.overlaps import coding_cover
from phylocrf.genome.region import LETTERS, N, Span
from phylocrf.genome.windows import CORE
from phylocrf.workflows.annotate.job import GENES, MODEL, WINDOWS

_WITH_PEER = ("Aspergillus_fumigatus", "Caenorhabditis_elegans")
_MAMMALS = ("Homo_sapiens", "Homo_sapiens_X", "Mus_musculus")
_MUTATED = 0.1
_MB = 1_000_000


def genomes(bench: Bench) -> None:
    def rows() -> Iterator[list[object]]:
        fastas = {name: bench.data / "corpus" / name / "genome.fa.gz" for name in (*_WITH_PEER, "Brassica_napus")}
        for name, fasta in (fastas | {"mammals, 100 Mb": _mammal(bench, [100 * _MB])}).items():
            one, two = (_annotate(fasta, bench.scratch / "annotated", threads) for threads in (1, 2))
            row: list[object] = [name, one.cpu, one.megabytes, two.wall, two.megabytes, one.wall / two.wall]
            if name in _WITH_PEER:
                unpack(fasta, plain := bench.scratch / "genome.fa")
                theirs = augustus(name, plain, bench.scratch / "genes.gff3")
                row += [theirs.cpu, theirs.cpu / one.cpu]
            yield row

    bench.model("aspergillus")  # compiles
    header = ["Genome", "CPU s", "Peak MB", "Two threads, wall s", "Peak MB", "Times as fast as one"]
    table("annotate on a genome alone", [*header, "AUGUSTUS, CPU s", "Times as fast"], rows())


def gigabase(bench: Bench) -> None:
    """The small run is given the large one's model. Else it would have most of the network's scores from training."""
    large, folder = _mammal(bench, [300 * _MB, *[100 * _MB] * 7]), bench.scratch / "gigabase"

    def rows() -> Iterator[list[object]]:
        cost = _annotate(large, folder, 2)
        yield ["1,000 Mb", *cost, _seconds(folder, GENES) / 1000]
        cost = _annotate(_mammal(bench, [50 * _MB]), small := bench.scratch / "annotated", 2, "--model", folder / MODEL)
        yield ["50 Mb, with that model", *cost, _seconds(small, GENES) / 50]
        _kill_halfway(large, again := bench.scratch / "resumed")
        cost = phylocrf("annotate", "--genome", large, "--threads=2", "-o", again)
        same = (again / GENES).read_bytes() == (folder / GENES).read_bytes()
        yield [f"1,000 Mb, resumed after a kill halfway: {'the same' if same else 'OTHER'} genes", *cost, ""]

    table("annotate with two threads", ["Genome", "CPU s", "Wall s", "Peak MB", "Predicting, CPU s a Mb"], rows())


def _annotate(fasta: Path, folder: Path, threads: int, *options: object) -> Cost:
    shutil.rmtree(folder, ignore_errors=True)
    return phylocrf("annotate", "--genome", fasta, f"--threads={threads}", *options, "-o", folder)


def _seconds(folder: Path, step: str) -> float:
    return float(json.loads((folder / "steps.json").read_text())[step]["seconds"])


def _kill_halfway(fasta: Path, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    command = [sys.executable, "-m", "phylocrf", "annotate", f"--genome={fasta}", "--threads=2", f"--output={folder}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None and len(list(folder.glob(f"{WINDOWS}/*/*"))) < 500 * _MB / CORE:
            time.sleep(1)
        run.kill()


def _mammal(bench: Bench, lengths: Sequence[int]) -> Path:
    """Chromosomes of the corpus's mammal pieces, over and over, their non-coding bases mutated anew each time."""
    path = bench.scratch / f"mammal-{sum(lengths) // _MB}.fa"
    if not path.exists():
        random, pieces = np.random.default_rng(0), cycle(_pieces(bench))
        with (draft := path.with_suffix(".draft")).open("wb") as fasta:
            for number, left in enumerate(lengths, 1):
                fasta.write(b">chr%d\n" % number)
                while left:
                    bases, coding = (array[:left] for array in next(pieces))
                    hit = (random.random(len(bases)) < _MUTATED) & ~coding & (bases < N)
                    mutated = np.where(hit, (bases + random.integers(1, 4, len(bases))) % 4, bases)
                    fasta.write(LETTERS[mutated].tobytes() + b"\n")
                    left -= len(bases)
        draft.rename(path)
    return path


def _pieces(bench: Bench) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The bases of each, and whether they are coding."""
    for folder in (bench.data / "corpus" / name for name in _MAMMALS):
        with Dataset.open(genome=folder / "genome.fa.gz") as dataset:
            coding = coding_cover(dataset.read_genes(folder / "genes.gff3.gz"))
            for span in (Span(name, 0, length) for name, length in dataset.lengths.items()):
                yield dataset.bases(span), coding.within(span)
