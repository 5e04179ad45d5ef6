"""What a model sees and predicts at one locus."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from phylocrf.dataset import BySpecies, Dataset, Paths, as_paths
from phylocrf.dataset.annotation import reconcile
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, atomic, check_outputs
from phylocrf.formats.genes.read import read_genes
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.region import ALIGNMENT, Span
from phylocrf.genome.windows import resolve
from phylocrf.model.gene_model import GeneModel
from phylocrf.prediction import predict_dataset
from phylocrf.prediction.inputs import open_inputs
from phylocrf.predictor import Model
from phylocrf.report.locus import Locus, draw_locus
from phylocrf.report.style import rendered

# Wider than the longest genes. At this width a pixel already covers thousands of bases.
MAX_WIDTH = 4_000_000
_STACKED = 3  # homologs of one source that are drawn over any base
_FORMATS = ("png", "svg", "pdf")


def plot(
    model: Model | FilePath,
    genome: FilePath | None = None,
    alignment: Paths = (),
    *,
    region: str | Span,
    genes: FilePath | None = None,
    tree: Any = None,
    target: str | None = None,
    evidence: Paths = (),
    informant_genes: BySpecies = None,
    output: FilePath | None = None,
    force: bool = False,
    threads: int | None = None,
) -> Figure:
    """Draw one locus, with what the model sees and predicts there.

    Parameters
    ----------
    model : Model or path
        The model to predict with.
    genome : path, optional
        The target genome, as FASTA.
    alignment : path or list of paths, optional
        The target aligned to its informants, as MAF. A pairwise file may be "INFORMANT=FILE".
    region : str or Span
        "SEQ:A-B", which counts from 1 and includes B.
    genes : path, optional
        Reference genes to draw beside the predicted ones.
    tree : path or tree, optional
        The species tree: a file, or a Tree, Biopython tree or ete3 tree.
    target : str, optional
        The target's species name in the alignment and the tree.
    evidence : path or list of paths, optional
        Files of evidence, each of which may be "TRACK=FILE".
    informant_genes : dict, optional
        The annotated genes of informants, each a file by its species name.
    output : path, optional
        A .png, .svg or .pdf file to save it to.
    force : bool, optional
        Draw even if the model does not fit the genome.
    threads : int, optional
        By default, all the cores that the process may use.

    Returns
    -------
    matplotlib.figure.Figure
        The drawing.

    Raises
    ------
    InputError
        If an input is faulty, the region is not in the genome or is over 4 Mb, or the output cannot be written.
    """
    alignment, evidence = as_paths(alignment), as_paths(evidence)
    extension = Path(output).suffix[1:].lower() if output else ""
    if output and extension not in _FORMATS:
        raise InputError("expected a name that ends in .png, .svg or .pdf", output)
    check_outputs([output], [model, tree, genome, genes, *alignment, *evidence, *(informant_genes or {}).values()])
    model = Model.load(model) if isinstance(model, str | os.PathLike) else model
    with open_inputs(model, genome, alignment, tree, target, evidence, informant_genes, threads) as (fitting, dataset):
        span = resolve(region, dataset.lengths)
        if span.end - span.start > MAX_WIDTH:
            raise InputError(f"region {region}: at most {MAX_WIDTH:,} bases can be drawn")
        reference = {"reference": _reference(genes, dataset, model)} if genes else {}
        locus = look_at(fitting, dataset, span, threads, force)
    figure = draw_locus(replace(locus, genes={**reference, **locus.genes}))
    if output:
        with atomic(output) as draft:
            draft.write_bytes(rendered(figure, extension))
    return figure


def _reference(path: FilePath, dataset: Dataset, model: GeneModel) -> list[Gene]:
    return reconcile(read_genes(path, dataset.lengths, utrs=True), dataset.genome, model.code, path)


def look_at(model: GeneModel, dataset: Dataset, span: Span, threads: int | None, force: bool = True) -> Locus:
    prediction = predict_dataset(model, dataset, regions=span, posteriors=True, force=force, threads=threads)
    probability = np.hstack([values for _, values in prediction.coding_probability()])
    region = dataset.region([span], model.informants)
    aligned = model.informants and model.settings.features.phylogeny and ALIGNMENT in dataset.inputs(span.sequence)
    scores = model.coding_scores(region) if aligned else None
    # Their numbers count from the span's start, and so would not be those of a whole run.
    unnamed = [Gene("", tuple(replace(isoform, name="") for isoform in gene.transcripts)) for gene in prediction]
    return Locus(region, model.informants, {"predicted": unnamed, **_homologs(dataset, span)}, probability, scores)


def _homologs(dataset: Dataset, span: Span) -> dict[str, list[Gene]]:
    """By source, the best few."""
    drawn: dict[str, list[Gene]] = defaultdict(list)
    near = (homolog for track in dataset.homologs.values() for homolog in track.near(*span))
    for homolog in sorted(near, key=lambda homolog: -homolog.score):
        source, name, symbol, _ = homolog.origin
        exons = tuple(sorted((part.start, part.end) for part in homolog.parts))
        if sum(gene.start < homolog.end and homolog.start < gene.end for gene in drawn[source]) < _STACKED:
            drawn[source].append(Gene(name, (Transcript(span.sequence, homolog.strand, exons, name=symbol or name),)))
    return drawn


def around(gene: Gene, dataset: Dataset) -> Span:
    flank = max(400, (gene.end - gene.start) // 5)
    return Span(gene.sequence, max(0, gene.start - flank), min(dataset.lengths[gene.sequence], gene.end + flank))
