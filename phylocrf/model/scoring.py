"""From a region to a scored lattice, in two passes: cheap features screen every candidate, and all score the rest."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import cast

import numpy as np

from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.region import Region
from phylocrf.grammar.candidates import find_sites, proposed_signals, supported_introns
from phylocrf.grammar.graph import Graph, build_graph
from phylocrf.grammar.segments import SLOTS
from phylocrf.grammar.sites import SiteKind, Sites
from phylocrf.grammar.strand import Strand, both_strands
from phylocrf.model.weight_sets import Weights
from phylocrf.phylogeny.informants import InformantTree
from phylocrf.sensors.running_sums import Lookup, add_running_sums
from phylocrf.sensors.sensor import Sensor
from phylocrf.sensors.sequence.lengths import Lengths
from phylocrf.sensors.sequence.signals import Signals
from phylocrf.sensors.terms import AtBases, Term


class Pass(Enum):
    SCREEN = auto()
    FINAL = auto()


SCREEN, FINAL = Pass

# Up to this the screen scores an intron by its own length, which is enough to cover the peak of short ones.
_SCREEN_HORIZON = 120

SLACK = 10.0
"""A site passes the screen if the best parse through it is within this of the best of all, in natural logs."""


@dataclass(frozen=True)
class Sensors:
    """All that a model has learned, but its weights."""

    code: GeneticCode
    relatives: InformantTree | None
    families: dict[str, Sensor]

    @property
    def signals(self) -> Signals:
        return cast(Signals, self.families["signals"])

    @property
    def lengths(self) -> Lengths:
        return cast(Lengths, self.families["lengths"])

    def given(self, inputs: frozenset[str]) -> "Sensors":
        """Without those that need any other input."""
        usable = {name: sensor for name, sensor in self.families.items() if sensor.needs in {"", *inputs}}
        return replace(self, families=usable)

    def horizon(self, stage: Pass) -> int:
        return min(self.lengths.horizon, _SCREEN_HORIZON) if stage is SCREEN else self.lengths.horizon

    def slot_columns(self, stage: Pass) -> dict[str, np.ndarray]:
        return self.lengths.slot_columns(self.horizon(stage), curves=stage is FINAL)


@dataclass(frozen=True)
class Scorer:
    """One pass with its weights."""

    sensors: Sensors
    stage: Pass
    weights: Weights

    @cached_property
    def slot_scores(self) -> np.ndarray:
        columns = self.sensors.slot_columns(self.stage).items()
        return sum((self.weights.get(name, 0) * column for name, column in columns), np.zeros(SLOTS))

    def node_scores(self, features: "RegionFeatures", graph: Graph) -> np.ndarray:
        scores = np.zeros(len(graph))
        lookups: dict[int, list[Lookup]] = defaultdict(list)  # the terms of a strand's bases are summed together
        for side, _, names, term in features.terms(self.stage):
            weights = np.array([self.weights.get(name, 0.0) for name in names])
            if not weights.any():
                continue
            if isinstance(term, AtBases):
                lookups[side].append((term.symbols, term.table(weights)))
            else:
                term.add_scores(graph.by_strand(scores)[side], graph.sites[side], weights)
        for side, some in lookups.items():
            add_running_sums(graph.by_strand(scores)[side], graph.sites[side], some)
        return scores.take(graph.rows)

    def passes(self, features: "RegionFeatures", graph: Graph) -> np.ndarray:
        """Whether each row of the graph is within SLACK."""
        near = graph.lattice.near_best(self.node_scores(features, graph), self.slot_scores, SLACK)
        passing = np.zeros(len(graph), bool)
        passing[graph.rows.compress(near)] = True
        return passing


class RegionFeatures:
    """Both strands of a region, with each sensor's terms worked out once for both passes."""

    def __init__(self, region: Region, sensors: Sensors) -> None:
        self.sensors = sensors
        self.strands = both_strands(region, sensors.code, sensors.relatives)
        self._tracks = sorted({sensor.needs for sensor in sensors.families.values()} & region.evidence.keys())
        self._kept = (None, None) if region.kept is None else (region.kept, region.kept[::-1])
        self._terms: dict[tuple[str, int], list[Term]] = {}

    def terms(self, stage: Pass) -> Iterator[tuple[int, Sensor, list[str], Term]]:
        """Each term, with its strand (0 for plus), its sensor and the full names of its features."""
        for family, sensor in self.sensors.families.items():
            for side, strand in enumerate(self.strands) if sensor.screens or stage is FINAL else ():
                if (family, side) not in self._terms:
                    self._terms[family, side] = list(sensor.terms(strand))
                for term in self._terms[family, side]:
                    yield side, sensor, [f"{family}.{name}" for name in term.names], term

    def candidates(self, cuts: Sequence[int] = ()) -> Graph:
        """The lattice to be screened. `cuts` are treated as ends of a sequence."""
        at = np.array(cuts, int)
        (plus, minus), kept = self.strands, self._kept
        return self.graph((self._sites(plus, at, kept[0]), self._sites(minus, len(minus) - at, kept[1])), SCREEN)

    def screened(self, screens: Sequence[Weights], cuts: Sequence[int] = (), stage: Pass = FINAL) -> Graph:
        """The lattice over the candidates that pass the screen under any of these weights."""
        candidates = self.candidates(cuts)
        passing = np.any(
            [Scorer(self.sensors, SCREEN, weights).passes(self, candidates) for weights in screens], axis=0
        )
        (plus, minus), keep = candidates.sites, candidates.by_strand(passing)
        for strand, sites, kept in zip(self.strands, candidates.sites, keep, strict=True):
            for kind, positions in proposed_signals(strand, self._tracks).items():
                kept[sites.rows[kind]] |= np.isin(sites.positions[sites.rows[kind]], positions)
        return self.graph((plus.select(keep[0]), minus.select(keep[1])), stage)

    def graph(self, sites: tuple[Sites, Sites], stage: Pass) -> Graph:
        shortest, horizon = self.sensors.lengths.shortest_intron, self.sensors.horizon(stage)
        return build_graph(sites, len(self.strands[0]), shortest, horizon)

    def _sites(self, strand: Strand, cuts: np.ndarray, kept: np.ndarray | None) -> Sites:
        signals = dict(self.sensors.signals.candidates(strand))
        for kind, positions in proposed_signals(strand, self._tracks).items():
            if kind is not SiteKind.STOP:  # Every stop is there already.
                signals[kind] = np.append(signals[kind], positions)
        return find_sites(strand, signals, supported_introns(strand, self._tracks), cuts, kept)
