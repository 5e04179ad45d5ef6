"""The first labels where the pretrained network is not used: open reading frames too long for chance."""

from collections.abc import Iterator, Sequence

import numpy as np

from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.genetic_code import NO_CODON
from phylocrf.genome.rules import MAX_EXON, START_CODON
from phylocrf.grammar.sites import SiteKind
from phylocrf.grammar.strand import Strand
from phylocrf.sensors.sequence.signals import motifs

_BY_CHANCE = 2e-5  # that a reading frame stays open for as long as a seed must
# Where the informants differ at enough bases, more of those must be third in their codon than chance would have it.
_ENOUGH_DIFFERENCES, _THIRD = 15, 0.42


def long_frames(strands: Sequence[Strand], aligned: bool) -> Iterator[Gene]:
    """Each long frame as a gene of one exon, from its first ATG. Most are in truth a long exon of a longer gene."""
    for sign, strand in zip("+-", strands, strict=True):
        known = strand.codons[strand.codons != NO_CODON]
        shortest = 3 * np.log(_BY_CHANCE) / np.log1p(-(strand.code.is_stop[known].sum() + 1) / (len(known) + 20))
        stops = motifs(strand, SiteKind.STOP) - 3
        ends = np.union1d(stops, np.flatnonzero(strand.codons == NO_CODON))
        for lane in range(3):
            closed = ends[ends % 3 == lane]
            long = np.flatnonzero((np.diff(closed) > shortest) & np.isin(closed[1:], stops))
            for first, stop in zip(closed[long].tolist(), closed[long + 1].tolist(), strict=True):
                start, end = first + 3 * int(np.argmax(strand.codons[first:stop:3] == START_CODON)), stop + 3
                sound = start > first and 0.7 * shortest < end - start < MAX_EXON
                if sound and not (aligned and _evolves_otherwise(strand.pileup.different[start:end])):
                    exon = (start, end) if sign == "+" else (len(strand) - end, len(strand) - start)
                    yield Gene("", (Transcript("", sign, (exon,)),))


def _evolves_otherwise(different: np.ndarray) -> bool:
    by_place = np.count_nonzero(different.reshape(-1, 3), axis=0)
    return bool(by_place.sum() >= _ENOUGH_DIFFERENCES and by_place[2] < _THIRD * by_place.sum())
