"""Where a transcript's CDS and mRNA lie by the archives' rules, which ends are partial, and what the CDS encodes."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from phylocrf.genome.genes import Interval, Transcript
from phylocrf.genome.intervals import merged
from phylocrf.genome.region import SHORTEST_GAP, Span

GAP = "N" * SHORTEST_GAP
"""The shortest run that the archives take for an assembly gap."""

_SPLICE_SITES = {"+": (("AG",), ("GT", "GC")), "-": (("AC", "GC"), ("CT",))}
"""On the plus strand, the bases just left of an exon and just right of it."""


@dataclass(frozen=True)
class Location:
    strand: str
    spans: tuple[Interval, ...]
    """Left to right on either strand."""
    open_left: bool = False
    open_right: bool = False

    @property
    def start(self) -> int:
        return self.spans[0][0]

    @property
    def end(self) -> int:
        return self.spans[-1][1]


@dataclass(frozen=True)
class Coding:
    cds: Location
    mrna: Location
    phase: int
    protein: str
    selenocysteines: tuple[Interval, ...]


def locate(transcript: Transcript, letters: str, genetic_code: int, changes: Counter[str]) -> Coding | None:
    """None if the archives would refuse it as a CDS. `letters` are its sequence's, and `changes` counts by reason."""
    from Bio.Data.CodonTable import unambiguous_dna_by_id
    from Bio.Seq import reverse_complement, translate

    step = 1 if transcript.strand == "+" else -1
    bases = "".join(letters[start:end] for start, end in transcript.exons)
    bases = (bases if step > 0 else reverse_complement(bases))[transcript.phase :]
    spare = len(bases) % 3
    residues = translate(bases[: len(bases) - spare], genetic_code)
    starts = unambiguous_dna_by_id[genetic_code].start_codons
    has_start = transcript.has_start and not transcript.phase and bases[:3] in starts
    has_stop = residues.endswith("*") and not spare
    protein = residues[: len(residues) - has_stop]
    recoded = _selenocysteines(transcript, bases, protein)
    protein = protein.replace("*", "U") if recoded else protein
    protein = "M" + protein[1:] if has_start else protein
    if "*" in protein or 2 * protein.count("X") >= len(protein) or _ends_in_gap(transcript, letters):
        changes["transcripts left out that have an inner stop, are mostly unknown or reach into a gap"] += 1
        return None
    if (has_start, has_stop) != (transcript.has_start, transcript.has_stop):
        changes["transcripts whose partial ends were set by their first and last codons"] += 1
    cds = Location(transcript.strand, transcript.exons, *(not has_start, not has_stop)[::step])
    left, right = _reach(cds, letters, *(2 - transcript.phase, 2 - spare)[::step])
    if left or right:
        changes["partial transcripts extended to a gap or a sequence's end"] += 1
        cds = replace(cds, spans=_joined([(cds.start - left, cds.start), *cds.spans, (cds.end, cds.end + right)]))
    mrna = _mrna(cds, transcript.utrs, letters, changes)
    return Coding(cds, mrna, transcript.phase + (left, right)[::step][0], protein, recoded)


def covering(locations: list[Location]) -> Location:
    """One span over them all. An end is partial if that of an outermost location is."""
    start, end = min(one.start for one in locations), max(one.end for one in locations)
    open_left = any(one.open_left for one in locations if one.start == start)
    open_right = any(one.open_right for one in locations if one.end == end)
    return Location(locations[0].strand, ((start, end),), open_left, open_right)


def gaps(letters: str) -> list[Interval]:
    return [run.span() for run in re.finditer(f"{GAP}+", letters)]


def _in_gap(letters: str, position: int) -> bool:
    return GAP in letters[max(position + 1 - len(GAP), 0) : position + len(GAP)]


def _ends_in_gap(transcript: Transcript, letters: str) -> bool:
    return any(_in_gap(letters, start) or _in_gap(letters, end - 1) for start, end in transcript.exons)


def _selenocysteines(transcript: Transcript, bases: str, protein: str) -> tuple[Interval, ...]:
    """The inner stops of a selenoprotein, if each is a TGA within one exon."""
    if transcript.oddity != "selenoprotein":
        return ()
    places = [place for exon in transcript.exons for place in range(*exon)]
    places = places[:: 1 if transcript.strand == "+" else -1][transcript.phase :]
    stops = [3 * index for index, residue in enumerate(protein) if residue == "*"]
    spans = tuple((min(places[at : at + 3]), max(places[at : at + 3]) + 1) for at in stops)
    regular = all(bases[at : at + 3] == "TGA" for at in stops) and all(end - start == 3 for start, end in spans)
    return spans if regular else ()


def _reach(cds: Location, letters: str, most_left: int, most_right: int) -> tuple[int, int]:
    """The bases that part each partial end from a gap or the sequence's end, if they add no codon; or else 0."""

    def distance(outward: range) -> int:
        ends = (far for far, at in enumerate(outward) if not 0 <= at < len(letters) or _in_gap(letters, at))
        return next(ends, 0)

    before, after = _SPLICE_SITES[cds.strand]
    loose_left = cds.open_left and not letters.endswith(before, 0, cds.start)
    loose_right = cds.open_right and not letters.startswith(after, cds.end)
    left = distance(range(cds.start - 1, cds.start - 2 - most_left, -1)) if loose_left else 0
    return left, distance(range(cds.end, cds.end + most_right + 1)) if loose_right else 0


def _mrna(cds: Location, utrs: tuple[Interval, ...], letters: str, changes: Counter[str]) -> Location:
    """An end is complete only if it has a whole UTR. A UTR stops at a gap, and none lies beyond a partial end."""
    low, high = cds.start if cds.open_left else 0, cds.end if cds.open_right else len(letters)
    for start, end in utrs:
        margin = len(GAP) - 1
        around = max(start - margin, 0), end + margin
        if end <= cds.start and (at := letters.rfind(GAP, *around)) >= 0:
            low = max(low, at + len(GAP))
        if start >= cds.end and (at := letters.find(GAP, *around)) >= 0:
            high = min(high, at)
    low, high = min(low, cds.start), max(high, cds.end)
    spans = _joined([*cds.spans, *((max(start, low), min(end, high)) for start, end in utrs)])
    cut_left, cut_right = any(start < low for start, _ in utrs), any(end > high for _, end in utrs)
    if cut_left or cut_right:
        changes["transcripts with a UTR cut at a gap, a sequence's end or a partial end"] += 1
    return Location(cds.strand, spans, cut_left or spans[0][0] == cds.start, cut_right or spans[-1][1] == cds.end)


def _joined(spans: Iterable[Interval]) -> tuple[Interval, ...]:
    return tuple(span[1:] for span in merged(Span("", start, end) for start, end in sorted(spans) if start < end))
