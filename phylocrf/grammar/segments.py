"""Segments, the stretches between sites, and the slots by which a lattice scores their lengths."""

from enum import IntEnum

import numpy as np

from phylocrf.genome.rules import MAX_EXON
from phylocrf.grammar.sites import SiteKind


class Segment(IntEnum):
    SINGLE = 0
    INITIAL = 1
    INTERNAL = 2
    TERMINAL = 3
    INTRON = 4
    CUT_EXON = 5
    """Of a partial gene. This and the following are not scored by their length."""
    OPEN_INTRON = 6
    """Of a partial gene, or longer than the horizon."""
    INTERGENIC = 7
    LINK = 8
    """No segment: an edge that only passes a sum along."""


EXONS = (Segment.SINGLE, Segment.INITIAL, Segment.INTERNAL, Segment.TERMINAL)
SEGMENT_BETWEEN = {
    (SiteKind.START, SiteKind.STOP): Segment.SINGLE,
    (SiteKind.START, SiteKind.DONOR): Segment.INITIAL,
    (SiteKind.ACCEPTOR, SiteKind.DONOR): Segment.INTERNAL,
    (SiteKind.ACCEPTOR, SiteKind.STOP): Segment.TERMINAL,
    (SiteKind.DONOR, SiteKind.ACCEPTOR): Segment.INTRON,
}

# Lengths are exact up to 64, then go in steps of 4%, which is finer than any length distribution that we can learn.
BIN_STARTS = np.append(np.arange(64), np.geomspace(64, MAX_EXON + 1, 158).round().astype(int))
BINS = len(BIN_STARTS) - 1
BIN_OF = np.repeat(np.arange(BINS, dtype=np.int32), np.diff(BIN_STARTS))
"""An edge's slot is `segment * BINS + BIN_OF[length]`, or `segment * BINS` if it is not scored by its length."""

SLOTS = len(Segment) * BINS
