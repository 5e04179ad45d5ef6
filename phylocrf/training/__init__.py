"""Training: sensors first, cross-fitted; then the screen; then the site classifiers; then all weights together."""

import logging
from collections.abc import Sequence
from typing import Any

from threadpoolctl import threadpool_limits

from phylocrf.config import Config, Settings, load_settings
from phylocrf.dataset import Dataset, Paths
from phylocrf.dataset.names import listing
from phylocrf.dataset.species_tree import fitted_relatives
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath
from phylocrf.genome.genes import Gene
from phylocrf.genome.region import ALIGNMENT, MASK, Span
from phylocrf.model.gene_model import Provenance
from phylocrf.parallel import Progress, usable_cores
from phylocrf.predictor import Model
from phylocrf.sensors.registry import COUNTED_FAMILIES, TRACK_FAMILIES
from phylocrf.training.context import TrainingContext
from phylocrf.training.data.blocks import loci_anywhere, loci_around, make_blocks
from phylocrf.training.data.examples import label_blocks
from phylocrf.training.stages import judge, train_on
from phylocrf.training.unsupervised.self_training import label_itself

logger = logging.getLogger(__name__)

_FEW_GENES = 100


def train(
    genes: FilePath | None = None,
    *,
    genome: FilePath | None = None,
    alignment: Paths = (),
    tree: Any = None,
    target: str | None = None,
    evidence: Paths = (),
    preset: str | None = None,
    config: Config = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Model:
    """Train a model from files. Without `genes` it trains itself, and without `tree` it finds one.

    `tree` may also be a Biopython or an ete3 tree, and `config` a dictionary of what its YAML file would hold.
    """
    settings = load_settings(config, preset)
    code = settings.code
    with Dataset.open(
        genome=genome, alignment=alignment, tree=tree, target=target, evidence=evidence, code=code
    ) as data:
        known = None if genes is None else data.read_genes(genes, code)
        return fit(data, known, settings, threads=threads or usable_cores(), progress=progress)


def fit(
    dataset: Dataset,
    genes: Sequence[Gene] | None,
    settings: Settings,
    *,
    spans: Sequence[Span] | None = None,
    threads: int = 1,
    progress: Progress | None = None,
) -> Model:
    """Train on inputs that are already open, or on some spans of them."""
    settings = load_settings(settings)
    spans = spans or [Span(sequence, 0, length) for sequence, length in dataset.lengths.items() if length]
    informants, tracks = _informants(dataset, settings), _tracks(dataset, settings)
    used = frozenset({*tracks, *[ALIGNMENT] * bool(informants), *[MASK] * bool(settings.features.mask)})
    with threadpool_limits(1, "blas"):
        relatives = (
            fitted_relatives(dataset, informants, settings.substitution_model, settings.rates) if informants else None
        )
        context = TrainingContext(settings, relatives, tracks, genes is None, threads, progress)
        loci = loci_anywhere(spans) if genes is None else loci_around(genes, spans, settings.max_genes)
        blocks = make_blocks(dataset, informants, loci, used)
        examples, unusable = (
            (label_itself(context, blocks), {}) if genes is None else label_blocks(blocks, genes, context.code)
        )
        usable = sum(len(example.genes) for example in examples)
        _report_genes(usable, unusable)
        completeness, labelled = (1.0, examples) if genes is None else judge(context, examples)
        sensors, situations = train_on(context, examples, labelled, completeness)
    for name in sorted({*tracks, *[ALIGNMENT] * bool(informants)}.difference(*(own.inputs for own in situations))):
        logger.warning("too few training genes are on sequences that have %s, so the model does not use it", name)
    sequences = len({locus.span.sequence for locus in loci})
    provenance = Provenance(sum(map(len, blocks)), sequences, usable, unusable, None if genes is None else completeness)
    return Model(settings, dataset.target, tracks, provenance, situations, sensors)


def _informants(dataset: Dataset, settings: Settings) -> tuple[str, ...]:
    if not any(getattr(settings.features, name) for name in (*COUNTED_FAMILIES[ALIGNMENT], "aligned_sites")):
        return ()
    if settings.informants is None:
        return dataset.informants
    if unknown := [name for name in settings.informants if name not in dataset.informants]:
        raise InputError(
            f"the informants {listing(unknown)} are not in the alignment, which has {listing(dataset.informants)}"
        )
    return tuple(name for name in dataset.informants if name in settings.informants)


def _tracks(dataset: Dataset, settings: Settings) -> dict[str, str]:
    """Those that hold records, and that some family of features reads."""
    tracks = {}
    for name, kind in dataset.tracks.items():
        if any(getattr(settings.features, family) for family in TRACK_FAMILIES.get(kind, ())):
            tracks[name] = kind
        elif kind:
            logger.warning("these settings have no feature for the evidence track %s, so it is not used", name)
    return tracks


def _report_genes(usable: int, unusable: dict[str, int]) -> None:
    reasons = ", ".join(f"{count} {reason}" for reason, count in unusable.items())
    if not usable:
        raise InputError(f"the annotation has no usable gene{': ' + reasons if reasons else ''}")
    logger.info("training on %s genes%s", f"{usable:,}", f"; treated as unknown: {reasons}" if reasons else "")
    if usable < _FEW_GENES:
        logger.warning("%d genes are few to train on: a few hundred give a much better model", usable)
