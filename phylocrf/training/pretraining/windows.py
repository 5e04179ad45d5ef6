"""Labelled windows of annotated genomes, drawn at random for the network to learn from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from phylocrf.dataset import Dataset
from phylocrf.genome.genes import Gene, Transcript, phases
from phylocrf.genome.genetic_code import NO_CODON, GeneticCode, read_codons, read_hexamers
from phylocrf.genome.region import SPACER, N, Span, reverse_complement
from phylocrf.sensors.sequence.unet import CELL, OUTPUTS, STATES, signal_kinds

WINDOW = 32 * CELL
# A label has a bit for each place in a codon, and then these.
_INTRON, _SIGNAL, _UNKNOWN = 1 << 3, 1 << 4, 1 << 5
_CODING, _LABELS = _INTRON - 1, 2 * _UNKNOWN
# An exon has hundreds of bases and two signals. Far from any exon, an intron cannot be told from intergenic sequence.
_EMPHASIS = np.array([1, 1, 1, 0.3, 40, 40, 40, 40])
_NEAR_EXON = 0.6  # the share of the windows that are drawn around an exon, or a mammal's would hold next to none


@dataclass(frozen=True)
class LabelledGenome:
    """Some sequences of one species end to end, and then their reverse complement."""

    bases: np.ndarray
    labels: np.ndarray
    signals: np.ndarray
    """Their positions."""

    @classmethod
    def of(cls, dataset: Dataset, genes: Sequence[Gene], sequences: Collection[str], code: GeneticCode) -> Self:
        region = dataset.region([Span(name, 0, dataset.lengths[name]) for name in sequences])
        offsets = dict(zip(sequences, region.pieces[:, 0].tolist(), strict=True))
        bases = np.concatenate([region.bases, np.full(SPACER + WINDOW, N, np.uint8), reverse_complement(region.bases)])
        labels = np.where(bases == N, np.uint8(_UNKNOWN), np.uint8(0))
        for gene in (gene for gene in genes if gene.sequence in offsets):
            legal = [isoform for isoform in gene.transcripts if not dataset.defect(isoform, code)]
            for isoform in legal or gene.transcripts:
                _paint(labels, isoform.moved("", offsets[gene.sequence]), bool(legal))
        return cls(bases, labels, np.flatnonzero(labels & _SIGNAL))

    def window(self, random: np.random.Generator) -> slice:
        middle = random.choice(self.signals) if random.random() < _NEAR_EXON else random.integers(len(self.bases))
        start = np.clip(middle - random.integers(WINDOW), 0, len(self.bases) - WINDOW)
        return slice(start, start + WINDOW)


def _paint(labels: np.ndarray, transcript: Transcript, legal: bool) -> None:
    exons, skips = list(transcript.exons), phases(transcript)
    if transcript.strand == "-":
        exons, skips = [(len(labels) - end, len(labels) - start) for start, end in reversed(exons)], skips[::-1]
    if not legal:
        labels[max(exons[0][0], 0) : exons[-1][1]] |= _UNKNOWN
        return
    for (start, end), skip in zip(exons, skips, strict=True):
        labels[start:end] |= (1 << (np.arange(end - start) - skip) % 3).astype(np.uint8)
    for (_, start), (end, _) in pairwise(exons):
        labels[start:end] |= _INTRON
        labels[[start, end - 2]] |= _SIGNAL
    labels[[exons[0][0], exons[-1][1] - 3]] |= _SIGNAL


def draw(genomes: Sequence[LabelledGenome], count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """(count, WINDOW) each: hexamers, and indices into `loss_tables`.

    A species is drawn in proportion to the square root of its size, so that large ones do not rule.
    """
    shares = np.sqrt([len(genome.bases) for genome in genomes])
    chosen = [genomes[index] for index in random.choice(len(genomes), count, p=shares / shares.sum())]
    windows = [(genome, genome.window(random)) for genome in chosen]
    codons = np.array([read_codons(genome.bases[window]) for genome, window in windows]).astype(np.int64)
    labels = np.array([genome.labels[window] for genome, window in windows])
    return np.array([read_hexamers(row) for row in codons], np.int64), codons * _LABELS + labels


def loss_tables() -> tuple[np.ndarray, np.ndarray]:
    """float32 (codons * labels, OUTPUTS) each: the right answer at such a base, and its weight in the loss."""
    codons, labels = np.indices((NO_CODON + 1, _LABELS)).reshape(2, -1, 1)
    spliced = (labels & (_CODING | _INTRON)) == _INTRON
    truth = np.hstack([labels >> np.arange(3) & 1, spliced, *[labels & _SIGNAL > 0] * (OUTPUTS - STATES)])
    scored = (np.arange(OUTPUTS) < STATES) | (np.arange(OUTPUTS) == signal_kinds()[codons])
    return truth.astype(np.float32), (scored * (labels < _UNKNOWN) * _EMPHASIS).astype(np.float32)
