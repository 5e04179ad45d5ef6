"""Annotating a genome from FASTA files alone: align, fit a tree, train, predict."""

import inspect
import logging
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from phylocrf.config import Config, Settings, load_settings
from phylocrf.dataset import BySpecies, Dataset, Paths, as_paths, store_alignment
from phylocrf.dataset.homology.informant_genes import NO_GENES
from phylocrf.dataset.homology.naming import genes_supported
from phylocrf.dataset.maf_names import UNNAMED_TARGET
from phylocrf.dataset.repeats import WithRepeats
from phylocrf.dataset.species_tree import build_tree
from phylocrf.dataset.stored import STORE, check_fresh, store_among
from phylocrf.errors import InputError
from phylocrf.formats.evidence.records import TRANSCRIPTS
from phylocrf.formats.files import FilePath, atomic_text, input_paths
from phylocrf.formats.genes.read import read_genes
from phylocrf.formats.genes.write import check_locus_tag
from phylocrf.genome.genes import Gene
from phylocrf.parallel import Progress, usable_cores
from phylocrf.prediction import FILE_OPTIONS, predict_dataset, wanted_spans
from phylocrf.prediction.inputs import open_inputs
from phylocrf.prediction.result import strand_paths
from phylocrf.predictor import Model
from phylocrf.report.annotation_page import annotation_page
from phylocrf.report.verdict import Verdict, judge
from phylocrf.training import train_dataset
from phylocrf.workflows.aligner import align
from phylocrf.workflows.cache import Steps, contents, whereabouts
from phylocrf.workflows.check import check_before_aligning, species_of
from phylocrf.workflows.plot import around, look_at

log = logging.getLogger(__name__)

ALIGNMENT, TREE, MODEL, REPORT = "alignment.maf.gz", "tree.nwk", "trained.model", "report.html"
GENES, PROTEINS, CDS, CODING = "genes.gff3", "proteins.faa", "cds.fna", "coding.bw"
TABLE, CHANGES, TRANSPOSONS = "genes.tbl", "changes.tsv", "transposons.gff3"
WINDOWS = ".phylocrf-windows"
"""Holds the finished windows while genes are predicted, so that a killed run resumes."""
PLACES = ("scheduler", "work_dir")
"""The options of prediction that say where it runs, and change no gene."""


def annotate(
    genome: FilePath,
    informants: Mapping[str, FilePath] | None = None,
    *,
    output: FilePath,
    alignment: Paths = (),
    tree: FilePath | None = None,
    target: str | None = None,
    genes: FilePath | None = None,
    evidence: Paths = (),
    informant_genes: BySpecies = None,
    config: Config = None,
    pretrained: FilePath | None = None,
    model: FilePath | None = None,
    cds: bool = False,
    posteriors: bool = False,
    force: bool = False,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> list[Gene]:
    """Annotate a genome from FASTA files: align, fit a tree, train and predict.

    Parameters
    ----------
    genome : path
        The target genome, as FASTA.
    informants : dict, optional
        Each relative's FASTA file, by its species name.
    output : path
        The folder for the genes, the model and the report. Steps that are up to date there are skipped.
    alignment : path or list of paths, optional
        MAF files or the folder of a stored alignment, in place of `informants`.
    tree : path, optional
        The species tree. By default, one is fitted to the alignment.
    target : str, optional
        The target's species name in the alignment and the tree. An alignment that is made here calls it "target".
    genes : path, optional
        Known genes, as GFF3, GTF, BED12, GenBank or EMBL. Without them, the model trains itself.
    evidence : path or list of paths, optional
        Files of evidence, each of which may be "TRACK=FILE". A protein FASTA is searched.
    informant_genes : dict, optional
        The annotated genes of informants, each a file by its species name.
    config : path, dict or Settings, optional
        The settings of training.
    pretrained : path, optional
        A file from `pretrain`, in place of the network and weights that ship with the package.
    model : path, optional
        A model to predict with, in place of training one.
    cds, posteriors : bool, optional
        Also write cds.fna, and each base's coding probability to coding.plus.bw and coding.minus.bw.
    force : bool, optional
        Go on where the genes are likely to be wrong. It never replaces a file.
    overwrite : bool, optional
        Also replace files that phylocrf did not make, or that have been changed since.
    threads : int, optional
        By default, all the cores that the process may use.
    progress : callable, optional
        Called with (stage, done, total).
    **options
        Those of `predict`. With `locus_tag` the folder also gets genes.tbl, and with `previous` changes.tsv.

    Returns
    -------
    list of Gene
        The genes that were written to genes.gff3.

    Raises
    ------
    InputError
        If an input is faulty, another run is using the folder, or a file there must not be replaced.
    """
    inspect.signature(predict_dataset).bind_partial(**options)  # A misspelt option must not wait for the last step.
    check_locus_tag((), options.get("locus_tag"))
    settings, relatives, folder = load_settings(config), dict(informants or {}), Path(output)
    inputs = _Inputs(genome, as_paths(alignment), tree, target, as_paths(evidence), dict(informant_genes or {}))
    if relatives and inputs.alignment:
        raise InputError("give either informants to align or an alignment, not both")
    if model and (genes or config or pretrained):
        raise InputError("a model is already trained, so it takes no known genes, settings or pretrained file")
    if not inputs.alignment and (strangers := inputs.informant_genes.keys() - relatives.keys()):
        raise InputError(f"{min(strangers)} has genes but no genome: give --informant {min(strangers)}=FASTA too")
    if stored := store_among(inputs.alignment):
        check_fresh(stored)
        inputs = replace(inputs, alignment=[stored])
    stores = bool(relatives or inputs.alignment) and not stored
    builds_tree = bool(relatives) and not tree
    predicted = [GENES, PROTEINS, TRANSPOSONS, *[CDS] * cds, *[path.name for path in strand_paths(CODING)] * posteriors]
    predicted += [TABLE] * bool(options.get("locus_tag")) + [CHANGES] * bool(options.get("previous"))
    given = {name: Path(options[name]) for name in FILE_OPTIONS if options.get(name)}
    repeats = given.get("repeats")
    outputs = [*[ALIGNMENT] * bool(relatives), *[STORE] * stores, *[TREE] * builds_tree, *[MODEL] * (not model)]
    outputs += [*predicted, REPORT]
    config_file = [path for path in input_paths([config]) if path.is_file()]
    files = [*inputs.files, genes, pretrained, model, *relatives.values(), *config_file, *given.values()]
    with Steps(output, outputs, files, overwrite) as steps, ExitStack() as stack:
        for name in sorted(given.keys() - {"repeats"}):
            read_genes(given[name])  # A faulty file must not wait for the last step.
        model_file = Path(model or folder / MODEL)
        job = _Job(
            folder,
            inputs,
            genes,
            settings,
            Model.load(model) if model else None,
            force,
            stack,
            threads or usable_cores(),
            progress,
        )
        if relatives:
            name = target or UNNAMED_TARGET
            aligning = [name, list(relatives), contents([genome, *relatives.values()])]
            steps.run([ALIGNMENT], aligning, partial(job.align, relatives, name))
            job.inputs = replace(inputs, alignment=[folder / ALIGNMENT], target=name)
        sources = [contents(job.inputs.files), target, force]
        if stores:
            parsed = [genome, *job.inputs.alignment]
            steps.run([STORE], [contents([*parsed, tree, model]), whereabouts(parsed), target], job.store)
            job.inputs = replace(job.inputs, alignment=[folder])
        if builds_tree:
            steps.run([TREE], folder / ALIGNMENT, job.build_tree)
            job.inputs = replace(job.inputs, tree=folder / TREE)
        if not model:
            steps.run(
                [MODEL],
                [sources, contents([genes, pretrained, repeats]), settings],
                partial(job.train, pretrained, repeats),
            )
        shaping = {name: value for name, value in options.items() if name not in PLACES} | given
        steps.run(predicted, [sources, model_file, shaping], partial(job.predict, model_file, cds, posteriors, options))
        steps.run(
            [REPORT],
            [sources, model_file, folder / GENES],
            partial(job.report, model_file, options.get("regions")),
        )
        return job.predicted


@dataclass(frozen=True)
class _Inputs:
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
class _Job:
    """The steps. Each writes the files that it is given last."""

    folder: Path
    inputs: _Inputs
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
        train_dataset(dataset, self.genes, self.settings, pretrained, self.force, self.threads, self.progress).save(
            model
        )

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
        locus = (
            look_at(model, dataset, around(by_span[len(by_span) * 3 // 4], dataset), self.threads) if by_span else None
        )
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
        inputs = ["reads"] * (TRANSCRIPTS in dataset.tracks.values()) + ["alignment"] * bool(dataset.informants)
        homologous = sum(any(track.matches(gene.transcripts[0]) for track in tracks) for gene in genes)
        return judge(genes, sum(sizes), inputs, homologous if tracks else None)
