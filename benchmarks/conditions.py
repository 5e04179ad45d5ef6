"""Accuracy on test/ in the conditions that users meet: poor annotations, missing inputs, evidence, no annotation."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks import degraded
from benchmarks.inputs import TARGETS, Bench
from benchmarks.measure import table
from benchmarks.peers import peer_genes
from phylocrf import Gene, Model, evaluate
from phylocrf.config import load_settings
from phylocrf.dataset import Dataset
from phylocrf.evaluation.counts import score_bins
from phylocrf.formats.genes.read import read_genes
from phylocrf.genome.region import ALIGNMENT
from phylocrf.model.decoding import Decoding
from phylocrf.training import fit

HEADER = ["Set", "Condition", "Gene F1", "Exon F1", "Calibration gap", "Training CPU s"]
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
        with opened(bench, name, "train", **files) as (dataset, genes):
            known, started = annotation(dataset, genes), time.process_time()
            self.model: Model = fit(dataset, known, load_settings(config), pretrained=bench.pretrained)
            self.seconds = round(time.process_time() - started)

    def row(self, condition: str, **options: Any) -> Row:
        genes = list(self.model.predict(**self.bench.files(self.name, "test") | options, threads=1))
        reference = read_genes(self.bench.genes(self.name, "test"))
        self.result = evaluate(reference, genes)
        return [self.name, condition, *scores(reference, genes), self.seconds]

    def gains(self, other: "Trial") -> Row:
        """Of its last row over the other's, in gene and in exon F1, with paired 95% intervals."""
        return [
            "{:+.2f} ({:+.2f} to {:+.2f})".format(
                getattr(self.result, level).f1 - getattr(other.result, level).f1,
                *self.result.interval(level, other.result),
            )
            for level in ("gene", "exon")
        ]


def known_genes(bench: Bench) -> None:
    def rows() -> Iterator[Row]:
        for name in bench.sets:
            yield Trial(bench, name).row("with the alignment" if TARGETS[name] else "the genome alone")
        if "human" in bench.sets:
            yield Trial(bench, "human", config={"informants": []}).row("the genome alone", alignment=None)

    table("Known genes", HEADER, rows())


def no_genes(bench: Bench) -> None:
    rows = (
        untaught(bench, name).row("with the alignment" if TARGETS[name] else "the genome alone") for name in bench.sets
    )
    table("No known genes", HEADER, rows)


def untaught(bench: Bench, name: str, **files: Any) -> Trial:
    return Trial(bench, name, annotation=lambda *_: None, **files)


def annotations(bench: Bench) -> None:
    def rows() -> Iterator[Row]:
        yield Trial(bench, annotation=lambda _, genes: degraded.some(genes, len(genes) // 3)).row(
            "a third of the genes"
        )
        yield Trial(bench, annotation=lambda _, genes: degraded.some(genes, 200)).row("200 genes")
        yield Trial(bench, annotation=degraded.with_mistakes).row("one gene in ten wrong")

    table("Poor annotations", HEADER, rows())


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
        with opened(bench, "aspergillus", "test") as (dataset, genes):
            region, genes = degraded.joined(dataset, genes, fungus.model.informants)
        parse = fungus.model.parse(region, frozenset({ALIGNMENT}), Decoding())
        found = [Gene("", (gene.transcripts[0].moved("joined", 0),)) for gene in parse.genes]
        yield ["aspergillus", "loci joined, in random orientation", *scores(genes, found), fungus.seconds]

    table("Decoding, and inputs unlike those of training", HEADER, rows())


def tracks(bench: Bench) -> None:
    def rows() -> Iterator[Row]:
        introns, empty = bench.data / "arabidopsis" / "introns.gff.gz", bench.scratch / "empty.gff"
        half = degraded.thinned(introns, bench.scratch / "half.gff")
        empty.write_text("")
        plain, spliced = Trial(bench), Trial(bench, evidence=introns)
        yield plain.row("none")
        for condition, file in (("RNA-seq junctions", introns), ("half the reads", half), ("an empty file", empty)):
            yield spliced.row(condition, evidence=file) + spliced.gains(plain)
        peers, ests = _peers(bench), _ests(bench)
        combiner = Trial(bench, evidence=peers["train"])
        yield combiner.row("AUGUSTUS's and SNAP's genes", evidence=peers["test"]) + combiner.gains(plain)
        covered = Trial(bench, evidence=ests["train"])
        yield covered.row("simulated ESTs", evidence=ests["test"]) + covered.gains(plain)
        bare = Trial(bench, config={"features": {"coverage": False}}, evidence=ests["train"])
        yield bare.row("no coverage term, against the row above", evidence=ests["test"]) + bare.gains(covered)

    table("Evidence", [*HEADER, "Gene F1 gain", "Exon F1 gain"], rows())


def no_genes_with_evidence(bench: Bench) -> None:
    def rows() -> Iterator[Row]:
        introns = bench.data / "arabidopsis" / "introns.gff.gz"
        yield untaught(bench, "arabidopsis", evidence=introns).row("alignment and junctions", evidence=introns)
        for condition, files in (("AUGUSTUS's and SNAP's genes", _peers(bench)), ("simulated ESTs", _ests(bench))):
            yield untaught(bench, "arabidopsis", evidence=files["train"]).row(
                f"alignment and {condition}", evidence=files["test"]
            )
        bare = untaught(bench, "arabidopsis", genome=_unmasked(bench, "train"))
        yield bare.row("alignment, mask removed", genome=_unmasked(bench, "test"))

    table("No known genes, with evidence", HEADER, rows())


@contextmanager
def opened(bench: Bench, name: str, part: str, **files: Any) -> Iterator[tuple[Dataset, list[Gene]]]:
    tree = bench.data / name / "tree.nwk" if TARGETS[name] else None
    with Dataset.open(**bench.files(name, part) | files, tree=tree) as dataset:
        yield dataset, dataset.read_genes(bench.genes(name, part))


def _peers(bench: Bench) -> dict[str, list[str]]:
    found = {part: peer_genes(bench, "arabidopsis", part) for part in ("train", "test")}
    return {part: [f"{peer}={path}" for peer, path in paths.items()] for part, paths in found.items()}


def _ests(bench: Bench) -> dict[str, Path]:
    files = {}
    for part in ("train", "test"):
        with opened(bench, "arabidopsis", part) as (dataset, genes):
            files[part] = degraded.simulated_ests(dataset, genes, bench.scratch / f"{part}.psl")
    return files


def _unmasked(bench: Bench, part: str) -> Path:
    return degraded.unmasked(bench.files("arabidopsis", part)["genome"], bench.scratch / f"unmasked-{part}.fa")


def scores(reference: Sequence[Gene], predicted: Sequence[Gene]) -> Row:
    _, gap = score_bins(reference, predicted)
    result = evaluate(reference, predicted)
    return [f"{result.gene.f1:.2f}", f"{result.exon.f1:.2f}", f"{gap:.3f}"]
