"""Candidate sites: the places on one strand where a gene's label may change."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Literal

import numpy as np


class SiteKind(IntEnum):
    """What happens at a site, read from 5' to 3'. Sites at one position follow this order."""

    STOP = 0
    DONOR = 1
    LEAVE_EXON = 2
    """A partial gene ends inside an exon, at the end of a sequence or at an assembly gap."""
    LEAVE_INTRON = 3
    WALL = 4
    """A sequence begins or ends. No gene crosses it."""
    ENTER_INTRON = 5
    ENTER_EXON = 6
    ACCEPTOR = 7
    START = 8


Place = SiteKind | Literal["sites", "junctions"]

SIGNALS = (SiteKind.START, SiteKind.DONOR, SiteKind.ACCEPTOR, SiteKind.STOP)
CUTS = (SiteKind.ENTER_EXON, SiteKind.LEAVE_EXON, SiteKind.ENTER_INTRON, SiteKind.LEAVE_INTRON)

INTERGENIC, EXON, INTRON = range(3)
BEFORE = np.array([EXON, EXON, EXON, INTRON, INTERGENIC, INTERGENIC, INTERGENIC, INTRON, INTERGENIC], np.uint8)
"""The state that ends at each kind of site."""
AFTER = BEFORE[::-1].copy()
"""The state that begins there."""

EXON_ENDS, INTRON_ENDS = (np.equal(BEFORE, state) * 1.0 - np.equal(AFTER, state) for state in (EXON, INTRON))
"""For each kind: 1 if the state ends there, -1 if it begins. Times a running sum, a path adds up to its total."""


@dataclass(frozen=True)
class Sites:
    """Sites in order of position, one for each reading frame, and the introns that evidence supports.

    Features score the sites and then the junctions, so that `len(sites)` counts both.
    """

    positions: np.ndarray
    """int32: the first base after the change. A stop codon lies before its site, a start codon after."""
    kinds: np.ndarray
    """uint8"""
    phases: np.ndarray
    """uint8: how many bases of the current codon lie before the site."""
    frames: np.ndarray
    """int32: numbers the open reading frames. Two sites can bound an exon only if they share one."""
    stops: np.ndarray
    """uint8: a bit for each stop codon that this site's part of a split codon would fit."""
    minor: np.ndarray
    """bool: an AT donor or AC acceptor, which serves only its own junctions."""
    junctions: np.ndarray
    """int64 (junctions, 2): distinct introns, sorted."""

    def __len__(self) -> int:
        return len(self.positions) + len(self.junctions)

    @cached_property
    def rows(self) -> dict[Place, np.ndarray]:
        """Where the sites of each kind are, where they all are, and where the junctions are."""
        order = np.argsort(self.kinds, kind="stable")
        by_kind = np.split(order, np.searchsorted(self.kinds[order], np.arange(1, len(SiteKind), dtype=np.uint8)))
        sites, junctions = np.split(np.arange(len(self)), [len(order)])
        return dict(zip((*SiteKind, "sites", "junctions"), (*by_kind, sites, junctions), strict=True))

    def select(self, keep: np.ndarray) -> "Sites":
        """The sites that `keep` marks, and all walls and junctions."""
        rows = np.flatnonzero(keep[: len(self.kinds)] | (self.kinds == SiteKind.WALL.value))
        names = ("positions", "kinds", "phases", "frames", "stops", "minor")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})


_NONE = np.empty(0, int)
NO_SITES = Sites(_NONE, _NONE, _NONE, _NONE, _NONE, _NONE, _NONE.reshape(0, 2))
