"""Carrying an informant's genes to the target, through the alignment."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from phylocrf.dataset.genome import Genome
from phylocrf.dataset.homology.runs import Runs
from phylocrf.dataset.store import ROW_LENGTH
from phylocrf.genome.genes import Gene, Transcript, phases
from phylocrf.genome.homologs import Homolog, Origin, Part
from phylocrf.genome.region import Hint

_OVERHANG = 9  # an exon's end is carried over so many bases that are not aligned
_LONGEST_INSERTION = 90  # more bases within an exon may be a new intron
_STRETCH, _SPREAD = 5, 20_000  # within a locus, a distance grows by at most this factor and this many bases


class _Run(NamedTuple):
    """Aligned bases without a gap. Both places count from 5' to 3', and so are negative on a minus strand."""

    locus: tuple[int, int]
    """The target's sequence, by number, and its strand."""
    target: int
    source: int
    length: int
    matches: int
    exon: int


def project(species: str, genes: Sequence[Gene], batches: Iterable[Runs], genome: Genome) -> list[Homolog]:
    """The homologs of one informant's genes. Its sequences have addresses ROW_LENGTH apart."""
    if not genes:
        return []
    sequences = dict.fromkeys(gene.sequence for gene in genes)
    offsets = {name: number * ROW_LENGTH for number, name in enumerate(sequences)}
    # An annotation may name its sequences as the MAF does, with the species first.
    aliases = {name.removeprefix(f"{species}."): offset for name, offset in offsets.items()} | offsets
    isoforms = (isoform for gene in genes for isoform in gene.transcripts)
    ends = [offsets[one.sequence] + end for one in isoforms for exon in one.exons for end in exon]
    bounds, places = np.unique(ends, return_inverse=True)
    coding = np.cumsum(np.bincount(places, np.tile([1, -1], len(ends) // 2))) > 0
    pieces = (batch.cut([aliases.get(name, -ROW_LENGTH) for name in batch.names], bounds, coding) for batch in batches)
    runs = np.concatenate([np.empty((0, 5), np.int64), *pieces])
    runs = runs[np.argsort(runs[:, 0], kind="stable")]
    names, addresses = list(genome.offsets), np.array(list(genome.offsets.values()))
    numbers = np.searchsorted(addresses, runs[:, 1], "right") - 1
    runs[:, 1] -= addresses[numbers]
    starts, table = runs[:, 0].tolist(), np.column_stack([runs, numbers])
    homologs: list[Homolog] = []
    for gene in genes:
        offset = offsets[gene.sequence]
        first, last = (bisect_right(starts, offset + end - 1) for end in (gene.start, gene.end))
        if first < last:
            origin, rows = Origin(species, gene.name, gene.symbol, gene.product), table[first:last].tolist()
            for isoform in gene.transcripts:
                homologs += _carried(origin, isoform, list(_runs_of(isoform, offset, rows)), names)
    return homologs


def _runs_of(transcript: Transcript, offset: int, rows: list[list[int]]) -> Iterator[_Run]:
    starts, sign = [start for start, _ in transcript.exons], 1 if transcript.strand == "+" else -1
    for address, target, length, direction, matches, sequence in rows:
        source = address - offset
        exon = bisect_right(starts, source) - 1
        if exon >= 0 and source < transcript.exons[exon][1]:
            target = target if direction == sign else -target - length
            source = source if sign > 0 else -source - length
            yield _Run((sequence, direction * sign), target, source, length, matches, exon)


def within_locus(in_informant: int, in_target: int) -> bool:
    """Whether two places that are so far apart in each genome are still in one locus."""
    return in_target < _STRETCH * in_informant + _SPREAD


def _loci(runs: list[_Run]) -> list[list[_Run]]:
    """Along each strand of the target, a locus lasts for as long as the runs go on through the transcript."""
    loci: list[list[_Run]] = []
    for run in sorted(runs):
        last = loci[-1][-1] if loci else None
        if last and last.locus == run.locus and run.target < last.target + last.length:
            continue  # a second alignment of the same bases of the target
        step = run.source - last.source if last else 0
        if last and last.locus == run.locus and step > 0 and within_locus(step, run.target - last.target):
            loci[-1].append(run)
        else:
            loci.append([run])
    return loci


def _carried(origin: Origin, transcript: Transcript, runs: list[_Run], names: Sequence[str]) -> Iterator[Homolog]:
    loci, all_phases = _loci(runs), phases(transcript)
    total = sum(run.length for locus in loci for run in locus)
    for locus in loci:
        parts, shifted = [], False
        for exon, group in groupby(locus, lambda run: run.exon):
            stretches = _in_frame(list(group))
            shifted |= any(_shift(left[-1], right[0]) % 3 for left, right in pairwise(stretches))
            parts += [_part(transcript, exon, all_phases[exon], stretch) for stretch in stretches]
        sequence, strand = locus[0].locus
        share = sum(run.length for run in locus) / total
        score = sum(run.matches for run in locus)
        yield Homolog(origin, names[sequence], "+" if strand > 0 else "-", tuple(parts), score, shifted, share)


def _shift(left: _Run, right: _Run) -> int:
    """The bases that the target gains between the two."""
    return right.target - left.target - (right.source - left.source)


def _in_frame(runs: list[_Run]) -> list[list[_Run]]:
    """An exon's runs, cut at long insertions and at frameshifts that do not cancel."""
    cancel = _shift(runs[0], runs[-1]) % 3 == 0
    stretches = [runs[:1]]
    for left, right in pairwise(runs):
        if (shift := _shift(left, right)) > _LONGEST_INSERTION or (shift % 3 and not cancel):
            stretches.append([])
        stretches[-1].append(right)
    return stretches


def _part(transcript: Transcript, exon: int, phase: int, runs: list[_Run]) -> Part:
    left, right = transcript.exons[exon]
    first, last = runs[0], runs[-1]
    if transcript.strand == "-":
        left, right, exon = -right, -left, len(transcript.exons) - 1 - exon
    opens = Hint.ACCEPTOR if exon else Hint.START if transcript.has_start else None
    closes = Hint.DONOR if exon < len(transcript.exons) - 1 else Hint.STOP if transcript.has_stop else None
    before, after = first.source - left, right - last.source - last.length
    start, end = first.target, last.target + last.length
    if before <= _OVERHANG:
        start -= before
    else:
        phase, opens = (phase - before) % 3, None
    if after <= _OVERHANG:
        end += after
    else:
        closes = None
    if first.locus[1] < 0:
        start, end = -end, -start
    identity = sum(run.matches for run in runs) / sum(run.length for run in runs)
    return Part(start, end, phase, identity, opens, closes)
