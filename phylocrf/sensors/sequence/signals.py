"""Signals: a weight array model for each of start, donor, acceptor and stop. They also choose the candidates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.genome.genetic_code import CODONS, NO_CODON, codons_at
from phylocrf.genome.rules import MOTIFS
from phylocrf.grammar.sites import SIGNALS, SiteKind, Sites
from phylocrf.grammar.strand import Strand
from phylocrf.sensors.sensor import FitOptions, Labels, Sensor
from phylocrf.sensors.sequence.markov import log_conditionals
from phylocrf.sensors.terms import AtSites, Term

WINDOWS = {SiteKind.START: (-9, 6), SiteKind.DONOR: (-3, 8), SiteKind.ACCEPTOR: (-26, 2), SiteKind.STOP: (-3, 4)}
"""The bases that each model covers, relative to the site."""
MOTIF_OFFSETS = {SiteKind.START: 0, SiteKind.DONOR: 0, SiteKind.ACCEPTOR: -2, SiteKind.STOP: -3}
"""Where each motif begins, relative to its site."""

_LEANING = 40.0
# At most exp(this) of the true sites can score lower, if the models are right. In practice it is about 1 in 1,000.
_WEAKEST = -5.0
# Enough decoys on each strand of a training block to know their composition.
_DECOYS = 4000


@dataclass(frozen=True)
class Signals(Sensor):
    family = "signals"
    priors = {"*": (0.4, 0.3)}
    cross_fitted = True
    log_odds: ClassVar[tuple[str, ...]] = tuple(kind.name.lower() for kind in SIGNALS)

    tables: tuple[np.ndarray, ...]
    """For each signal, (window, 65): the log-odds against a decoy of each base, given the two before it."""
    rarities: np.ndarray
    """For each signal, -log of the frequency of its motif, which the decoys share."""

    @classmethod
    def tally(cls, strand: Strand, labels: Labels) -> list[tuple[np.ndarray, int, int]]:
        tallies = []
        for kind in SIGNALS:
            decoys = motifs(strand, kind)
            samples = labels.sites[kind], decoys[:: len(decoys) // _DECOYS + 1]
            tallies.append((np.stack([_count(strand, kind, sample) for sample in samples]), len(decoys), len(strand)))
        return tallies

    @classmethod
    def fit(cls, tallies: Sequence[list[tuple[np.ndarray, int, int]]], options: FitOptions) -> Self:
        tables, rarities = [], []
        for of_kind in zip(*tallies, strict=True):
            counts, decoys, bases = (np.sum(part, axis=0) for part in zip(*of_kind, strict=True))
            true, false = (np.array([log_conditionals(row[:NO_CODON], _LEANING) for row in table]) for table in counts)
            tables.append(np.pad(true - false, ((0, 0), (0, 1))))
            rarities.append(np.log(bases / (decoys + 1)))
        return cls(tuple(tables), np.array(rarities))

    def candidates(self, strand: Strand) -> dict[SiteKind, np.ndarray]:
        """Every stop, and the other motifs that are not hopelessly weak."""
        found = {kind: motifs(strand, kind) for kind in SIGNALS}
        for kind in (SiteKind.START, SiteKind.DONOR, SiteKind.ACCEPTOR):
            found[kind] = found[kind].compress(self.strength(strand.codons, kind, found[kind]) > _WEAKEST)
        return found

    def terms(self, strand: Strand) -> Iterator[Term]:
        for kind in SIGNALS:
            yield AtSites((kind.name.lower(),), kind, partial(self._log_odds, strand, kind))

    def _log_odds(self, strand: Strand, kind: SiteKind, sites: Sites, rows: np.ndarray) -> np.ndarray:
        """The minor spliceosome's sites follow other rules, so they are given even odds."""
        positions = sites.positions.take(rows)
        is_new = np.append(True, positions[1:] != positions[:-1])  # a splice site comes once for each phase
        strength = self.strength(strand.codons, kind, positions.compress(is_new).astype(np.int64))
        return (
            np.where(sites.minor.take(rows), 0, strength.take(is_new.cumsum(dtype=np.intp) - 1))
            + self.rarities[SIGNALS.index(kind)]
        )

    def strength(self, codons: np.ndarray, kind: SiteKind, positions: np.ndarray) -> np.ndarray:
        return _sum_window(codons, positions + WINDOWS[kind][0] - 2, self.tables[SIGNALS.index(kind)])


def motifs(strand: Strand, kind: SiteKind) -> np.ndarray:
    """The site of every ATG, GT or GC, AG, or stop codon."""
    if kind is SiteKind.STOP:
        triplets = strand.code.is_stop
    else:
        triplets = np.array([codon.startswith(MOTIFS[kind.name.lower()]) for codon in (*CODONS, "")])
    return _find(strand.codons, triplets) - MOTIF_OFFSETS[kind]


@kernel
def _find(codons: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    found, count = np.empty(len(codons) + 1, np.int64), np.uint64(0)
    for at in range(len(codons)):
        found[count] = at
        count += np.uint64(wanted[codons[at]])
    return found[:count]


def _count(strand: Strand, kind: SiteKind, positions: np.ndarray) -> np.ndarray:
    """(window, 65): how often each triplet ends at each base of the window."""
    at = positions[:, None] + np.arange(*WINDOWS[kind]) - 2
    triplets = codons_at(strand.codons, at)
    cells = triplets + np.arange(at.shape[1]) * (NO_CODON + 1)
    return np.bincount(cells.ravel(), minlength=at.shape[1] * (NO_CODON + 1)).reshape(at.shape[1], -1)


@kernel
def _sum_window(codons: np.ndarray, firsts: np.ndarray, table: np.ndarray) -> np.ndarray:
    """For each first position p, the sum over j of table[j, codons[p + j]], as far as the sequence goes."""
    sums = np.empty(len(firsts))
    for site, first in enumerate(firsts):
        total = 0.0
        for j in range(max(0, -first), min(len(table), len(codons) - first)):
            total += table[np.uint64(j), codons[np.uint64(first + j)]]
        sums[site] = total
    return sums
