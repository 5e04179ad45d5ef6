"""Site classifiers: networks that tell true signals from the decoys that got through the screen."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.genome.genetic_code import NO_CODON, codons_at
from phylocrf.genome.region import ALIGNMENT, N
from phylocrf.genome.rules import START_CODON
from phylocrf.grammar.pileup import VOTES
from phylocrf.grammar.sites import SIGNALS, SiteKind, Sites
from phylocrf.grammar.strand import Strand
from phylocrf.sensors.sensor import Sensor
from phylocrf.sensors.sequence.classifier import Network
from phylocrf.sensors.terms import AtSites, Term

_WINDOWS = {SiteKind.START: (-24, 24), SiteKind.DONOR: (-12, 24), SiteKind.ACCEPTOR: (-45, 9), SiteKind.STOP: (-12, 18)}
_FLANK = 90
# The stretches over which the alignment is summarised: single bases at the site, and ever longer ones away from it.
_STRETCHES = np.array([-120, -80, -50, -30, -20, -12, *range(-7, 8), 12, 20, 30, 50, 80, 120])


@dataclass(frozen=True)
class SiteNetworks(Sensor):
    """They see the bases around the site, the triplets of its flanks, and the stops and ATGs in its frame."""

    family = "sites"
    tallied = False
    priors = {"*": (0.7, 0.2)}
    screens = False

    networks: tuple[Network, ...]
    """One for each signal."""

    def terms(self, strand: Strand) -> Iterator[Term]:
        for kind in SIGNALS:
            yield AtSites((kind.name.lower(),), kind, partial(self.logits, strand, kind))

    def logits(self, strand: Strand, kind: SiteKind, sites: Sites, rows: np.ndarray) -> np.ndarray:
        """They have never seen a minor site, and keep silent on it."""
        inputs = self.inputs(strand, kind, sites.positions[rows], sites.phases[rows])
        return np.where(sites.minor[rows], 0, self.networks[SIGNALS.index(kind)](inputs))

    @staticmethod
    def inputs(strand: Strand, kind: SiteKind, positions: np.ndarray, phases: np.ndarray) -> np.ndarray:
        """float32 (sites, inputs)"""
        first, last = _WINDOWS[kind]
        before, after = np.arange(-_FLANK, -2), np.arange(_FLANK)
        coding, other = (after, before) if kind in (SiteKind.START, SiteKind.ACCEPTOR) else (before, after)
        codon_starts = positions - phases
        parts = [
            _bag(strand.bases, N, positions, np.arange(first, last), np.arange(last - first), 1.0),
            _bag(strand.codons, NO_CODON, positions, other, np.abs(other) * 2 // (_FLANK + 1), 0.3),
            _bag(strand.codons, NO_CODON, codon_starts, coding[coding % 3 == 0], np.zeros(_FLANK // 3, int), 0.4),
            phases[:, None] == np.arange(3),
        ]
        if kind is SiteKind.START:
            parts.append(_upstream(strand, positions))
        return np.hstack(parts, dtype=np.float32)


@dataclass(frozen=True)
class AlignedSiteNetworks(SiteNetworks):
    """They see where the informants are aligned, differ and have gaps, at the site and either side of it."""

    family = "aligned_sites"
    reads = ALIGNMENT

    @staticmethod
    def inputs(strand: Strand, kind: SiteKind, positions: np.ndarray, phases: np.ndarray) -> np.ndarray:
        pile = strand.pileup
        aligned, different, deleted, shifting = (_sum_stretches(votes, positions, _STRETCHES) for votes in pile[:4])
        present = np.maximum(aligned, 1)
        widths = np.diff(_STRETCHES).astype(np.float32)
        periodic = _sum_codon_places(pile.different, positions - phases)
        parts = [
            (aligned / (widths * VOTES))[:, widths > 1],
            np.sqrt(different / present) * 2,
            np.sqrt(deleted / present),
            np.sqrt(shifting * widths / present),
            np.sqrt(periodic * (16 / present.sum(axis=1, keepdims=True))).clip(0, 1) * 2,
        ]
        return np.hstack(parts, dtype=np.float32)


def _upstream(strand: Strand, positions: np.ndarray) -> np.ndarray:
    """How near the last in-frame stop is, and the last ATG of the open frame and of any other."""
    distances = np.arange(1, 121)
    at = positions[:, None] - distances
    codons = codons_at(strand.codons, at)
    in_frame = distances % 3 == 0
    closed = np.logical_or.accumulate(strand.code.is_stop[codons] & in_frame, axis=1)
    atg = codons == START_CODON
    events = (closed, atg & in_frame & ~closed, atg & ~in_frame)
    return np.hstack([np.logical_or.accumulate(event, axis=1)[:, [8, 20, 44, 80, 119]] for event in events])


def _bag(
    symbols: np.ndarray, unknown: int, positions: np.ndarray, offsets: np.ndarray, groups: np.ndarray, unit: float
) -> np.ndarray:
    """(sites, groups * unknown): how often each known symbol stands at the offsets of each group, times `unit`."""
    counts = np.zeros((len(positions), groups.max() + 1, unknown), np.float32)
    _count_symbols(symbols, positions.astype(np.int64), offsets, groups, unit, counts)
    return counts.reshape(len(positions), -1 if len(positions) else counts.shape[1] * unknown)


@kernel
def _count_symbols(
    symbols: np.ndarray, positions: np.ndarray, offsets: np.ndarray, groups: np.ndarray, unit: float, counts: np.ndarray
) -> None:
    for site in range(len(positions)):
        for j in range(len(offsets)):
            at = np.uint64(positions[site] + offsets[j])
            if at < len(symbols) and symbols[at] < counts.shape[2]:
                counts[site, np.uint64(groups[j]), symbols[at]] += unit


@kernel
def _sum_stretches(votes: np.ndarray, positions: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """float32 (sites, stretches): the votes between each two neighbouring bounds, which are relative to the site."""
    sums = np.empty((len(positions), len(bounds) - 1), np.float32)
    for site in range(len(positions)):
        for stretch in range(len(bounds) - 1):
            total = 0
            for at in range(
                max(positions[site] + bounds[stretch], 0), min(positions[site] + bounds[stretch + 1], len(votes))
            ):
                total += votes[np.uint64(at)]
            sums[site, stretch] = total
    return sums


@kernel
def _sum_codon_places(votes: np.ndarray, codon_starts: np.ndarray) -> np.ndarray:
    """(sites, 12): the votes at each place in a codon, in either half of either flank."""
    sums = np.empty((len(codon_starts), 12), np.float32)
    for site in range(len(codon_starts)):
        for half in range(4):
            for place in range(3):
                total = 0
                for codon in range(_FLANK // 6):
                    at = np.uint64(codon_starts[site] + (half - 2) * (_FLANK // 2) + 3 * codon + place)
                    total += votes[at] if at < len(votes) else 0
                sums[site, 3 * half + place] = total
    return sums
