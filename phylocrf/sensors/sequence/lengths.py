"""Lengths of exons and introns, and the constants of gene syntax."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from phylocrf.genome.rules import MAX_EXON, MIN_INTRON
from phylocrf.grammar.segments import BIN_OF, BIN_STARTS, BINS, EXONS, SLOTS, Segment
from phylocrf.grammar.sites import CUTS, SiteKind
from phylocrf.grammar.strand import Strand
from phylocrf.sensors.sensor import Sensor
from phylocrf.sensors.terms import AtSites, PerBase, Term, hats

_MIDDLES = (BIN_STARTS[:-1] + BIN_STARTS[1:] - 1) / 2
_KNOTS = {
    **dict.fromkeys(EXONS, (10, 40, 100, 200, 400, 1000, 3000)),
    Segment.INTRON: (30, 50, 70, 100, 150, 250, 500, 1000, 3000, 10_000),
}
# Edges cost in proportion to the horizon, but genomes with long introns have few good sites to the kilobase.
_HORIZONS = (500, 20_000)
# Before training, a sequence is taken to end inside a gene of a given strand and phase with this log-probability.
_CUT = -5.0
_BY_PHASE = np.eye(3)[:, 1:].copy()  # phase 0 is the baseline


@dataclass(frozen=True)
class Lengths(Sensor):
    family = "lengths"
    tallied = False
    priors = {
        "log_probability": (0.8, 0.2),
        "single": (1.0, 0.5),
        "initial": (0.5, 0.5),
        "internal": (-1.0, 0.5),
        "intron": (-0.5, 0.5),
        "per_coding_kb": (4.0, 3.0),
        "*": (0.0, 0.5),
    }
    log_odds = ("log_probability",)

    shortest_intron: int
    horizon: int
    """Introns up to this length are scored by their own, and longer ones geometrically. At 0, so is every exon."""
    densities: np.ndarray
    """(5, BINS): the probability of each bin for the four kinds of exon and for introns."""
    choices: np.ndarray
    """(4,): the log-probability that a start or an acceptor leads into each kind of exon."""
    rates: np.ndarray
    """(3,): of the geometric lengths of intergenic stretches, exons and introns."""

    @classmethod
    def of(cls, observed: Mapping[Segment, Sequence[int]], intergenic_bases: int, explicit: bool) -> Self:
        single, initial, internal, terminal = counts = np.array([len(observed[kind]) + 1 for kind in EXONS])
        choices = np.log(counts / [single + initial, single + initial, internal + terminal, internal + terminal])
        introns = np.array(observed[Segment.INTRON] or [100])
        # Annotations hold a few tiny false introns that patch frameshifts, and a sample misses the true extreme.
        shortest = max(MIN_INTRON, int(0.75 * np.quantile(introns, 0.005)))
        horizon = int(np.clip(np.quantile(introns, 0.9), *_HORIZONS)) if explicit else 0
        tail = np.median(introns) if explicit else shortest
        rates = (
            1 / (intergenic_bases / (single + initial) + 100),
            0 if explicit else 1 / np.mean([length for kind in EXONS for length in observed[kind]]),
            1 / (np.mean(introns[introns >= tail]) - tail + 10),
        )
        densities = np.array([_density(observed[kind]) for kind in (*EXONS, Segment.INTRON)])
        return cls(shortest, horizon, densities, choices, np.array(rates))

    def terms(self, strand: Strand) -> Iterator[Term]:
        between, exon, intron = self.rates
        per_base = np.array([(between - exon, between - intron), (0.001, 0), (0, 0.001)])
        yield PerBase(("log_probability", "per_coding_kb", "per_intron_kb"), per_base)
        yield AtSites(
            ("phase_1", "phase_2"), SiteKind.DONOR, lambda sites, rows: _BY_PHASE.take(sites.phases.take(rows), axis=0)
        )
        for kind in CUTS:
            yield AtSites(
                ("log_probability", kind.name.lower()), kind, lambda _, rows: np.tile((_CUT, 1), (len(rows), 1))
            )

    def slot_columns(self, horizon: int, curves: bool) -> dict[str, np.ndarray]:
        """Each feature's value in each slot, by its full name. `curves` adds a free curve in log length."""
        if (horizon, curves) not in self._slot_columns:
            columns = self._tabulate(horizon, curves)
            self._slot_columns[horizon, curves] = {f"{self.family}.{name}": column for name, column in columns.items()}
        return self._slot_columns[horizon, curves]

    @cached_property
    def _slot_columns(self) -> dict[tuple[int, bool], dict[str, np.ndarray]]:
        return {}

    def _tabulate(self, horizon: int, curves: bool) -> dict[str, np.ndarray]:
        columns = {"log_probability": self._log_probability(horizon)}

        def add(name: str, segments: Sequence[Segment], values: np.ndarray | float = 1) -> None:
            columns[name] = np.zeros((len(Segment), BINS))
            columns[name][list(segments)] = values

        for kind in (*EXONS, Segment.INTERGENIC):
            add(kind.name.lower(), [kind])
        add("intron", [Segment.INTRON, Segment.OPEN_INTRON])
        if horizon:
            add("long_intron", [Segment.OPEN_INTRON])
        for kind, knots in _KNOTS.items() if curves and horizon else ():
            for knot, hat in zip(knots, hats(np.log1p(_MIDDLES), np.log1p(knots)).T, strict=True):
                if kind in EXONS or hat[: BIN_OF[horizon]].any():
                    add(f"{kind.name.lower()}_at_{knot}", [kind], hat)
        return {name: column.reshape(SLOTS) for name, column in columns.items()}

    def _log_probability(self, horizon: int) -> np.ndarray:
        """(segments, BINS): the generative log-probability, less the part that goes by the base."""
        between, exon, intron = self.rates
        table = np.zeros((len(Segment), BINS))
        whole_codons = np.log([3, 1, 1, 3])  # only every third length can end in a stop
        table[list(EXONS)] = (self.choices + whole_codons + np.log(between / 2) * np.array([1, 1, 0, 0]))[:, None]
        if horizon:
            table[: Segment.INTRON + 1] += np.log(self.densities / np.diff(BIN_STARTS))
            table[Segment.INTRON] += intron * _MIDDLES
            longer = self.densities[Segment.INTRON, BIN_OF[horizon] :].sum()
            table[Segment.OPEN_INTRON] = np.log(longer * intron) + intron * horizon
        else:
            table[list(EXONS)] += np.log(exon)
            table[[Segment.INTRON, Segment.OPEN_INTRON]] = np.log(intron) + intron * self.shortest_intron
        return table


def _density(lengths: Sequence[int]) -> np.ndarray:
    """The probability of each bin: Gaussian kernels in log length by Silverman's rule, over a flat floor."""
    logs, widths = np.log1p(_MIDDLES), np.diff(np.log1p(BIN_STARTS))
    counts = np.bincount(BIN_OF[np.minimum(lengths, MAX_EXON).astype(int)], minlength=BINS)
    spread = np.ptp(np.quantile(np.log1p(lengths), (0.25, 0.75))) / 1.34 if len(lengths) > 10 else 1.0
    bandwidth = max(spread * (len(lengths) + 1) ** -0.2, 0.03)
    kernels = np.exp(-0.5 * ((logs[:, None] - logs) / bandwidth) ** 2) * widths
    floor = (2 + 0.002 * len(lengths)) * widths / widths.sum()
    density = counts @ (kernels / kernels.sum(axis=1, keepdims=True)) + floor
    return density / density.sum()
