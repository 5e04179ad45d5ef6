"""Spell out the candidate sites of a strand: one for each reading frame in which it could serve."""

from collections.abc import Mapping

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.homologs import HOMOLOGY
from phylocrf.genome.region import SHORTEST_GAP, A, C, Hint, N
from phylocrf.genome.rules import SPLICE_MOTIFS
from phylocrf.grammar.sites import AFTER, BEFORE, EXON, SIGNALS, SiteKind, Sites
from phylocrf.grammar.strand import Strand

_LEAVE = 1 << SiteKind.LEAVE_EXON | 1 << SiteKind.LEAVE_INTRON
_ENTER = 1 << SiteKind.ENTER_EXON | 1 << SiteKind.ENTER_INTRON
_KINDS = len(SiteKind)
_START, _DONOR, _ACCEPTOR, _STOP = (kind.value for kind in SIGNALS)
_WALL = SiteKind.WALL.value


def find_sites(
    strand: Strand,
    signals: Mapping[SiteKind, np.ndarray],
    junctions: np.ndarray,
    cuts: np.ndarray,
    kept: np.ndarray | None = None,
) -> Sites:
    """`signals` holds the positions of each kind, every stop among them. `cuts` are treated as ends of sequences.

    Each run of `kept` bases has a wall at either end and no site between, so that no gene holds or crosses it.
    """
    marks = np.zeros(len(strand) + 1, np.uint16)
    for kind, positions in (*signals.items(), (SiteKind.DONOR, junctions[:, 0]), (SiteKind.ACCEPTOR, junctions[:, 1])):
        marks[positions] |= 1 << kind.value
    marks[-1] &= 1 << _STOP  # nothing may begin beyond the last wall
    marks[np.append(strand.pieces, cuts)] |= 1 << _WALL
    marks[cuts] |= _LEAVE | _ENTER
    if kept is not None:
        marks[np.flatnonzero(np.diff(kept, prepend=False, append=False))] |= 1 << _WALL
    islands = _islands(strand)
    marks[islands[:, 0]] |= _ENTER
    marks[islands[:, 1]] |= _LEAVE

    marked = np.flatnonzero(marks > 0)
    room = 3 * int(np.bitwise_count(marks[marked]).sum())
    positions, frames = np.empty((2, room), np.int32)
    kinds, phases, stops = np.empty((3, room), np.uint8)
    minor = np.empty(room, bool)
    padded = np.pad(strand.bases, 3, constant_values=N)
    fits = _stop_fits(strand.code)
    count = _spell_out(marks, marked, padded, fits, positions, kinds, phases, frames, stops, minor)
    sites = Sites(
        positions[:count], kinds[:count], phases[:count], frames[:count], stops[:count], minor[:count], junctions
    )
    if kept is None:
        return sites
    # The base on a site's genic side decides, and the kinds before the wall have that on their left.
    return sites.select(~np.append(kept, False)[sites.positions - (sites.kinds < _WALL)])


def supported_introns(strand: Strand, tracks: list[str]) -> np.ndarray:
    """The distinct GT-AG, GC-AG and AT-AC introns that the tracks hold, sorted."""
    if not tracks:
        return np.empty((0, 2), np.int64)
    records = [strand.records(track, Hint.INTRON) for track in tracks]
    introns = np.concatenate([np.column_stack([some["start"], some["end"]]) for some in records])
    introns = np.unique(introns[introns[:, 1] - introns[:, 0] >= 4], axis=0)
    ends = strand.bases[np.column_stack([introns[:, :1] + (0, 1), introns[:, 1:] - (2, 1)])]
    return introns[(ends[:, None] == SPLICE_MOTIFS).all(axis=2).any(axis=1)]


def proposed_signals(strand: Strand, tracks: list[str]) -> dict[SiteKind, np.ndarray]:
    """The positions of the signals that homologs have. They are candidates however weak, and pass the screen."""
    homologs, proposed = [track for track in tracks if strand.evidence[track].kind in HOMOLOGY], {}
    for kind in SIGNALS if homologs else ():
        found = np.concatenate([strand.signals(track, kind)[1] for track in homologs])
        found = found[(found > 0) & (found < len(strand))]
        proposed[kind] = found[(strand.bases[found - 1] != N) & (strand.bases[found] != N)]  # Satellites are blanked.
    return proposed


def gaps(bases: np.ndarray) -> np.ndarray:
    """(gaps, 2): the assembly gaps, and the spacers between sequences."""
    unknown = np.concatenate([[False], bases == N, [False]])
    runs = np.flatnonzero(unknown[1:] != unknown[:-1]).reshape(-1, 2)
    return runs[runs[:, 1] - runs[:, 0] >= SHORTEST_GAP]


def _islands(strand: Strand) -> np.ndarray:
    """(islands, 2): the stretches between assembly gaps and ends of sequences."""
    islands = np.concatenate([[0], gaps(strand.bases).ravel(), [len(strand)]]).reshape(-1, 2)
    return islands[islands[:, 1] > islands[:, 0]]


def _stop_fits(code: GeneticCode) -> np.ndarray:
    """uint8 (3, 5): for each place in a codon and each base, a bit for every stop codon that has that base there."""
    fits = np.zeros((3, N + 1), np.uint8)
    for bit, stop in enumerate(np.flatnonzero(code.is_stop)):
        fits[(0, 1, 2), (stop >> 4, stop >> 2 & 3, stop & 3)] |= 1 << bit
    return fits


@kernel
def _spell_out(
    marks: np.ndarray,
    marked: np.ndarray,
    padded: np.ndarray,
    fits: np.ndarray,
    positions: np.ndarray,
    kinds: np.ndarray,
    phases: np.ndarray,
    frames: np.ndarray,
    stops: np.ndarray,
    minor: np.ndarray,
) -> int:
    """Fill the last six arrays, which are those of Sites, and return how many sites there are.

    `marks[p]` has a bit for each kind at position p, and `padded` is the bases with three unknown ones either side.
    Each of the three lanes (p - phase) % 3 is in one open reading frame at a time, until a stop or a gap ends it.
    """
    frame = np.arange(3)
    opened = np.zeros(3, np.int64) - 1  # the last frame of each lane in which an exon could begin
    count = 0
    for position in marked:
        at = position + 3
        if marks[position] & _ENTER and padded[at - 1] == N:
            for lane in range(3):
                frame[lane] += 6
        for kind in range(_KINDS):
            if not marks[position] >> kind & 1:
                continue
            for phase in range(1 if kind in (_STOP, _START, _WALL) else 3):
                lane = (at - phase) % 3
                head = tail = 255 if phase else 0
                for place in range(3):
                    if place < phase:
                        head &= fits[place, padded[at - phase + place]]
                    else:
                        tail &= fits[place, padded[at - phase + place]]
                here = frame[lane]
                if kind == _STOP:
                    frame[lane] += 3
                if AFTER[kind] == EXON:
                    if kind == _ACCEPTOR and head & tail:
                        here += 3  # the stop that straddles the acceptor is not in the exon
                    opened[lane] = here
                elif BEFORE[kind] == EXON and opened[lane] < here:
                    continue
                positions[count], kinds[count], phases[count], frames[count] = position, kind, phase, here
                stops[count] = head if kind == _DONOR else tail if kind == _ACCEPTOR else 0
                minor[count] = (kind == _DONOR and padded[at] == A) or (kind == _ACCEPTOR and padded[at - 1] == C)
                count += 1
    return count
