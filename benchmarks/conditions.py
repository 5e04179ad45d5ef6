"""Accuracy on test/ in the conditions that users meet: poor annotations, missing inputs, evidence, no annotation."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import degraded
from benchmarks.inputs import TARGETS, Bench
from benchmarks.measure import table
from benchmarks.peers import peer_genes
from phylocrf import Gene, Model, evaluate
from phylocrf.config import load_settings
from phylocrf.dataset import Dataset
from phylocrf.decoding import Decoding
from phylocrf.formats.annotation import read_genes
from phylocrf.formats.newick import read_tree
from phylocrf.region import ALIGNMENT
from phylocrf.training import fit

_HEADER = ["Set", "Condition", "Gene F1", "Exon F1", "Calibration gap", "Training CPU s"]
Row = list[object]


class Trial:
    """A model trained on a set's train/. `annotation` changes its genes, and `files` replace or add to its inputs."""

    def __init__(
        self,
        bench: Bench,
        name: str = "arabidopsis",
        annotation: Callable[[Dataset, list[Gene]], Sequence[Gene] | None] = lambda _, genes: genes,
        config: dict[str, Any] | None = None,
        **files: Any,
    ) -> None:
        self.bench, self.name = bench, name
        with _opened(bench, name, "train", **files) as (dataset, genes):
            known, started = annotation(dataset, genes), time.process_time()
            self.model: Model = fit(dataset, known, load_settings(config))
            self.seconds = round(time.process_time() - started)

    def row(self, condition: str, name: str | None = None, **options: Any) -> Row:
        name = name or self.name
        genes = list(self.model.predict(**self.bench.files(name, "test") | options, threads=1))
        return [name, condition, *_scores(read_genes(self.bench.genes(name, "test")), genes), self.seconds]


def annotations(bench: Bench) -> None:
    def rows() -> Iterator[Row]:
        yield Trial(bench, annotation=lambda _, genes: degraded.some(genes, len(genes) // 3)).row(
            "a third of the genes"
        )
        yield Trial(bench, annotation=lambda _, genes: degraded.some(genes, 200)).row("200 genes")
        yield Trial(bench, annotation=degraded.with_mistakes).row("one gene in ten wrong")

    table("Poor annotations", _HEADER, rows())


def missing_inputs(bench: Bench) -> None:
    def rows() -> Iterator[Row]:
        plain = Trial(bench)
        yield plain.row("as trained")
        yield plain.row("Viterbi decoding", decode="viterbi")
        yield plain.row("minimum probability 0.8", min_probability=0.8)
        yield plain.row("isoforms", isoforms=True)
        yield plain.row("no alignment given", alignment=None)
        yield plain.row("mask removed", genome=_unmasked(bench, "test"))
        fungus = Trial(bench, "aspergillus")
        yield fungus.row("as trained")
        with _opened(bench, "aspergillus", "test") as (dataset, genes):
            region, genes = degraded.joined(dataset, genes, fungus.model.informants)
        parse = fungus.model.parse(region, frozenset({ALIGNMENT}), Decoding())
        yield ["aspergillus", "loci joined, in random orientation", *_scores(genes, parse.genes), fungus.seconds]

    table("Decoding, and inputs unlike those of training", _HEADER, rows())


def tracks(bench: Bench) -> None:
    def rows() -> Iterator[Row]:
        introns, empty = bench.data / "arabidopsis" / "introns.gff.gz", bench.scratch / "empty.gff"
        empty.write_text("")
        spliced = Trial(bench, evidence=introns)
        yield spliced.row("RNA-seq junctions", evidence=introns)
        yield spliced.row(
            "the same model, half the reads", evidence=degraded.thinned(introns, bench.scratch / "half.gff")
        )
        yield spliced.row("the same model, an empty file", evidence=empty)
        ests = {}
        for part in ("train", "test"):
            with _opened(bench, "arabidopsis", part) as (dataset, genes):
                ests[part] = degraded.simulated_ests(dataset, genes, bench.scratch / f"{part}.psl")
        for condition, coverage in (("simulated ESTs", True), ("simulated ESTs, no coverage term", False)):
            trial = Trial(bench, config={"features": {"coverage": coverage}}, evidence=ests["train"])
            yield trial.row(condition, evidence=ests["test"])
        train, test = (
            [f"{peer}={path}" for peer, path in peer_genes(bench, "arabidopsis", part).items()] for part in ests
        )
        yield Trial(bench, evidence=train).row("AUGUSTUS's and SNAP's genes", evidence=test)

    table("Evidence", _HEADER, rows())


def self_training(bench: Bench) -> None:
    def untaught(name: str, **files: Any) -> Trial:
        return Trial(bench, name, annotation=lambda *_: None, **files)

    def rows() -> Iterator[Row]:
        for name in bench.sets:
            yield untaught(name).row("with the alignment" if TARGETS[name] else "the genome alone")
        introns = bench.data / "arabidopsis" / "introns.gff.gz"
        yield untaught("arabidopsis", evidence=introns).row("alignment and junctions", evidence=introns)
        bare = untaught("arabidopsis", genome=_unmasked(bench, "train"))
        yield bare.row("alignment, mask removed", genome=_unmasked(bench, "test"))

    table("No annotation", _HEADER, rows())


@contextmanager
def _opened(bench: Bench, name: str, part: str, **files: Any) -> Iterator[tuple[Dataset, list[Gene]]]:
    tree = read_tree(bench.data / name / "tree.nwk") if TARGETS[name] else None
    with Dataset.open(**bench.files(name, part) | files, tree=tree) as dataset:
        yield dataset, dataset.read_genes(bench.genes(name, part))


def _unmasked(bench: Bench, part: str) -> Path:
    return degraded.unmasked(bench.files("arabidopsis", part)["genome"], bench.scratch / f"unmasked-{part}.fa")


def _scores(reference: Sequence[Gene], predicted: Sequence[Gene]) -> Row:
    """The gap is between mean score and share of exact genes, over five equal-width bins weighted by count."""
    true = {(own.sequence, own.strand, own.exons) for gene in reference for own in gene.transcripts}
    transcripts = [own for gene in predicted for own in gene.transcripts]
    scores = np.array([own.score for own in transcripts])
    excess = scores - [(own.sequence, own.strand, own.exons) in true for own in transcripts]
    gap = np.abs(np.bincount(np.minimum(5 * scores, 4).astype(int), excess)).sum() / len(scores)
    result = evaluate(reference, predicted)
    return [f"{result.gene.f1:.2f}", f"{result.exon.f1:.2f}", f"{gap:.3f}"]
