"""Across the corpus: how near no known genes come to known ones, on small pieces too."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from benchmarks.conditions import HEADER, Row, opened, untaught
from benchmarks.inputs import Bench
from benchmarks.measure import table
from benchmarks.peers import augustus
from phylocrf import Gene, Model, evaluate, train
from phylocrf.config import load_settings
from phylocrf.dataset import Dataset
from phylocrf.formats.genes.read import read_genes
from phylocrf.genome.region import Span
from phylocrf.prediction import predict_dataset
from phylocrf.prediction.window_calls import spelled
from phylocrf.training import fit

# Three folds of species, each left out of the weights in turn. The first is also out of the network's training.
LEFT_OUT = (
    ("Podospora_anserina", "Populus_trichocarpa", "Plasmodium_knowlesi", "Cryptosporidium_muris", "Mus_musculus"),
    ("Ustilago_maydis", "Oryza_sativa", "Caenorhabditis_elegans", "Ostreococcus_tauri"),
    ("Drosophila_melanogaster", "Dictyostelium_discoideum", "Homo_sapiens", "Homo_sapiens_X"),
)
# What each set is left out with: a fold, or its own alignment.
_WITHOUT = {"human": "human", "mouse": 0, "drosophila": 2, "aspergillus": "aspergillus", "arabidopsis": "arabidopsis"}
_PIECE = 150_000


class Halves:
    """A corpus species' alternate pieces, to train on and to score on, each up to so many bases."""

    def __init__(self, bench: Bench, species: str, bases: int = 5_000_000) -> None:
        folder, self.bench = bench.data / "corpus" / species, bench
        self.dataset = Dataset.open(genome=folder / "genome.fa.gz")
        self.genes = self.dataset.read_genes(folder / "genes.gff3.gz")
        spans = [Span(name, 0, length) for name, length in self.dataset.lengths.items()]
        self.train, self.test = _first(spans[::2], bases), _first(spans[1::2], bases)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.dataset.close()

    def model(self, known: bool, pretrained: object = None) -> Model:
        names = {span.sequence for span in self.train}
        genes = [gene for gene in self.genes if gene.sequence in names] if known else None
        return fit(
            self.dataset, genes, load_settings(), spans=self.train, pretrained=pretrained or self.bench.pretrained
        )

    def gene_f1(self, model: Model) -> float:
        found = predict_dataset(model, self.dataset, regions=self.test, force=True, threads=1)
        return evaluate(self.genes, found, {span.sequence for span in self.test}).gene.f1


def _first(spans: list[Span], bases: int) -> list[Span]:
    """As many as it takes to reach so many bases."""
    return spans[: np.searchsorted(np.cumsum([span.end for span in spans]), bases) + 1]


def left_out_species(bench: Bench) -> None:
    """Needs the files that the part `pretrain` leaves in the scratch folder."""

    def rows() -> Iterator[Row]:
        gaps = []
        for fold, names in enumerate(LEFT_OUT):
            for species in (name for name in names if not name.startswith(("Homo", "Mus"))):
                with Halves(bench, species) as halves:
                    none, known = (
                        halves.gene_f1(halves.model(known, bench.scratch / f"without-{fold}.npz"))
                        for known in (False, True)
                    )
                gaps.append(known - none)
                yield [species, "no" if fold else "yes", none, known, known - none, f"{none / known:.0%}"]
        yield ["mean", "", "", "", float(np.mean(gaps)), ""]

    table(
        "Species left out of the weights",
        ["Species", "Out of the network too", "No genes", "Known genes", "Gap", "Share"],
        rows(),
    )


def without_set(bench: Bench, name: str) -> Path:
    """The file of weights that the part `pretrain` has fitted without this set or its species."""
    return bench.scratch / f"without-{_WITHOUT[name]}.npz"


def left_out_sets(bench: Bench) -> None:
    """With no known genes, and weights that were fitted without the set or its species. It needs the same files."""
    trials = (
        untaught(replace(bench, pretrained=without_set(bench, name)), name) for name in _WITHOUT if name in bench.sets
    )
    table("Sets left out of the weights", HEADER, (trial.row("no known genes") for trial in trials))


def small_pieces(bench: Bench) -> None:
    """Ten pieces of 150 kb, each annotated from itself alone."""
    fasta, gff = bench.scratch / "piece.fa", bench.scratch / "piece.gff"

    def rows() -> Iterator[Row]:
        for name in ("arabidopsis", "drosophila"):
            truth, ours, theirs = [], [], []
            with opened(bench, name, "test") as (dataset, genes):
                pieces = [
                    Span(sequence, at, at + _PIECE)
                    for sequence, length in dataset.lengths.items()
                    for at in range(0, length - _PIECE, _PIECE)
                ]
                for number, span in enumerate(pieces[:: len(pieces) // 10][:10]):
                    fasta.write_text(f">piece{number}\n" + spelled(dataset.bases(span)) + "\n")
                    inside = (
                        gene
                        for gene in genes
                        if gene.sequence == span.sequence and span.start <= gene.start and gene.end <= span.end
                    )
                    truth += [
                        Gene("", tuple(isoform.moved(f"piece{number}", -span.start) for isoform in gene.transcripts))
                        for gene in inside
                    ]
                    ours += train(genome=fasta, pretrained=bench.pretrained, threads=1).predict(fasta, threads=1)
                    augustus(name, fasta, gff)
                    theirs += read_genes(gff)
            yield [name, len(truth), *(evaluate(truth, found).gene.f1 for found in (ours, theirs))]

    table("Ten pieces of 150 kb, each alone and unmasked", ["Set", "Genes", "phylocrf", "AUGUSTUS"], rows())
