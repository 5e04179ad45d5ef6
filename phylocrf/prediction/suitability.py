"""Try a model on a sample of the genome: refuse one that does not fit, and adapt it to the libraries in hand."""

import logging
from collections.abc import Iterator
from itertools import compress, islice

import numpy as np

from phylocrf.dataset import Dataset
from phylocrf.errors import InputError
from phylocrf.genome.genes import Gene
from phylocrf.genome.region import Region
from phylocrf.model.decoding import Decoding
from phylocrf.model.gene_model import GeneModel
from phylocrf.model.libraries import measure_recall
from phylocrf.model.pretrained import Pretrained
from phylocrf.prediction.assembly import check_hard_mask, composition, sample_regions
from phylocrf.prediction.stop_codons import check_genetic_code

log = logging.getLogger(__name__)

_MOST_PIECES = 12
# Samples of one genome differ by less than this, as the root mean square of the log ratios of their triplets' shares.
_SAME_GENOME = 0.06
_SURE = 0.8  # an exon's raw posterior
# The pretrained model's sure exons: fewer than the first decide nothing, and the second are enough.
_FEWEST_EXONS, _ENOUGH_EXONS = 60, 400
_SURE_GENE, _FEWEST_GENES = 0.5, 30
# A model must find the first share of the sure exons; and unless it finds the last, the second of the sure genes.
_EXONS_FOUND, _GENES_FOUND, _EXONS_BESIDE = 0.55, 0.45, 0.8
_ENOUGH_GENES = 100  # to know a library's recall within a few percent


def suited(model: GeneModel, dataset: Dataset, force: bool) -> GeneModel:
    """The model for this genome's libraries. Raises InputError if its genes would be wrong, unless `force`."""
    check_hard_mask(dataset, force)
    if not force and not _is_own_genome(model, dataset):
        check_genetic_code(dataset, model.code, "train a model on this genome", force=False)
        check_fit(model, dataset, "Make one for it with `phylocrf train` or `annotate`, which need no known genes")
    if tracks := [track for track, library in model.libraries.items() if library.recall and dataset.tracks.get(track)]:
        recalls = measure_recall(_sure_genes(model, dataset))
        strengths = {track: model.libraries[track].strength(recalls.get(track, {})) for track in tracks}
        for track in (track for track, strength in strengths.items() if strength < 0.5):
            log.info("%s shows fewer genes than the track of training did, so its silence counts for less", track)
        return model.for_libraries(strengths)
    return model


def _is_own_genome(model: GeneModel, dataset: Dataset) -> bool:
    trained = model.provenance.composition
    if not trained:  # Format 1 did not record it.
        return False
    log_ratios = np.log(np.divide(composition(dataset), trained))
    return bool(np.sqrt(np.mean(log_ratios**2)) < _SAME_GENOME)


def check_fit(model: GeneModel, dataset: Dataset, advice: str) -> None:
    """The pretrained model is the judge, for it favours no clade."""
    exons, genes = agreement(model, dataset)
    if exons < _EXONS_FOUND or (genes < _GENES_FOUND and exons < _EXONS_BESIDE):
        problem = f"the model does not fit this genome: it finds only {exons:.0%} of the exons that are plain to see"
        raise InputError(f"{problem}. {advice}; --force goes on")


def agreement(model: GeneModel, dataset: Dataset) -> tuple[float, float]:
    """The shares of the pretrained model's sure exons and sure genes that this model finds, or 1 where they are few."""
    judge = Pretrained.load().first_model(model.code)
    exons_found: list[bool] = []
    genes_found: list[bool] = []
    for region in islice(sample_regions(dataset, model.informants), _MOST_PIECES):
        chains = {gene.transcripts[0].exons for gene in _plain_genes(model, dataset, region)}
        exons = {exon for chain in chains for exon in chain}
        for sure in (gene.transcripts[0] for gene in judge.parse(region, frozenset(), Decoding()).genes):
            exons_found += [exon in exons for exon in compress(sure.exons, np.greater(sure.exon_posteriors, _SURE))]
            if (sure.posterior or 0) > _SURE_GENE and not sure.partial:
                genes_found.append(sure.exons in chains)
        plainly_fits = len(exons_found) >= _FEWEST_EXONS and np.mean(exons_found) >= _EXONS_BESIDE
        if plainly_fits or (len(exons_found) >= _ENOUGH_EXONS and len(genes_found) >= 2 * _FEWEST_GENES):
            break
    return (
        float(np.mean(exons_found)) if len(exons_found) >= _FEWEST_EXONS else 1.0,
        float(np.mean(genes_found)) if len(genes_found) >= _FEWEST_GENES else 1.0,
    )


def _sure_genes(model: GeneModel, dataset: Dataset) -> Iterator[tuple[Region, list[Gene]]]:
    count = 0
    with_evidence = (
        region for region in sample_regions(dataset, model.informants) if region.evidence.keys() - region.blank_inputs()
    )
    for region in islice(with_evidence, _MOST_PIECES):
        genes = [
            gene
            for gene in _plain_genes(model, dataset, region)
            if np.mean(gene.transcripts[0].exon_posteriors) > _SURE
        ]
        yield region, genes
        if (count := count + len(genes)) >= _ENOUGH_GENES:
            break


def _plain_genes(model: GeneModel, dataset: Dataset, region: Region) -> list[Gene]:
    inputs = frozenset().union(*(dataset.inputs(span.sequence) for span in region.spans)).difference(dataset.tracks)
    return model.parse(region, inputs, Decoding()).genes
