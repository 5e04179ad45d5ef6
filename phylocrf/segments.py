"""Segments, the stretches between sites, and the slots by which a lattice scores their lengths."""

from enum import IntEnum

import numpy as np

from phylocrf.sites import Kind
from phylocrf.usable import MAX_EXON


class Segment(IntEnum):
    SINGLE = 0
    INITIAL = 1
    INTERNAL = 2
    TERMINAL = 3
    INTRON = 4
    TANDEM = 5
    """Between two genes on one strand."""
    DIVERGENT = 6
    CONVERGENT = 7
    CUT_EXON = 8
    """This and the following have no length of their own: they are cut short, or longer than the horizon."""
    OPEN_INTRON = 9
    OPEN_INTERGENIC = 10
    LINK = 11
    """No segment: an edge that only passes a sum along."""


SEGMENT_BETWEEN = {
    (Kind.START, Kind.STOP): Segment.SINGLE,
    (Kind.START, Kind.DONOR): Segment.INITIAL,
    (Kind.ACCEPTOR, Kind.DONOR): Segment.INTERNAL,
    (Kind.ACCEPTOR, Kind.STOP): Segment.TERMINAL,
    (Kind.DONOR, Kind.ACCEPTOR): Segment.INTRON,
    (Kind.STOP, Kind.START): Segment.TANDEM,
}
EXONS = (Segment.SINGLE, Segment.INITIAL, Segment.INTERNAL, Segment.TERMINAL)
BETWEEN_GENES = (Segment.TANDEM, Segment.DIVERGENT, Segment.CONVERGENT)

# Lengths are exact up to 64, then go in steps of 4%, which is finer than any length distribution that we can learn.
BIN_STARTS = np.unique(np.append(np.arange(64), np.geomspace(64, MAX_EXON + 1, 158).round().astype(int)))
BINS = len(BIN_STARTS) - 1
BIN_OF = np.repeat(np.arange(BINS, dtype=np.int32), np.diff(BIN_STARTS))
"""An edge's slot is `segment * BINS + BIN_OF[length]`, or `segment * BINS` if it has no length of its own."""

SLOTS = len(Segment) * BINS
