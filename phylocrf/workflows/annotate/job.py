"""The steps of `annotate`, and the files that they write."""

import logging
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from phylocrf.config import Settings
from phylocrf.dataset import Dataset, store_alignment
from phylocrf.dataset.homology.informant_genes import NO_GENES
from phylocrf.dataset.homology.naming import genes_supported
from phylocrf.dataset.repeats import WithRepeats
from phylocrf.dataset.species_tree import build_tree
from phylocrf.errors import InputError
from phylocrf.formats.evidence.records import TRANSCRIPTS
from phylocrf.formats.files import FilePath, atomic_text
from phylocrf.formats.genes.read import read_genes
from phylocrf.genome.genes import Gene
from phylocrf.parallel import Progress
from phylocrf.prediction import predict_dataset
from phylocrf.prediction.inputs import open_inputs
from phylocrf.prediction.selection import wanted_spans
from phylocrf.predictor import Model
from phylocrf.report.annotation_page import annotation_page
from phylocrf.report.verdict import Verdict, judge
from phylocrf.training import train_dataset
from phylocrf.workflows.aligner import align
from phylocrf.workflows.check import check_before_aligning, species_of
from phylocrf.workflows.plot import around, look_at

log = logging.getLogger(__name__)

ALIGNMENT, TREE, MODEL, REPORT = "alignment.maf.gz", "tree.nwk", "trained.model", "report.html"
GENES, PROTEINS, CDS, CODING = "genes.gff3", "proteins.faa", "cds.fna", "coding.bw"
TABLE, CHANGES, TRANSPOSONS = "genes.tbl", "changes.tsv", "transposons.gff3"
PLACES = ("scheduler", "work_dir")
"""The options of prediction that say where it runs, and change no gene."""
WINDOWS = ".phylocrf-windows"
"""Holds the finished windows while genes are predicted, so that a killed run resumes."""


@dataclass(frozen=True)
class Inputs:
    """As `Dataset.open` and `open_inputs` take them."""

    genome: FilePath
    alignment: list[FilePath]
    tree: FilePath | None
    target: str | None
    evidence: list[FilePath]
    informant_genes: dict[str, FilePath]

    @property
    def files(self) -> list[FilePath | None]:
        annotations = (f"{species}={path}" for species, path in self.informant_genes.items())
        return [self.genome, *self.alignment, self.tree, *self.evidence, *annotations]


@dataclass
class Job:
    """The steps. Each writes the files that it is given last."""

    folder: Path
    inputs: Inputs
    genes: FilePath | None
    settings: Settings
    given: Model | None
    force: bool
    stack: ExitStack
    threads: int
    progress: Progress | None

    @cached_property
    def dataset(self) -> Dataset:
        if self.given:
            return self.stack.enter_context(open_inputs(self.given, **vars(self.inputs), threads=self.threads))[1]
        return self.stack.enter_context(
            Dataset.open(**vars(self.inputs), code=self.settings.code, threads=self.threads)
        )

    @cached_property
    def predicted(self) -> list[Gene]:
        return read_genes(self.folder / GENES, utrs=True)

    def align(self, informants: Mapping[str, FilePath], target: str, maf: Path) -> None:
        inputs, settings = self.inputs, self.given.settings if self.given else self.settings
        for path in inputs.informant_genes.values():
            if not read_genes(path):
                raise InputError(NO_GENES, path)
        check_before_aligning(inputs.genome, self.genes, inputs.tree, inputs.evidence, settings, self.force)
        align(inputs.genome, informants, maf, target=target, threads=self.threads, progress=self.progress)

    def store(self, file: Path) -> None:
        """A tree that is yet to be fitted has all the species of the alignment."""
        inputs = self.inputs
        model = None if inputs.alignment == [file.with_name(ALIGNMENT)] else self.given
        store_alignment(file.parent, inputs.genome, inputs.alignment, *species_of(model, inputs.tree, inputs.target))

    def build_tree(self, newick: Path) -> None:
        tree = build_tree(self.inputs.alignment, genome=self.inputs.genome, target=self.inputs.target)
        with atomic_text(newick) as stream:
            print(tree.newick(), file=stream)

    def train(self, pretrained: FilePath | None, repeats: FilePath | None, model: Path) -> None:
        dataset = WithRepeats(self.dataset, repeats) if repeats else self.dataset
        trained = train_dataset(dataset, self.genes, self.settings, pretrained, self.force, self.threads, self.progress)
        trained.save(model)

    def predict(
        self, model: Path, cds: bool, posteriors: bool, options: Mapping[str, Any], gff3: Path, *others: Path
    ) -> None:
        folder = self.folder
        predict_dataset(
            Model.load(model).borrowed(self.dataset),
            self.dataset,
            posteriors=posteriors,
            force=self.force,
            threads=self.threads,
            progress=self.progress,
            **{**options, "work_dir": options.get("work_dir") or folder / WINDOWS},
        ).write(
            [gff3, folder / TABLE] if options.get("locus_tag") else gff3,
            proteins=folder / PROTEINS,
            transposons=folder / TRANSPOSONS,
            one_per_gene=True,
            changes=folder / CHANGES if options.get("previous") else None,
            cds=folder / CDS if cds else None,
            posteriors=folder / CODING if posteriors else None,
        )
        shutil.rmtree(folder / WINDOWS, ignore_errors=True)

    def report(self, model_file: Path, regions: Any, html: Path) -> None:
        dataset, model = self.dataset, Model.load(model_file).borrowed(self.dataset)
        predicted = self.predicted
        by_span = sorted(predicted, key=lambda gene: gene.end - gene.start)
        shown = around(by_span[len(by_span) * 3 // 4], dataset) if by_span else None  # a fairly long gene
        locus = look_at(model, dataset, shown, self.threads) if shown else None
        agreement = {name: dataset.alignment.agreement(name) for name in dataset.informants}
        sources = genes_supported(predicted, dataset.homologs.values())
        verdict = self._verdict(predicted, regions)
        for oddity in verdict.oddities:
            log.warning("%s", oddity)
        page = annotation_page(
            Path(self.inputs.genome).name, predicted, dataset.lengths, agreement, sources, locus, model, verdict
        )
        with atomic_text(html) as stream:
            stream.write(page)

    def _verdict(self, genes: list[Gene], regions: Any) -> Verdict:
        dataset, tracks = self.dataset, self.dataset.homologs.values()
        wanted = wanted_spans(regions, dataset.lengths)
        sizes = (
            (span.end - span.start for spans in wanted.values() for span in spans)
            if wanted
            else dataset.lengths.values()
        )
        given = {"reads": TRANSCRIPTS in dataset.tracks.values(), "alignment": bool(dataset.informants)}
        inputs = [name for name in given if given[name]]
        homologous = sum(any(track.matches(gene.transcripts[0]) for track in tracks) for gene in genes)
        return judge(genes, sum(sizes), inputs, homologous if tracks else None)
