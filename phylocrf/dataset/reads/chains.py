"""The chains of introns that long reads and assembled transcripts show."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from phylocrf.dataset.genome import Genome
from phylocrf.dataset.reads.strandedness import motif_strands
from phylocrf.formats.evidence.records import RecordBatch
from phylocrf.genome.genes import Interval, between
from phylocrf.genome.region import Chain, Hint
from phylocrf.genome.rules import MIN_INTRON

log = logging.getLogger(__name__)

MAX_DELETION = 30
"""A gap in an alignment that is shorter than this and has no splice motif is a deletion."""
ENOUGH_READS = 3
"""Errors of alignment seldom repeat so often. An assembled transcript counts as so many."""
_NOISE = 15  # bases by which errors in a read move a splice site
_MOST_INTRONS = 1000  # titin has 362


class ChainPool:
    """Gathers chains at the genome's addresses. It grows with the distinct chains, and not with the reads."""

    def __init__(self, genome: Genome | None = None) -> None:
        self._genome = genome
        self._sums: dict[tuple[tuple[Interval, ...], int], list[int]] = defaultdict(lambda: [0, 0, 0])
        self._earlier = np.empty((0, 2), np.int64)
        """The last introns of earlier batches, since a batch may end within a read."""

    def add(self, chain: Chain) -> None:
        sums = self._sums[chain.introns, chain.strand]
        sums[:] = sums[0] + chain.start * chain.reads, sums[1] + chain.end * chain.reads, sums[2] + chain.reads

    def take(self, batch: RecordBatch) -> RecordBatch:
        """Add the batch's chains, and return it without their records."""
        assert self._genome
        records, hints = batch.records, batch.records["hint"].copy()
        rows, marks = np.flatnonzero(hints == Hint.INTRON.value), np.flatnonzero(hints == Hint.CHAIN.value)
        introns = np.vstack([self._earlier, np.column_stack([records["start"][rows], records["end"][rows]])])
        lasts = np.searchsorted(rows, marks) + len(self._earlier)
        self._earlier = introns[-_MOST_INTRONS:]
        reads = ENOUGH_READS if batch.assembled else 1
        for last, sequence, (start, end, _, _, count) in zip(
            lasts.tolist(), batch.sequences[marks].tolist(), records[marks].tolist(), strict=True
        ):
            name = batch.names[sequence]
            if start >= 0 and end <= self._genome.lengths.get(name, 0) and count <= _MOST_INTRONS:
                gaps = tuple((a, b) for a, b in introns[last - int(count) : last].tolist() if b - a >= MIN_INTRON)
                self.add(Chain(start, end, gaps, 0, reads).moved(self._genome.offsets[name]))
        if not len(marks):
            return batch
        return replace(batch, sequences=np.delete(batch.sequences, marks), records=np.delete(records, marks))

    def __iter__(self) -> Iterator[Chain]:
        for (introns, strand), (starts, ends, reads) in self._sums.items():
            yield Chain(starts // reads, ends // reads, introns, strand, reads)


def corrected(chains: Iterable[Chain], records: np.ndarray, genome: Genome, track: str) -> list[Chain]:
    """In order, each on the strand of its motifs, and with its doubtful introns moved to better junctions nearby."""
    if not (chains := list(chains)):
        return []
    junctions = records[records["hint"] == Hint.INTRON]
    junctions = junctions[motif_strands(junctions, genome) != 0]
    starts = junctions["start"].copy()
    meant: dict[Interval, tuple[int, int, int]] = {}
    for intron in {intron for chain in chains for intron in chain.introns}:
        near = junctions[slice(*np.searchsorted(starts, (intron[0] - _NOISE, intron[0] + _NOISE + 1)))].tolist()
        ranked = [
            ((start, end) == intron and reads >= ENOUGH_READS, reads, (start, end) == intron, (start, end, strand))
            for start, end, _, strand, reads in near
            if abs(end - intron[1]) <= _NOISE
        ]
        if ranked:
            meant[intron] = max(ranked)[-1]
    pool, unused = ChainPool(), 0
    for chain in chains:
        gaps = [meant.get(gap, (*gap, 0)) for gap in chain.introns if gap in meant or gap[1] - gap[0] >= MAX_DELETION]
        introns, strands = tuple(gap[:2] for gap in gaps), {gap[2] for gap in gaps} - {0}
        exons = between([(chain.start, chain.start), *introns, (chain.end, chain.end)])
        if len(strands) == 1 and all(gap[2] for gap in gaps) and all(start < end for start, end in exons):
            pool.add(chain._replace(introns=introns, strand=strands.pop()))
        elif gaps:
            unused += chain.reads
    if unused:
        log.info("track %s: %d long reads give no chain, for lack of splice motifs on one strand", track, unused)
    return sorted(pool)
