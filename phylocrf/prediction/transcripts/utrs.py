"""Untranslated regions: a walk outwards from each coding end, along the coverage and across junctions."""

import re
from dataclasses import dataclass, replace

import numpy as np

from phylocrf.genome.genes import Gene, Interval, Transcript
from phylocrf.genome.region import A, N, Region, T
from phylocrf.prediction.transcripts.expression import Expression

# These were chosen on the mouse's training half.
_LONGEST = {"5'": 1000, "3'": 8000}  # bases in the untranslated part of one exon
_FALL = 0.1  # a base is transcribed if it has this share of the gene's depth
_SOLID = 2.0  # at a lower depth, a transcript has gaps between its reads, and they count for less
_MINOR = {"5'": 0.03, "3'": 0.2}  # a junction needs this share of the gene's depth
_THROUGH = {"5'": 0.25, "3'": 1.0}  # and so many reads for each that runs on into its intron
_SLACK = 30  # a junction may begin so far beyond where coverage falls, and coverage is averaged over as many bases
_POLY_A = re.compile(bytes([A]) + b"[%b]" % bytes([A, T]) + bytes([T, A, A, A]))
_CLEAVAGE = 20  # bases from the end of a poly(A) signal to that of the transcript
_NEAR_SIGNAL, _FAR_SIGNAL = 100, 500  # from the last read to the signal, in a deep gene and in the shallowest


@dataclass(frozen=True)
class _View:
    """One strand of a region, mirrored if need be so that the walk is to the right."""

    bases: np.ndarray
    depth: np.ndarray
    taken: np.ndarray
    """Bases of other genes, and gaps in the assembly."""
    junctions: np.ndarray
    """(3, junctions): start, end and reads, in order of start."""


def with_utrs(genes: list[Gene], region: Region, expression: Expression) -> list[Gene]:
    """The most deeply covered genes choose first. UTRs overlap only on opposite strands, by stranded reads."""
    length = len(region)
    plus = region.bases == N
    _mark(plus, [exon for gene in genes for transcript in gene.transcripts for exon in transcript.exons], True)
    taken = {"+": plus, "-": plus.copy() if expression.stranded else plus}
    views = {}
    for strand, records in expression.junctions.items():
        starts, ends, reads = records["start"], records["end"], np.ceil(records["value"]).astype(int)
        for step, junctions in ((1, [starts, ends, reads]), (-1, [length - ends, length - starts, reads])):
            ordered = np.array(junctions)[:, np.argsort(junctions[0], kind="stable")]
            depth = expression.depth[strand]
            views[strand, step] = _View(region.bases[::step], depth[::step], taken[strand][::step], ordered)

    def extended(transcript: Transcript, level: float, has_long_reads: bool) -> Transcript:
        utrs = []
        for step, edge in ((-1, length - transcript.start), (1, transcript.end)):
            side = "3'" if (step == 1) == (transcript.strand == "+") else "5'"
            if transcript.has_stop if side == "3'" else transcript.has_start:
                view = views[transcript.strand, step]
                parts = _walk(view, edge, level, side)
                if side == "3'" and (level < _SOLID or parts[-1][0] < parts[-1][1]) and not has_long_reads:
                    parts[-1] = parts[-1][0], _cleavage(view, *parts[-1], level, step)
                utrs += [(a, b) if step == 1 else (length - b, length - a) for a, b in parts if a < b]
        return replace(transcript, utrs=tuple(sorted(utrs)))

    result, levels = list(genes), [expression.level(gene.transcripts[0]) for gene in genes]
    for index in sorted(range(len(genes)), key=lambda index: -levels[index]):
        gene, level = genes[index], levels[index]
        if level > 0:
            has_long_reads = bool(expression.chains_from(gene.start - _LONGEST["5'"], gene.end))
            exons = [exon for transcript in gene.transcripts for exon in transcript.exons]
            _mark(taken[gene.strand], exons, False)  # One isoform's coding bases may be another's UTR.
            transcripts = tuple(extended(transcript, level, has_long_reads) for transcript in gene.transcripts)
            _mark(taken[gene.strand], [*exons, *(part for one in transcripts for part in one.utrs)], True)
            result[index] = replace(gene, transcripts=transcripts)
    return result


def _mark(taken: np.ndarray, parts: list[Interval], value: bool) -> None:
    for start, end in parts:
        taken[start:end] = value


def _walk(view: _View, start: int, level: float, side: str) -> list[Interval]:
    """The untranslated parts from `start` on. The first is empty if an intron begins right there."""
    parts: list[Interval] = []
    while True:
        room = _room(view, start, _LONGEST[side])
        end = start + _fall(view.depth[start : start + room], level, room < _LONGEST[side])
        first, last = np.searchsorted(view.junctions[0], (start + bool(parts), min(end + _SLACK, start + room) + 1))
        ways = [
            (reads, -donor, acceptor)
            for donor, acceptor, reads in view.junctions[:, first:last].T.tolist()
            if reads >= max(_MINOR[side] * level, _THROUGH[side] * view.depth[donor : donor + _SLACK].mean())
            and _room(view, acceptor, _SLACK) == _SLACK
            and view.depth[acceptor] > 0
        ]
        if not ways:
            return [*parts, (start, max(end, start + bool(parts)))]
        reads, donor, acceptor = max(ways)
        parts.append((start, -donor))
        start, level = acceptor, min(level, reads)


def _room(view: _View, start: int, most: int) -> int:
    """How many free bases there are from `start` on."""
    return int(np.append(view.taken[start : start + most], True).argmax())


def _fall(depth: np.ndarray, level: float, has_neighbour: bool) -> int:
    """How many of the first bases are transcribed: the prefix in which the covered most outnumber the others.

    Coverage that runs on into a neighbour is cut where it is lowest.
    """
    end = int(np.append(0, np.cumsum(np.where(depth > _FALL * level, 1, -min(1, level / _SOLID)))).argmax())
    if has_neighbour and end and end > len(depth) - _SLACK:
        return int(depth[:end].argmin())
    return end


def _cleavage(view: _View, start: int, end: int, level: float, step: int) -> int:
    """The 3' end by the poly(A) signal nearest to where coverage falls, if there is one."""
    first = max(start, end - _NEAR_SIGNAL)
    last = end + _room(view, end, int(min(_FAR_SIGNAL, _NEAR_SIGNAL * (1 + _SOLID / level))) + _CLEAVAGE)
    bases = view.bases[first : max(first, last - _CLEAVAGE)]
    signals = _POLY_A.finditer((bases if step == 1 else T - bases).tobytes())
    return min((first + signal.end() + _CLEAVAGE for signal in signals), key=lambda at: abs(at - end), default=end)
