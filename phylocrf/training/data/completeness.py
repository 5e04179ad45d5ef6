"""Judge how much an annotation lacks, and fill it in with predictions for the sensors to learn from."""

from collections.abc import Sequence

import numpy as np

from phylocrf.genome.genes import Gene
from phylocrf.training.data.examples import Example

# Predicted genes whose exons are on average this likely teach the sensors; the spans of the others are unknown.
_CONFIDENT = 0.5
# Most shorter predictions are fragments or chance. A model that learned from them would find ever more.
_SHORTEST = 300
# Only a prediction as long as an ordinary gene, and with an exon this certain, is proof of a gene.
_CERTAIN, _ORDINARY = 0.95, 600


def completeness(examples: Sequence[Example], predictions: Sequence[list[Gene]]) -> float:
    """The share of the surest predictions that the annotation knows of."""
    known = [
        _is_known(example, gene)
        for example, genes in zip(examples, predictions, strict=True)
        for gene in genes
        if max(gene.transcripts[0].exon_posteriors) > _CERTAIN and gene.transcripts[0].coding_length > _ORDINARY
    ]
    return (sum(known) + 1) / (len(known) + 1)


def filled_in(example: Example, predicted: list[Gene]) -> Example:
    new = [gene for gene in predicted if not _is_known(example, gene)]
    genes = sorted((*example.genes, *filter(_is_confident, new)), key=lambda gene: gene.start)
    doubtful = ((gene.start, gene.end) for gene in new if not _is_confident(gene))
    return Example(example.block, tuple(genes), (*example.unknown, *doubtful))


def _is_confident(gene: Gene) -> bool:
    transcript = gene.transcripts[0]
    whole = not transcript.partial and transcript.coding_length >= _SHORTEST
    return whole and bool(np.mean(transcript.exon_posteriors) > _CONFIDENT)


def _is_known(example: Example, gene: Gene) -> bool:
    return example.annotates(gene) or example.doubts(gene)
