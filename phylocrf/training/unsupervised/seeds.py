"""What needs no labels: open reading frames too long for chance, and what all eukaryotes' genes have in common."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.genetic_code import NO_CODON
from phylocrf.genome.rules import MAX_EXON, START_CODON
from phylocrf.grammar.segments import Segment
from phylocrf.grammar.sites import SIGNALS, SiteKind
from phylocrf.grammar.strand import Strand
from phylocrf.sensors.sequence.lengths import Lengths
from phylocrf.sensors.sequence.signals import WINDOWS, Signals, motifs

_BY_CHANCE = 2e-5  # that a reading frame stays open for as long as a seed must
# Where the informants differ at enough bases, more of those must be third in their codon than chance would have it.
_ENOUGH_DIFFERENCES, _THIRD = 15, 0.42

# Rough shares of A, C, G and T around the splice sites of the major spliceosome, by offset from the site.
_CONSENSUS = {
    SiteKind.DONOR: {
        -1: (15, 10, 62, 13),
        1: (0, 2, 0, 198),
        2: (55, 6, 30, 9),
        3: (58, 16, 9, 17),
        4: (12, 7, 70, 11),
        5: (19, 17, 14, 50),
    },
    SiteKind.ACCEPTOR: {-6: (20, 22, 15, 43), -5: (17, 21, 12, 50), -3: (7, 59, 2, 32)},
}
# The median and the log spread of each length, wide enough for fungi, plants and animals.
_USUAL_LENGTHS = {
    Segment.SINGLE: (900, 0.7, 200),
    Segment.INITIAL: (180, 1.1, 800),
    Segment.INTERNAL: (150, 0.8, 3000),
    Segment.TERMINAL: (220, 1.0, 800),
    Segment.INTRON: (70, 1.3, 4000),
}


def long_frames(strands: Sequence[Strand], aligned: bool) -> Iterator[Gene]:
    """Each long frame as a gene of one exon, from its first ATG. Most are in truth a long exon of a longer gene."""
    for sign, strand in zip("+-", strands, strict=True):
        known = strand.codons[strand.codons != NO_CODON]
        shortest = 3 * np.log(_BY_CHANCE) / np.log1p(-(strand.code.is_stop[known].sum() + 1) / (len(known) + 20))
        stops = motifs(strand, SiteKind.STOP) - 3
        ends = np.union1d(stops, np.flatnonzero(strand.codons == NO_CODON))
        for lane in range(3):
            own = ends[ends % 3 == lane]
            long = np.flatnonzero((np.diff(own) > shortest) & np.isin(own[1:], stops))
            for first, stop in zip(own[long].tolist(), own[long + 1].tolist(), strict=True):
                start, end = first + 3 * int(np.argmax(strand.codons[first:stop:3] == START_CODON)), stop + 3
                sound = start > first and 0.7 * shortest < end - start < MAX_EXON
                if sound and not (aligned and _evolves_otherwise(strand.pileup.different[start:end])):
                    exon = (start, end) if sign == "+" else (len(strand) - end, len(strand) - start)
                    yield Gene("", (Transcript("", sign, (exon,)),))


def usual_signals(fitted: Signals) -> Signals:
    tables = [np.zeros_like(table) for table in fitted.tables]
    for kind, shares in _CONSENSUS.items():
        for offset, own in shares.items():
            log_odds = np.log(np.maximum(own, 1) / (100 if offset == 1 else 25))
            tables[SIGNALS.index(kind)][offset - WINDOWS[kind][0], :NO_CODON] = np.tile(log_odds, NO_CODON // 4)
    return replace(fitted, tables=tuple(tables))


def usual_lengths() -> Lengths:
    random = np.random.default_rng(0)
    observed: dict[Segment, list[int]] = {segment: [] for segment in Segment}
    for segment, (median, spread, count) in _USUAL_LENGTHS.items():
        least = 40 if segment is Segment.INTRON else 3
        observed[segment] = (least + random.lognormal(np.log(median), spread, count)).astype(int).tolist()
    return Lengths.of(observed, 3_000_000, explicit=True)


def _evolves_otherwise(different: np.ndarray) -> bool:
    by_place = np.count_nonzero(different.reshape(-1, 3), axis=0)
    return bool(by_place.sum() >= _ENOUGH_DIFFERENCES and by_place[2] < _THIRD * by_place.sum())
