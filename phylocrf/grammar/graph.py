"""Join the sites of both strands into one lattice, in which each gene structure is exactly one path."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.crf.lattice import Lattice
from phylocrf.segments import BIN_OF, BINS, SEGMENT_BETWEEN, Segment
from phylocrf.sites import AFTER, BEFORE, EXON, INTERGENIC, INTRON, Kind, Sites
from phylocrf.usable import MAX_EXON, MIN_EXON

# An exon may skip this many other ends. No real gene comes near; a satellite without stops would cost its square.
_MOST_PARTNERS = 2000

_KINDS, _WALL = len(Kind), Kind.WALL.value
_LINK, _INTRON = Segment.LINK.value * BINS, Segment.INTRON.value
_OPEN_INTRON, _OPEN_INTERGENIC = Segment.OPEN_INTRON.value, Segment.OPEN_INTERGENIC.value
_CUT_EXON = Segment.CUT_EXON.value
_STOP_SETS = 32  # no genetic code has more than five stops
_BETWEEN_GENES = 12  # the last channel; before it are exons by strand and lane, then introns by strand and phase


@dataclass(frozen=True)
class Graph:
    """A lattice over the plus strand's sites and junctions, then the minus strand's. These are its rows."""

    sites: tuple[Sites, Sites]
    lattice: Lattice
    rows: np.ndarray
    """Each node's row. Nodes that only collect sums have the spare row at the end."""
    length: int

    def __len__(self) -> int:
        return len(self.sites[0]) + len(self.sites[1]) + 1

    def by_strand(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Views of an array over the rows."""
        return values[: len(self.sites[0])], values[len(self.sites[0]) : -1]

    def by_row(self, values: np.ndarray) -> np.ndarray:
        """Sum an array over the nodes."""
        return np.bincount(self.rows, values, len(self))


def build_graph(sites: tuple[Sites, Sites], length: int, shortest_intron: int, horizons: tuple[int, int]) -> Graph:
    """Introns and intergenic stretches up to their `horizons` get edges of their own; longer ones share chains."""
    table, junctions = _left_to_right(sites, length)
    limits = np.array([shortest_intron, *horizons, len(sites[0]) + len(sites[1])])
    room = 16 * table.shape[1] + 2 * _MOST_PARTNERS
    while True:
        offsets, rows, sources, slots = (np.empty(room, np.int32) for _ in range(4))
        if nodes := _connect(table, junctions, limits, _segments(), BIN_OF, offsets, rows, sources, slots):
            lattice = Lattice(offsets[: nodes + 1].copy(), sources[: offsets[nodes]], slots[: offsets[nodes]])
            return Graph(sites, lattice, rows[:nodes].copy(), length)
        room *= 4


def _left_to_right(sites: tuple[Sites, Sites], length: int) -> tuple[np.ndarray, np.ndarray]:
    """Both strands' sites in plus-strand order, as the table that `_connect` takes, and their junctions."""
    tables, junctions, keys = [], [], []
    for minus, own in enumerate(sites):
        first_row, count = minus * len(sites[0]), len(own.kinds)
        positions = length - own.positions if minus else own.positions
        introns = length - own.junctions[:, ::-1] if minus else own.junctions
        order = np.lexsort(introns.T[::-1])
        lefts, earlier = introns[order, 0], minus * len(sites[0].junctions)
        junctions.append(np.column_stack([introns[order, 1], first_row + count + order]))
        table = np.empty((9, count), np.int32)
        table[0], table[1] = positions, own.kinds + minus * _KINDS
        table[2], table[3], table[4], table[5] = own.phases, own.frames, own.stops, own.minor
        table[6] = np.arange(first_row, first_row + count)
        table[7], table[8] = (earlier + np.searchsorted(lefts, positions, side) for side in ("left", "right"))
        tables.append(table)
        keys.append(positions.astype(np.int64) * _KINDS + (_KINDS - 1 - own.kinds if minus else own.kinds))
    order = np.argsort(np.concatenate(keys), kind="stable")
    return np.concatenate(tables, axis=1).take(order, axis=1), np.concatenate(junctions)


@cache
def _segments() -> np.ndarray:
    """The segment between a left and a right site, each given as `strand * len(Kind) + kind`."""
    unmeasured = {EXON: Segment.CUT_EXON, INTRON: Segment.OPEN_INTRON, INTERGENIC: Segment.OPEN_INTERGENIC}
    table = np.full((2, _KINDS, 2, _KINDS), Segment.OPEN_INTERGENIC, np.int32)
    for first, second in product(Kind, Kind):
        if AFTER[first] == BEFORE[second]:
            table[0, first, 0, second] = table[1, second, 1, first] = SEGMENT_BETWEEN.get(
                (first, second), unmeasured[AFTER[first]]
            )
    table[0, Kind.STOP, 1, Kind.STOP] = Segment.CONVERGENT
    table[1, Kind.START, 0, Kind.START] = Segment.DIVERGENT
    return table.reshape(2 * _KINDS, 2 * _KINDS)


@kernel
def _connect(
    table: np.ndarray,
    junctions: np.ndarray,
    limits: np.ndarray,
    segments: np.ndarray,
    bin_of: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    sources: np.ndarray,
    slots: np.ndarray,
) -> int:
    """Fill the last four arrays and return the number of nodes, or 0 if they are too short.

    `table` has a column for each site. `junctions` holds (right end, row), and a site points to the range of those
    that begin at it. Going right, each site takes edges from the sites that wait in the channel on its left, then
    waits in the channel on its right. In an intron or between genes it waits up to the horizon, or to the end of its
    longest junction. Then it joins a tail: a chain of nodes that sums over everything further back. There is one
    tail for each channel and each set of stops that a split codon could still become.
    """
    position, kind, phase, frame, stops, minor = table[0], table[1], table[2], table[3], table[4], table[5]
    row, first_junction, last_junction = table[6], table[7], table[8]
    shortest_intron, spare_row = limits[0], limits[3]
    latest = np.empty(_BETWEEN_GENES + 1, np.int64)  # the waiting sites are linked from here, through `earlier`
    tails = np.empty((_BETWEEN_GENES + 1, _STOP_SETS), np.int64)
    tail_sets = np.empty(_BETWEEN_GENES + 1, np.int64)  # a bit for each tail that exists
    earlier, node_of = np.empty(len(position), np.int32), np.empty(len(position), np.int32)
    waiting = np.zeros(_BETWEEN_GENES + 1, np.int64)
    partners = np.empty((len(position), 2), np.int32)  # (source, slot) of the site's edges
    nodes = edges = offsets[0] = 0

    for site in range(len(position)):
        if kind[site] == _KINDS + _WALL:
            continue  # the plus strand's wall serves both
        minus, own_kind = kind[site] // _KINDS, kind[site] % _KINDS
        left_state, right_state = (AFTER[own_kind], BEFORE[own_kind]) if minus else (BEFORE[own_kind], AFTER[own_kind])
        lane, intron_channel = 3 * minus + frame[site] % 3, 6 + 3 * minus + phase[site]
        channel = lane if left_state == EXON else intron_channel if left_state == INTRON else _BETWEEN_GENES
        if max(nodes, edges) + 2 * waiting[channel] + _STOP_SETS + _MOST_PARTNERS + 2 > len(sources):
            return 0
        found, other, later = 0, latest[channel] if site else -1, -1

        if left_state == EXON:
            while other >= 0 and found < _MOST_PARTNERS:
                length = position[site] - position[other]
                if length >= MIN_EXON:
                    if frame[other] != frame[site] or length > MAX_EXON:
                        break
                    segment = segments[kind[other], kind[site]]
                    partners[found, 0] = node_of[other]
                    partners[found, 1] = segment * BINS + (bin_of[length] if segment < _CUT_EXON else 0)
                    found += 1
                other = earlier[other]
        else:
            horizon = limits[1] if left_state == INTRON else limits[2]
            unmeasured = _OPEN_INTRON if left_state == INTRON else _OPEN_INTERGENIC
            while other >= 0:
                length = position[site] - position[other]
                junction, last = first_junction[other], last_junction[other] if left_state == INTRON else 0
                while junction < last and junctions[junction, 0] < position[site]:
                    junction += 1
                if length > horizon and junction >= last:
                    if later < 0:
                        latest[channel] = earlier[other]
                    else:
                        earlier[later] = earlier[other]
                    waiting[channel] -= 1
                    if not minor[other]:
                        exists = tail_sets[channel] >> stops[other] & 1
                        if not exists or tails[channel, stops[other]] != nodes - 1:
                            if exists:
                                sources[edges], slots[edges] = tails[channel, stops[other]], _LINK
                                edges += 1
                            tail_sets[channel] |= 1 << stops[other]
                            tails[channel, stops[other]], rows[nodes] = nodes, spare_row
                            nodes += 1
                        sources[edges], slots[edges] = node_of[other], _LINK
                        edges += 1
                        offsets[nodes] = edges
                else:
                    later, source = other, node_of[other]
                    segment = segments[kind[other], kind[site]]
                    supported = segment == _INTRON and junction < last and junctions[junction, 0] == position[site]
                    legal = not stops[other] & stops[site] and (supported or not (minor[other] or minor[site]))
                    if legal and (left_state != INTRON or length >= (shortest_intron if segment == _INTRON else 1)):
                        if supported:
                            sources[edges], slots[edges], rows[nodes] = source, _LINK, junctions[junction, 1]
                            source, nodes, edges = nodes, nodes + 1, edges + 1
                            offsets[nodes] = edges
                        measured = segment < _CUT_EXON and length <= horizon
                        partners[found, 0] = source
                        partners[found, 1] = segment * BINS + bin_of[length] if measured else unmeasured * BINS
                        found += 1
                other = earlier[other]
            sets, stop_set = tail_sets[channel] if site and not minor[site] else 0, 0
            while sets >> stop_set:
                if sets >> stop_set & 1 and not stop_set & stops[site]:
                    sources[edges], slots[edges] = tails[channel, stop_set], unmeasured * BINS
                    edges += 1
                stop_set += 1

        for partner in range(found):
            sources[edges + partner], slots[edges + partner] = partners[partner, 0], partners[partner, 1]
        edges += found
        node_of[site], rows[nodes] = nodes, row[site]
        nodes += 1
        offsets[nodes] = edges

        if own_kind == _WALL:
            for channel in range(len(latest)):
                latest[channel], tail_sets[channel], waiting[channel] = -1, 0, 0
        channel = lane if right_state == EXON else intron_channel if right_state == INTRON else _BETWEEN_GENES
        earlier[site], latest[channel] = latest[channel], site
        waiting[channel] += right_state != EXON
    return nodes
