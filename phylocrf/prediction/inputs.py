"""Whether a genome's inputs fit a model. What would give a wrong result is an error; what is missing, a warning."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from phylocrf.dataset import BySpecies, Dataset, Paths, as_paths
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, input_paths
from phylocrf.formats.names import listing
from phylocrf.formats.newick import read_tree
from phylocrf.genome.homologs import INFORMANT_GENES
from phylocrf.model.gene_model import GeneModel

log = logging.getLogger(__name__)

_RETRAIN = "train a model with such evidence, or leave it out"


@contextmanager
def open_inputs(
    model: GeneModel,
    genome: FilePath | None,
    alignment: Paths,
    tree: Any,
    target: str | None,
    evidence: Paths,
    informant_genes: BySpecies = None,
    threads: int | None = None,
) -> Iterator[tuple[GeneModel, Dataset]]:
    """The inputs, and the model as it applies to their species."""
    alignment, evidence = as_paths(alignment), as_paths(evidence)
    if evidence and not model.tracks:
        raise InputError(f"the model was trained without evidence: {_RETRAIN}")
    if informant_genes and INFORMANT_GENES not in model.tracks:
        raise InputError("the model was trained without an informant's genes: train one with them, or leave them out")
    if alignment and not (model.informants or informant_genes):
        log.warning("the model is single-genome, so the alignment's informants are not used")
        alignment = [] if genome else alignment
    tree_file, tree = input_paths([tree]), model.tree if tree is None else read_tree(tree)
    if not target and model.target and (tree is None or model.target in tree.species):
        target = model.target
    with Dataset.open(
        genome=genome,
        alignment=alignment,
        tree=tree,
        target=target,
        evidence=evidence,
        informant_genes=informant_genes,
        code=model.code,
        threads=threads,
    ) as dataset:
        if model.informants and alignment and not dataset.informants:
            informants = listing(model.informants)
            raise InputError(f"the alignment has none of the informants {informants}: give its own --tree and --target")
        check_tracks(model.tracks, dataset.tracks)
        dataset.paths += tree_file
        yield model.borrowed(dataset), dataset


def check_tracks(trained: Mapping[str, str], given: Mapping[str, str]) -> None:
    """Each gives the kind of each track by its name. An empty track has no kind, and fits any."""
    for name, kind in given.items():
        if kind and trained.get(name) != kind:
            advice = " or ".join(f"{other}=FILE" for other, its_kind in trained.items() if its_kind == kind)
            problem = f"the model was not trained on the track {name}, which holds {kind}"
            raise InputError(f"{problem}: give it as {advice}" if advice else f"{problem}: {_RETRAIN}")


def check_inputs(model: GeneModel, dataset: Dataset) -> None:
    """A dataset may serve several models, so it may hold tracks and informants that this one does not use."""
    check_tracks(model.tracks, {name: kind for name, kind in dataset.tracks.items() if name in model.tracks})
    for name in model.tracks:
        if name not in dataset.tracks:
            log.warning("the model was trained with the evidence track %s, and now predicts without it", name)
    absent = [name for name in model.informants if name not in dataset.informants]
    if absent and not dataset.informants:
        log.warning("the model was trained with an alignment, and now predicts from the genome alone")
    elif absent:
        log.warning("the alignment has no rows of %s, which count as not aligned", listing(absent))
