"""Annotating a genome from FASTA files alone: align, fit a tree, train, predict."""

import inspect
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from phylocrf.config import Config, load_settings
from phylocrf.dataset import BySpecies, Paths, as_paths
from phylocrf.dataset.maf_names import UNNAMED_TARGET
from phylocrf.dataset.stored import STORE, check_fresh, store_among
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, input_paths
from phylocrf.formats.genes.read import read_genes
from phylocrf.formats.genes.write import check_locus_tag
from phylocrf.genome.genes import Gene
from phylocrf.parallel import Progress, usable_cores
from phylocrf.prediction import FILE_OPTIONS, predict_dataset
from phylocrf.prediction.result import strand_paths
from phylocrf.predictor import Model
from phylocrf.workflows.annotate.job import (
    ALIGNMENT,
    CDS,
    CHANGES,
    CODING,
    GENES,
    MODEL,
    PLACES,
    PROTEINS,
    REPORT,
    TABLE,
    TRANSPOSONS,
    TREE,
    Inputs,
    Job,
)
from phylocrf.workflows.cache import Steps, contents, whereabouts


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
    inputs = Inputs(genome, as_paths(alignment), tree, target, as_paths(evidence), dict(informant_genes or {}))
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
    predicted = _predicted_files(cds, posteriors, options)
    given = {name: Path(options[name]) for name in FILE_OPTIONS if options.get(name)}
    repeats = given.get("repeats")
    prepared = {ALIGNMENT: bool(relatives), STORE: stores, TREE: builds_tree, MODEL: not model}
    outputs = [*(name for name, is_made in prepared.items() if is_made), *predicted, REPORT]
    config_file = [path for path in input_paths([config]) if path.is_file()]
    files = [*inputs.files, genes, pretrained, model, *relatives.values(), *config_file, *given.values()]
    with Steps(output, outputs, files, overwrite) as steps, ExitStack() as stack:
        for name in sorted(given.keys() - {"repeats"}):
            read_genes(given[name])  # A faulty file must not wait for the last step.
        model_file = Path(model or folder / MODEL)
        job = Job(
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


def _predicted_files(cds: bool, posteriors: bool, options: Mapping[str, Any]) -> list[str]:
    asked = {CDS: cds, TABLE: options.get("locus_tag"), CHANGES: options.get("previous")}
    asked |= {path.name: posteriors for path in strand_paths(CODING)}
    return [GENES, PROTEINS, TRANSPOSONS, *(name for name, is_asked in asked.items() if is_asked)]
