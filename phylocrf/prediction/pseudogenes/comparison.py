"""What an alignment of a copy's DNA to its parent's coding sequence shows: lost introns, a broken frame, selection."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from phylocrf.genome.genes import Interval
from phylocrf.genome.genetic_code import NO_CODON, GeneticCode, read_codons
from phylocrf.prediction.pseudogenes.parents import Match
from phylocrf.prediction.window_calls import coded, spelled

LONGEST = 2000
"""Bases of a parent that are aligned, around the match. Time goes with its square."""

_SCORES = {"match_score": 2, "mismatch_score": -3, "open_gap_score": -7, "extend_gap_score": -2}  # BLASTN's
_INSERTED = 30  # bases that a copy may have gained on either side of the match
_SIDE, _ALIKE = 15, 0.7  # an intron is lost if so many bases on either side of its place are this alike
_INTRON = 20  # more bases than this that only the copy has may be an intron
_EDGE = 10  # codons at either end of an alignment, which may be aligned by chance or follow a slightly early stop


class Comparison(NamedTuple):
    aligned: Interval
    """In the copy."""
    identity: float
    lost_introns: int
    kept_introns: int
    stops: int
    """In the copy, read through in the parent's frame. Nearly every frameshift leads to one."""
    changed_codons: int
    changed_amino_acids: int


def compare(match: Match, copy: np.ndarray, code: GeneticCode) -> Comparison:
    """By the best local alignment around the match."""
    transcript, parent = match.parent.transcript, coded(match.parent.coding)
    partners = _partners(match, copy)
    is_same = (partners >= 0) & (copy[partners] == parent)
    start, end = int(partners[partners >= 0][0]), int(partners.max()) + 1
    firsts = np.arange(transcript.phase, len(parent) - 2, 3)
    firsts = firsts[(partners[firsts] >= 0) & (partners[firsts + 2] == partners[firsts] + 2)]
    codons = read_codons(copy)
    return Comparison(
        (start, end),
        is_same.sum() / (end - start),
        *_introns(np.cumsum(transcript.exon_lengths)[:-1], partners, is_same),
        _stops(code.is_stop[codons], partners[firsts]),
        *_changes(np.array([read_codons(parent)[firsts], codons[partners[firsts]]]), code),
    )


def _introns(junctions: np.ndarray, partners: np.ndarray, is_same: np.ndarray) -> tuple[int, int]:
    """At how many of the parent's junctions the copy goes straight on, and at how many it has an intron."""
    lost = kept = 0
    for junction in junctions:
        around = slice(max(junction - _SIDE, 0), junction + _SIDE)
        if (np.diff(partners[around][partners[around] >= 0]) > _INTRON).any():
            kept += 1
        elif is_same[around].sum() >= _ALIKE * 2 * _SIDE:
            lost += 1
    return lost, kept


def _stops(is_stop: np.ndarray, codons: np.ndarray) -> int:
    """Among the copy's aligned `codons`. The frame is taken from the middle, for a parent's ends may be wrong."""
    inner, count = codons[_EDGE:-_EDGE], 0
    for exon in filter(len, np.split(inner, 1 + np.flatnonzero(np.diff(inner) > _INTRON))):
        count += is_stop[exon[0] + (exon[len(exon) // 2] - exon[0]) % 3 : exon[-1] + 1 : 3].sum()
    return int(count)


def _changes(pairs: np.ndarray, code: GeneticCode) -> tuple[int, int]:
    """Of (2, pairs) codons: how many differ, and how many in their amino acid."""
    old, new = code.letters[pairs[:, (pairs[0] != pairs[1]) & (pairs != NO_CODON).all(axis=0)]]
    return len(old), int(np.sum(old != new))


def _partners(match: Match, copy: np.ndarray) -> np.ndarray:
    """For each base of the parent, the position of the copy's that is aligned to it, or -1."""
    coding, shift = match.parent.coding, match.in_copy - match.in_parent
    start = max(min(match.in_parent - LONGEST // 2, len(coding) - LONGEST), 0)
    end, offset = min(start + LONGEST, len(coding)), max(start + shift - _INSERTED, 0)
    partners = np.full(len(coding), -1)
    old, new = _aligner().align(coding[start:end], spelled(copy[offset : end + shift + _INSERTED]))[0].aligned
    for theirs, ours in zip(old + start, new + offset, strict=True):
        partners[slice(*theirs)] = np.arange(*ours)
    return partners


@cache
def _aligner() -> Any:
    from Bio.Align import PairwiseAligner  # Many runs never need it, and it is slow to import.

    return PairwiseAligner(mode="local", **_SCORES)
