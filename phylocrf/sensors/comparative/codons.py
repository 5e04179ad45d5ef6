"""Codon evolution: which changes the informants make to each triplet, and how well they suit a protein.

Going outwards from the target, an informant's codon counts once, when it is first seen, as a change from that of its
nearest relative so far. A change that a whole clade shares is thus one event, as it was in evolution.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.genome.genetic_code import NO_CODON, GeneticCode
from phylocrf.genome.region import ALIGNMENT
from phylocrf.grammar.strand import Strand
from phylocrf.sensors.sensor import FitOptions, Label, Labels, Sensor
from phylocrf.sensors.terms import AtBases, Term

_CLASSES = ("synonymous", "conservative", "radical", "nonsense")
_MOST = 3  # changes of one class that are counted at one codon
_COUNTS = np.indices([_MOST + 1] * len(_CLASSES)).reshape(len(_CLASSES), -1)
_STEP, _STEPS = 0.125, 128  # a codon's summed log-odds are rounded to steps, up to this many either way
_ODDS = np.arange(-_STEPS, _STEPS + 1) * _STEP
# How many changes of a codon it takes to outweigh what is known of changes of the same class.
_LEANING = 100.0
_STRETCH = 1 << 16  # bases that are compared at a time, so that the codons seen stay in the processor's cache


def _at_middle(values: np.ndarray) -> np.ndarray:
    """A codon's symbol stands at its middle base."""
    return values[:, None] * np.array([0.0, 1.0, 0.0])


_BY_ODDS = {"log_odds": _at_middle(_ODDS), "bounded_log_odds": _at_middle(np.clip(_ODDS, -1.5, 1.5))}
_BY_CLASS = {name: _at_middle(counts) for name, counts in zip(_CLASSES, _COUNTS, strict=True)}


@dataclass(frozen=True)
class Codons(Sensor):
    family = "codons"
    priors = {"log_odds": (0.1, 0.05), "nonsense": (-1.0, 0.25), "*": (0.0, 0.08)}
    cross_fitted = True
    reads = ALIGNMENT

    classes: np.ndarray
    """uint8 (64 * 64,): the class of the change from one codon to another."""
    log_odds_table: np.ndarray
    """(64 * 64,): log P(new codon | old codon, a change) in frame, less the same elsewhere."""

    @classmethod
    def tally(cls, strand: Strand, labels: Labels) -> np.ndarray:
        positions, changes = map(np.concatenate, zip(*_changes(strand), strict=True))
        label = labels.bases[positions]
        in_frame = label == Label.CODON_2.value
        noncoding = (label == Label.INTRON.value) | (label == Label.INTERGENIC.value)
        return np.array([np.bincount(changes[chosen], minlength=NO_CODON**2) for chosen in (in_frame, noncoding)])

    @classmethod
    def fit(cls, tallies: Sequence[np.ndarray], options: FitOptions) -> Self:
        coding, neutral = np.sum(tallies, axis=0).reshape(2, NO_CODON, NO_CODON)
        classes, similarity, distance = _compare_codons(options.code)
        neutral = neutral + 2.0 * 0.1 ** (distance - 1.0) * (distance > 0) + 1e-9
        neutral /= neutral.sum(axis=1, keepdims=True)
        # Changes alike in class, similarity and distance share how much likelier they are in frame.
        group = np.unique((classes * 64 + similarity + 16) * 4 + distance, return_inverse=True)[1].ravel()
        expected = neutral * coding.sum(axis=1, keepdims=True)
        enrichment = (np.bincount(group, coding.ravel()) + 1) / (np.bincount(group, expected.ravel()) + 1)
        prior = neutral * enrichment[group].reshape(neutral.shape)
        smoothed = coding + _LEANING * prior / prior.sum(axis=1, keepdims=True)
        log_odds = np.log(smoothed / smoothed.sum(axis=1, keepdims=True) / neutral)
        return cls(classes.ravel().astype(np.uint8), log_odds.ravel())

    def terms(self, strand: Strand) -> Iterator[Term]:
        steps = np.round(self.log_odds_table / _STEP).astype(np.int64)
        odds, counts = np.full(len(strand), _STEPS, np.uint16), np.zeros(len(strand), np.uint16)
        for positions, changes in _changes(strand):
            _add_changes(positions, changes, steps, self.classes, odds, counts)
        yield AtBases(odds, _BY_ODDS)
        yield AtBases(counts, _BY_CLASS)


def _compare_codons(code: GeneticCode) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(64, 64) each: the class of a change, its BLOSUM62 score, and the number of bases that differ."""
    from Bio.Align.substitution_matrices import load

    blosum, letters, stop = load("BLOSUM62"), np.array(list(code.amino_acids)), code.is_stop[:NO_CODON]
    rows = [blosum.alphabet.index(letter) for letter in letters]
    similarity, same = np.array(blosum)[np.ix_(rows, rows)].astype(int), letters[:, None] == letters
    classes = np.select([same, stop[:, None] | stop, similarity >= 0], [0, 3, 1], 2)
    bases = np.indices([4] * 3).reshape(3, -1)
    return classes, np.where(same, 0, similarity), (bases[:, :, None] != bases[:, None]).sum(axis=0)


def _changes(strand: Strand) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Stretch by stretch: the middle base of each changed codon, and the change as `64 * old + new`."""
    assert strand.relatives
    outwards = strand.relatives.outwards()
    found = np.empty((2, min(len(outwards), NO_CODON) * _STRETCH + 1), np.uint32)
    for start in range(0, len(strand) + 1, _STRETCH):
        codons = np.array([row[start : start + _STRETCH] for row in (*strand.informant_codons, strand.codons)])
        count = _find_changes(codons, outwards, found[0], found[1])
        yield found[0, :count] + (start + 1), found[1, :count].copy()


@kernel
def _find_changes(codons: np.ndarray, outwards: np.ndarray, positions: np.ndarray, changes: np.ndarray) -> int:
    """`codons` is (informants + 1, bases), the target last. Notes each that is new to its column, and counts them."""
    target, one, count = codons[-1], np.uint64(1), np.uint64(0)
    seen, is_new = np.empty(len(target), np.uint64), np.empty(len(target), np.uint8)
    for i in range(len(target)):
        seen[i] = ~np.uint64(0) if target[i] == NO_CODON else one << (target[i] & np.uint64(NO_CODON - 1))
    for rank in range(len(outwards)):
        informant, nearest, first = codons[outwards[rank, 0]], codons[outwards[rank, 1]], count
        for i in range(len(target)):
            bit = np.uint64(informant[i] != NO_CODON) << (informant[i] & np.uint64(NO_CODON - 1))
            is_new[i] = bit & ~seen[i] != 0
            seen[i] |= bit
        for i in range(len(target)):
            positions[count] = i
            count += is_new[i]
        for event in range(first, count):
            at = positions[event]
            changes[event] = NO_CODON * (target[at] if nearest[at] == NO_CODON else nearest[at]) + informant[at]
    return int(count)


@kernel
def _add_changes(
    positions: np.ndarray,
    changes: np.ndarray,
    steps: np.ndarray,
    classes: np.ndarray,
    odds: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add each change to the two symbols of its position, neither of which may overflow."""
    for event in range(len(positions)):
        i, change = positions[event], changes[event]
        odds[i] = min(max(odds[i] + steps[change], 0), 2 * _STEPS)
        shift = 2 * (len(_CLASSES) - 1 - classes[change])
        counts[i] += (counts[i] >> shift & _MOST < _MOST) << shift
