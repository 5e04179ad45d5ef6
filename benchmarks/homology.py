"""A relative's genes and proteins: gene F1 on test/, and what they cost, each beside its floor."""

import random
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from xopen import xopen

from benchmarks.conditions import Row, Trial, untaught
from benchmarks.homology_corpus import write_proteins
from benchmarks.inputs import Bench
from benchmarks.measure import Cost, flags, opening, phylocrf, table
from benchmarks.peers import augustus
from phylocrf import Gene
from phylocrf.formats.files import Source
from phylocrf.formats.genes.read import read_genes
from phylocrf.formats.genes.write import write_genes
from phylocrf.formats.proteins import RESIDUES, read_proteins

# A set and a file of its relatives/, with the floors on gene F1 and on its gain with no known genes.
_SOURCES = [
    ("human", "mm10.gff3.gz", 67, 10),
    ("arabidopsis", "aarenosa.gff3.gz", 79, 0.5),
    ("arabidopsis", "swissprot-plants.faa.gz", 79, 0.5),
    ("arabidopsis", "aarenosa.faa.gz", 79, 0),
    ("aspergillus", "aflavus.faa.gz", 86, 2),
]


def homology(bench: Bench) -> None:
    header = ["Set", "Source", "Known genes", "Gene F1", "Without it", "Floor", "Floor on the gain", "Met"]
    table("Homology", header, _accuracy(bench))
    if "arabidopsis" in bench.sets:
        table("The cost of homology", ["Job", "CPU s", "Peak MB", "Against", "Ratio", "At most"], _costs(bench))


def _accuracy(bench: Bench) -> Iterator[Row]:
    def f1(name: str, known: bool, training: Path | None, testing: Path | None) -> float:
        trial = (Trial if known else untaught)(bench, name, **as_option(training))
        trial.row("", **as_option(testing))
        return trial.result.gene.f1

    plain = cache(lambda name, known: f1(name, known, None, None))

    def row(name: str, source: str, known: bool, floor: float, gain: float, *files: Path) -> Row:
        score, without = f1(name, known, files[0], files[-1]), plain(name, known)
        met = score >= floor and score > without + gain
        return [name, source, "yes" if known else "no", score, without, floor or "", gain, "yes" if met else "NO"]

    for name, file, floor, gain in (source for source in _SOURCES if source[0] in bench.sets):
        path = bench.data / name / "relatives" / file
        yield row(name, file, False, floor, gain, path)
        yield row(name, file, True, 70 if name == "human" else 0, 0, path)
        if ".gff3" in file:
            yield row(name, f"{file}, shuffled", False, 0, -0.5, _shuffled(path, bench.scratch / file))
    for name in (name for name in ("drosophila", "cryptococcus") if name in bench.sets):
        halves = (
            write_proteins([bench.data / name / part], bench.scratch / f"{part}.faa") for part in ("train", "test")
        )
        yield row(name, "the proteins of its annotation", False, 90, 0, *halves)
    animal = write_proteins([bench.data / "corpus" / "Drosophila_melanogaster"], bench.scratch / "fly.faa")
    for name in (name for name in ("arabidopsis", "aspergillus") if name in bench.sets):
        yield row(name, "a fly's proteins", False, 0, -0.5, animal)


def as_option(path: Path | None) -> dict[str, Any]:
    if path is None:
        return {}
    return {"informant_genes": {path.name.partition(".")[0]: path}} if ".gff3" in path.name else {"evidence": path}


def _shuffled(annotation: Path, output: Path) -> Path:
    """Each gene moves to near where another began, so that the same stretches hold genes."""
    genes, draw = read_genes(annotation), random.Random(0)
    moved = []
    for gene, other in zip(genes, draw.sample(genes, len(genes)), strict=True):
        offset = other.start - gene.start + draw.randrange(1000)
        moved.append(Gene(gene.name, tuple(isoform.moved(other.sequence, offset) for isoform in gene.transcripts)))
    with xopen(output, "wt", threads=0) as stream:
        write_genes(moved, stream, {})
    return output


def _costs(bench: Bench) -> Iterator[Row]:
    def row(job: str, cost: Cost, against: str, other: Cost, most: float) -> Row:
        return [job, cost.cpu, cost.megabytes, against, cost.cpu / other.cpu, most]

    files, relatives = bench.files("arabidopsis", "test"), bench.data / "arabidopsis" / "relatives"
    proteins, fasta = relatives / "swissprot-plants.faa.gz", bench.scratch / "genome.fa"
    fasta.write_bytes(b"".join(Source(files["genome"]).chunks()))
    once, tenfold = (
        opening(fasta, "evidence", path) for path in (proteins, _tenfold(proteins, bench.scratch / "tenfold.faa"))
    )
    yield row("searching Swiss-Prot", once, "AUGUSTUS", augustus("arabidopsis", fasta, bench.scratch / "a.gff"), 0.6)
    yield row("ten times the proteins", tenfold, "the row above", once, 10)
    genes, model = relatives / "aarenosa.gff3.gz", bench.scratch / "projecting.model"
    untaught(bench, "arabidopsis", **as_option(genes)).model.save(model)
    predict = ["predict", "--model", model, *flags(files), "--threads=1"]
    projecting = phylocrf(*predict, f"--informant-genes=aarenosa={genes}")
    yield row("predicting with A. arenosa's genes", projecting, "without them", phylocrf(*predict), 1.2)


def _tenfold(proteins: Path, output: Path) -> Path:
    """Ten copies of each protein, each with a tenth of its residues drawn anew."""
    draw = random.Random(0)
    with output.open("wb") as stream:
        for header, residues in read_proteins(Source(proteins)):
            for _ in range(10):
                copy = bytearray(residues)
                for at in draw.sample(range(len(copy)), len(copy) // 10):
                    copy[at] = draw.choice(RESIDUES)
                stream.write(b">%b\n%b\n" % (header, copy))
    return output
