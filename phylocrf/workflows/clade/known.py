"""A genome's known genes, in place of those that were predicted over them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from phylocrf.dataset import Dataset
from phylocrf.dataset.annotation import span_bases
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.overlaps import overlaps
from phylocrf.genome.region import Span
from phylocrf.genome.rules import coding_bases
from phylocrf.prediction.previous import Previous
from phylocrf.prediction.result import Prediction
from phylocrf.prediction.window_calls import Call, WindowCalls

_LETTERS = bytes.maketrans(bytes(range(5)), b"ACGTN")


def beside(predicted: Sequence[Gene], known: Sequence[Gene]) -> list[Gene]:
    """The predicted genes that share no coding base with a known one on its strand."""
    met = overlaps(list(predicted), sorted(known, key=lambda gene: (gene.sequence, gene.start)))
    return [gene for gene, others in zip(predicted, met, strict=True) if not others]


def with_known(prediction: Prediction, known: Sequence[Gene], dataset: Dataset, prefix: str) -> Prediction:
    """A predicted gene keeps its name, unless a known gene has that."""
    taken = {name for gene in known for name in _names(gene)}
    new = [
        gene if taken.isdisjoint(_names(gene)) else replace(gene, name="") for gene in beside(list(prediction), known)
    ]
    genes = sorted([*known, *new], key=lambda gene: (dataset.genome.offsets[gene.sequence], gene.start))
    calls = defaultdict(list)
    reserved = {name for gene in genes if gene.name for name in _names(gene)}
    for gene in Previous((), reserved=reserved, prefix=prefix).rename(genes):
        calls[gene.sequence].append(Call(gene, tuple(_spliced(isoform, dataset) for isoform in gene.transcripts)))
    windows = (WindowCalls(Span(name, 0, length), calls[name]) for name, length in dataset.lengths.items())
    return Prediction(windows, dataset.lengths, prediction.code, dataset.paths)


def _names(gene: Gene) -> list[str]:
    return [gene.name, *(isoform.name for isoform in gene.transcripts)]


def _spliced(transcript: Transcript, dataset: Dataset) -> str:
    return coding_bases(transcript, span_bases(transcript, dataset.genome)).tobytes().translate(_LETTERS).decode()
