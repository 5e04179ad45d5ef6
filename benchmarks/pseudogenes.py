"""Processed pseudogenes and working retrogenes, simulated beside their parents in a real genome."""

import argparse
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

import phylocrf
from benchmarks.conditions import Row
from benchmarks.finishing import are_met
from benchmarks.measure import table
from phylocrf.dataset import Dataset
from phylocrf.formats.fasta import format_record
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.genetic_code import STANDARD_CODE
from phylocrf.genome.region import A, Span, reverse_complement
from phylocrf.genome.rules import coding_bases
from phylocrf.prediction.kept import Kept
from phylocrf.prediction.pseudogenes import Pseudogenes
from phylocrf.prediction.pseudogenes.parents import Parent
from phylocrf.prediction.window_calls import coded, spelled, translated

_KINDS = {
    "Pseudogene, 98 to 99.5%": (0.005, 0.02, False),
    "Pseudogene, 95 to 98%": (0.02, 0.05, False),
    "Pseudogene, 90 to 95%": (0.05, 0.10, False),
    "Pseudogene, 80 to 90%": (0.10, 0.20, False),
    "Retrogene, 95 to 98%": (0.02, 0.05, True),
    "Retrogene, 80 to 95%": (0.05, 0.20, True),
}
"""The least and the most divergence from the parent's coding sequence, and whether the copy works."""
_OMEGA = 0.15  # the share of amino acid changes that selection lets through, which is usual for mammals
_PARENTS_SHARE = 0.25  # of the differences to a pseudogene arose in the parent, under selection
_INDELS = 0.08  # for each substitution
_TRUNCATED = 0.4  # of the pseudogenes lack up to half of the coding sequence, at the 5' end
_ROOM = 5000  # bases between a copy and any true gene
_LONGEST = 1500  # coding bases of a parent: real ones are mostly short, and long copies are too broken to be predicted


class Copy(NamedTuple):
    kind: str
    bases: np.ndarray
    coding: tuple[int, int]


def _substituted(base: int, random: np.random.Generator) -> int:
    """Two in three are transitions."""
    return int(base ^ (2, 2, 2, 2, 1, 3)[random.integers(6)])


def _selected(coding: np.ndarray, divergence: float, random: np.random.Generator) -> np.ndarray:
    changed = coding.copy()
    while np.mean(changed != coding) < divergence:
        at = random.integers(3, len(coding) - 3)
        old = changed[at - at % 3 :][:3]
        new = np.where(np.arange(3) == at % 3, _substituted(changed[at], random), old).astype(np.uint8)
        before, after = (translated(spelled(codon), STANDARD_CODE) for codon in (old, new))
        if before == after or (after and random.random() < _OMEGA):
            old[:] = new
    return changed


def _drifted(bases: np.ndarray, divergence: float, random: np.random.Generator) -> np.ndarray:
    changed = bases.copy()
    for at in np.flatnonzero(random.random(len(bases)) < divergence):
        changed[at] = _substituted(changed[at], random)
    for at in np.flatnonzero(random.random(len(bases)) < _INDELS * divergence)[::-1]:
        size = random.geometric(0.5)
        inserted = random.integers(4, size=size * (random.random() < 1 / 3), dtype=np.uint8)
        changed = np.concatenate([changed[:at], inserted, changed[at + size - len(inserted) :]])
    return changed


def _copy(kind: str, parent: Transcript, dataset: Dataset, random: np.random.Generator) -> Copy:
    """The parent's flanks stand for its UTRs. A working copy has a tail too, and flanks that drift freely."""
    least, most, works = _KINDS[kind]
    divergence, length = random.uniform(least, most), dataset.lengths[parent.sequence]
    left, middle, right = (
        dataset.bases(Span(parent.sequence, *ends))
        for ends in pairwise((max(parent.start - 2500, 0), parent.start, parent.end, min(parent.end + 2500, length)))
    )
    left, right = (left, right) if parent.strand == "+" else map(reverse_complement, (right, left))
    leader, trailer = left[-random.integers(20, 200) :], right[: random.integers(50, 2500)]
    selected = divergence if works else _PARENTS_SHARE * divergence
    coding = _selected(coding_bases(parent, middle), selected, random)
    drift = 1.5 * divergence if works else divergence - selected
    if not works:
        if random.random() < _TRUNCATED:
            leader, coding = leader[:0], coding[random.integers(len(coding) // 2) :]
        coding = _drifted(coding, drift, random)
    target, spacer = (random.integers(4, size=random.integers(7, 19), dtype=np.uint8) for _ in range(2))
    tail = np.full(random.integers(8, 40), A, np.uint8)
    before, after = (
        _drifted(np.concatenate(parts), drift, random)
        for parts in ([target, leader], [trailer, coded("AATAAA"), spacer, tail, target])
    )
    return Copy(kind, np.concatenate([before, coding, after]), (len(before), len(before) + len(coding)))


def simulate(folder: Path, output: Path, count: int, seed: int) -> list[Gene]:
    """Write the genome with copies of its spliced genes, each named for its kind. They replace intergenic bases."""
    random, copies = np.random.default_rng(seed), []
    with Dataset.open(genome=folder / "genome.fa.gz") as dataset, output.open("w") as stream:
        genes = dataset.read_genes(folder / "genes.gff3.gz")
        firsts = (gene.transcripts[0] for gene in genes)
        parents = [
            one
            for one in firsts
            if one.introns and one.coding_length < _LONGEST and not dataset.defect(one, STANDARD_CODE)
        ]
        sites = [
            (left.sequence, at)
            for left, right in pairwise(genes)
            if left.sequence == right.sequence
            for at in range(left.end + _ROOM, right.start - 2 * _ROOM, 2 * _ROOM)
        ]
        sequences = {name: dataset.bases(Span(name, 0, length)) for name, length in dataset.lengths.items()}
        for number, site in enumerate(random.permutation(len(sites))[:count]):
            (name, at), parent = sites[site], parents[random.integers(len(parents))]
            kind, bases, (start, end) = _copy(list(_KINDS)[number % len(_KINDS)], parent, dataset, random)
            strand = "+-"[random.integers(2)]
            if strand == "-":
                bases, start, end = reverse_complement(bases), len(bases) - end, len(bases) - start
            sequences[name][at : at + len(bases)] = bases
            copies.append(Gene(kind, (Transcript(name, strand, ((at + start, at + end),)),)))
        stream.writelines(format_record(name, spelled(bases)) for name, bases in sequences.items())
    return copies


def _rows(copies: list[Gene], prediction: phylocrf.Prediction) -> Iterator[Row]:
    aside = [one.gene for one in prediction.transposons]
    for kind in _KINDS:
        some = [copy for copy in copies if copy.name == kind]
        stays, met = are_met(some, list(prediction)), are_met(some, aside)
        yield [kind, len(some), int((stays | met).sum()), int((met & ~stays).sum())]


def _annotated(corpus: Path) -> Iterator[Row]:
    """The rules are applied to each species' annotated genes, as if those had been predicted."""
    for folder in sorted(path.parent for path in corpus.glob("*/genes.gff3.gz")):
        with Dataset.open(genome=folder / "genome.fa.gz") as dataset:
            calls = Kept.read(folder / "genes.gff3.gz", dataset, STANDARD_CODE).calls
            reasons = Pseudogenes(map(Parent.of, calls), dataset.genome, STANDARD_CODE).reasons(calls)
        yield [folder.name, len(calls), sum(map(bool, reasons))]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.pseudogenes", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the folder that holds the sets")
    corpus = parser.parse_args().data / "corpus"
    table("Annotated genes", ["Species", "Genes", "Taken for pseudogenes"], _annotated(corpus))
    with tempfile.TemporaryDirectory() as scratch:
        copies = simulate(corpus / "Homo_sapiens", genome := Path(scratch, "genome.fa"), count=1200, seed=1)
        prediction = phylocrf.train(genome=genome, threads=1).predict(genome, threads=1)
    table("Simulated copies", ["Kind and identity", "Copies", "Predicted", "Set aside"], _rows(copies, prediction))


if __name__ == "__main__":
    main()
