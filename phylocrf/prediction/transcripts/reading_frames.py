"""The open reading frames of whole transcripts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phylocrf.formats.evidence.records import STRANDS
from phylocrf.genome.genes import Gene, Interval, Transcript, between
from phylocrf.genome.genetic_code import NO_CODON, GeneticCode, read_codons
from phylocrf.genome.region import reverse_complement
from phylocrf.genome.rules import START_CODON
from phylocrf.prediction.transcripts.expression import Expression

MIN_CODONS = 100
"""A shorter open reading frame is often chance, unless the gene's protein is as short."""
_COVERED = 0.4  # of the gene's depth: an ATG with less lies outside most of its transcripts


def from_first_start(gene: Gene, bases: np.ndarray, expression: Expression, code: GeneticCode) -> Gene:
    """A ribosome takes the first ATG, so the best transcript begins at any well covered one in frame in its 5' UTR."""
    best, step = gene.transcripts[0], STRANDS[gene.strand]
    if not best.utrs or best.partial:
        return gene
    places, frames = _open_frames(best.whole_exons, gene.strand, bases, code)
    first, last = (best.start, best.end - 1)[::step]
    ours = [(start, stop) for start, stop in frames if places[stop + 2] == last and step * (first - places[start]) > 0]
    depth, least = expression.depth[gene.strand], _COVERED * expression.level(best)
    if not (covered := [frame for frame in ours if depth[places[frame[0]]] >= least]):
        return gene
    exons = _coding_exons(best.whole_exons, places, *covered[0])
    scores = best.exon_scores[::step]
    added = set(between(exons)) - set(best.introns)
    longer = replace(
        best,
        exons=exons,
        exon_scores=(scores[:1] * len(added) + scores)[::step],
        posterior=None,
        exon_posteriors=(),
        supported_introns=(best.supported_introns or 0) + len(added),
    )
    others = (other for other in gene.transcripts[1:] if other.exons != exons)
    return replace(gene, transcripts=(longer.within(best.whole_exons), *others))


def translated(
    exons: Sequence[Interval], strand: str, model: Transcript | None, bases: np.ndarray, code: GeneticCode
) -> Transcript | None:
    """The longest open reading frame, from the model's start codon if it holds that. None if it is too short."""
    places, frames = _open_frames(exons, strand, bases, code)
    start, stop = max(frames, key=lambda frame: frame[1] - frame[0], default=(0, 0))
    if model:
        usual = model.start if strand == "+" else model.end - 1
        start = next((first for first, last in frames if last == stop and places[first] == usual), start)
    if not stop or stop + 3 - start < min(3 * MIN_CODONS, model.coding_length if model else np.inf):
        return None
    return Transcript("", strand, _coding_exons(exons, places, start, stop))


def _open_frames(
    exons: Sequence[Interval], strand: str, bases: np.ndarray, code: GeneticCode
) -> tuple[np.ndarray, list[Interval]]:
    """The place of each spliced base from 5' to 3'; and each ATG with the next stop in frame, as indices of those."""
    places = np.concatenate([np.arange(start, end) for start, end in exons])
    codons = read_codons(bases[places] if strand == "+" else reverse_complement(bases[places]))
    closes = np.flatnonzero(code.is_stop[codons] | (codons == NO_CODON))
    frames: list[Interval] = []
    for frame in range(3):
        stops = closes[closes % 3 == frame]
        starts = np.flatnonzero(codons[frame::3] == START_CODON) * 3 + frame
        starts = starts[starts < stops.max(initial=0)]
        frames += zip(starts.tolist(), stops[np.searchsorted(stops, starts)].tolist(), strict=True)
    return places[:: STRANDS[strand]], [(start, stop) for start, stop in frames if codons[stop] != NO_CODON]


def _coding_exons(exons: Sequence[Interval], places: np.ndarray, start: int, stop: int) -> tuple[Interval, ...]:
    low, high = sorted(places[[start, stop + 2]].tolist())
    return tuple((max(a, low), min(b, high + 1)) for a, b in exons if a <= high and low < b)
