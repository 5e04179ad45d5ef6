"""Training: from a genome and whatever is known of it to a model. `stages` is the outline."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from threadpoolctl import threadpool_limits

from phylocrf.config import Config, Settings, load_settings
from phylocrf.dataset import BySpecies, Dataset, Paths
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, input_paths
from phylocrf.genome.genes import Gene
from phylocrf.genome.region import ALIGNMENT, Span
from phylocrf.model.gene_model import Provenance
from phylocrf.model.pretrained import Pretrained
from phylocrf.parallel import Progress, usable_cores
from phylocrf.prediction.assembly import check_hard_mask, composition
from phylocrf.prediction.organelles import nuclear_sequences
from phylocrf.prediction.suitability import check_fit
from phylocrf.predictor import Model
from phylocrf.training.context import TrainingContext
from phylocrf.training.data.examples import Example, count_genes, label_blocks
from phylocrf.training.data.sample import training_blocks
from phylocrf.training.genetic_code import with_genetic_code
from phylocrf.training.stages import train_on

log = logging.getLogger(__name__)


def train(
    genes: FilePath | None = None,
    *,
    genome: FilePath | None = None,
    alignment: Paths = (),
    tree: Any = None,
    target: str | None = None,
    evidence: Paths = (),
    informant_genes: BySpecies = None,
    preset: str | None = None,
    config: Config = None,
    pretrained: FilePath | None = None,
    force: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Model:
    """Train a model for a genome, with known genes or with none.

    Parameters
    ----------
    genes
        Known genes. Any of the genome's genes will do. Without them the model trains itself.
    genome
        The target, as FASTA. It may be left out if the alignment holds 99% of it.
    alignment
        One or several MAF files of the target and its informants.
    tree
        A Newick file, or a Biopython or ete3 tree. By default, one is fitted to the alignment.
    target
        The target's species name, where the alignment leaves it open.
    evidence
        One or several files of evidence, each as "FILE" or "NAME=FILE". A protein FASTA is searched.
    informant_genes
        The annotated genes of informants, each a file by its species name.
    preset
        The kind of model. It overrides the one in `config`.
    config
        Settings: a YAML file, or a dictionary of what it would hold.
    pretrained
        A file from `pretrain`, in place of the network and weights that ship with the package.
    force
        Go on even if the genome is hard-masked, contradicts the genetic code, or self-training does not settle.
    threads
        By default, all the cores that the process may use. The model does not depend on it.
    progress
        Is called with a stage's name, how much of it is done, and of how much.

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If an input cannot be read, the inputs do not fit together, or the genes would be wrong.
    """
    settings, threads = load_settings(config, preset), threads or usable_cores()
    with Dataset.open(
        genome=genome,
        alignment=alignment,
        tree=tree,
        target=target,
        evidence=evidence,
        informant_genes=informant_genes,
        code=settings.code,
        threads=threads,
    ) as dataset:
        model = train_dataset(dataset, genes, settings, pretrained, force, threads, progress)
        return replace(model, trained_from=(*dataset.paths, *input_paths([config, pretrained])))


def train_dataset(
    dataset: Dataset,
    genes: FilePath | None,
    settings: Settings,
    pretrained: FilePath | None,
    force: bool,
    threads: int,
    progress: Progress | None,
) -> Model:
    """Train on inputs that are already open. The genetic code is told first, for the file of genes is read by it."""
    settings = with_genetic_code(settings, dataset, force)
    known = dataset.read_genes(genes, settings.code) if genes else None
    return fit(dataset, known, settings, pretrained=pretrained, force=force, threads=threads, progress=progress)


def fit(
    dataset: Dataset,
    genes: Sequence[Gene] | None,
    settings: Settings,
    *,
    spans: Sequence[Span] | None = None,
    pretrained: Pretrained | FilePath | None = None,
    force: bool = False,
    threads: int = 1,
    progress: Progress | None = None,
) -> Model:
    """Train on genes that are already read, and on the whole genome or some spans of it."""
    pretrained = pretrained if isinstance(pretrained, Pretrained) else Pretrained.load(pretrained)
    with threadpool_limits(1, "blas"):
        settings = load_settings(settings)
        settings = settings if settings.genetic_code is not None else with_genetic_code(settings, dataset, force)
        check_hard_mask(dataset, force)
        context = TrainingContext.of(dataset, settings, pretrained, force, threads, progress)
        if not spans:
            spans = [Span(name, 0, length) for name, length in nuclear_sequences(dataset, context.code, force).items()]
        if not spans:
            raise InputError("the genome holds nothing but organelles; --force trains on them")
        annotated, others = training_blocks(dataset, context, genes, spans)
        known, unusable = label_blocks(annotated, genes or (), context.code)
        if genes is not None:
            _report_genes(count_genes(known), unusable)
        trained = train_on(context, known, [Example(block, ()) for block in others])
    blocks = [*annotated, *others]
    sequences = len({span.sequence for block in blocks for span in block.spans})
    provenance = Provenance(
        sum(map(len, blocks)),
        sequences,
        trained.genes,
        unusable,
        trained.completeness,
        composition=composition(dataset),
    )
    model = Model(
        settings,
        dataset.target,
        dict(context.tracks),
        provenance,
        trained.sensors,
        trained.corrections,
        trained.libraries,
    )
    if genes is None and not (force or context.for_labelling().uses_network):  # Long reading frames can mislead it.
        check_fit(model, dataset, "Leave the pretrained network on, or give known genes")
    if context.informants and ALIGNMENT not in model.inputs:
        log.warning("too few genes are on aligned sequences to learn from, so the model does not use the alignment")
    return model


def _report_genes(usable: int, unusable: dict[str, int]) -> None:
    reasons = ", ".join(f"{count} {reason}" for reason, count in unusable.items())
    if not usable:
        raise InputError(f"the annotation has no usable gene{': ' + reasons if reasons else ''}")
    log.info("training on %s genes%s", f"{usable:,}", f"; treated as unknown: {reasons}" if reasons else "")
