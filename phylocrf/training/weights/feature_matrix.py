"""One example's lattice with every feature's values written out, so that new weights cost a few matrix products."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from phylocrf.grammar.graph import Graph
from phylocrf.grammar.sites import Place
from phylocrf.model.scoring import Pass, RegionFeatures
from phylocrf.training.data.examples import Agreement, Example


class Part(NamedTuple):
    rows: np.ndarray | slice
    names: tuple[str, ...]
    values: np.ndarray
    """(names, rows)"""


@dataclass(frozen=True)
class FeatureMatrix:
    example: Example
    graph: Graph
    parts: tuple[Part, ...]
    agreement: Agreement
    """Over the graph's rows."""
    needs: Mapping[str, str]
    """The input that each feature needs, or an empty string."""

    @classmethod
    def of(cls, example: Example, features: RegionFeatures, graph: Graph, stage: Pass) -> "FeatureMatrix":
        grouped: dict[tuple[int, Place], list[tuple[list[str], np.ndarray]]] = defaultdict(list)
        needs: dict[str, str] = {}
        for side, sensor, names, term in features.terms(stage):
            grouped[side, term.place].append((names, term.columns(graph.sites[side]).T))
            needs |= dict.fromkeys(names, sensor.needs)
        parts = []
        for (side, place), terms in grouped.items():
            first, sites = side * len(graph.sites[0]), graph.sites[side]
            rows = slice(first, first + len(sites.kinds)) if place == "sites" else first + sites.rows[place]
            all_names = tuple(name for names, _ in terms for name in names)
            parts.append(Part(rows, all_names, np.ascontiguousarray(np.vstack([values for _, values in terms]), float)))
        strands = [example.agreement(sites, side) for side, sites in enumerate(graph.sites)]
        flags = (
            np.concatenate([*(getattr(side, flag.name) for side in strands), [False]]) for flag in fields(Agreement)
        )
        return cls(example, graph, tuple(parts), Agreement(*flags), needs)
