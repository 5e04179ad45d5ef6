"""Join the sites of both strands into one lattice, in which each gene structure is exactly one path."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.crf.lattice import Lattice
from phylocrf.genome.rules import MAX_EXON, MIN_EXON
from phylocrf.grammar.segments import BIN_OF, BINS, SEGMENT_BETWEEN, Segment
from phylocrf.grammar.sites import AFTER, BEFORE, EXON, INTERGENIC, INTRON, SiteKind, Sites

# An exon may skip this many other ends. No real gene comes near; a satellite without stops would cost their square.
_MOST_PARTNERS = 2000
# Past so many edges for each base so far, and this allowance, a site is joined only to its nearest partners.
# Ordinary sequence has about three edges a base.
_EDGES_PER_BASE, _ALLOWANCE, _FEWEST_PARTNERS = 12, 2_000_000, 16
_STOP_SETS = 32  # no genetic code has more than five stops

# Channels carry a state from one site to the next: exons by strand and lane, introns by strand and phase, and then
# the one between genes, in which the strands meet.
_FIRST_INTRON, _BETWEEN_GENES = 6, 12
_KINDS, _WALL = len(SiteKind), SiteKind.WALL.value
_INTRON, _CUT_EXON = Segment.INTRON.value, Segment.CUT_EXON.value
_LINK, _OPEN_INTRON, _INTERGENIC = (
    segment * BINS for segment in (Segment.LINK, Segment.OPEN_INTRON, Segment.INTERGENIC)
)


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


class _Merged(NamedTuple):
    """The sites of both strands, left to right along the plus strand."""

    positions: np.ndarray
    kinds: np.ndarray
    """`len(SiteKind)` is added for the minus strand."""
    phases: np.ndarray
    frames: np.ndarray
    stops: np.ndarray
    minor: np.ndarray
    rows: np.ndarray


def build_graph(sites: tuple[Sites, Sites], length: int, shortest_intron: int, horizon: int) -> Graph:
    """Introns up to the `horizon` get edges of their own. Longer ones share chains, so the cost stays linear."""
    merged, junctions = _merge(sites, length), _merge_junctions(sites, length)
    spare_row, horizon = len(sites[0]) + len(sites[1]), max(horizon, shortest_intron)
    room = 12 * len(merged.rows) + 2 * _MOST_PARTNERS
    while True:
        offsets, rows, sources, slots = filled = tuple(np.empty(room, np.int32) for _ in range(4))
        if nodes := _connect(*merged, junctions, shortest_intron, horizon, spare_row, _SEGMENTS, BIN_OF, *filled):
            lattice = Lattice(offsets[: nodes + 1].copy(), sources[: offsets[nodes]], slots[: offsets[nodes]])
            return Graph(sites, lattice, rows[:nodes].copy(), length)
        room *= 4


def _merge(sites: tuple[Sites, Sites], length: int) -> _Merged:
    plus, minus = sites
    positions = np.concatenate([plus.positions, length - minus.positions])
    kinds = np.concatenate([plus.kinds, minus.kinds + _KINDS])
    order = _interleave(positions, kinds, len(plus.kinds))
    phases, frames, stops, minor = (
        np.concatenate([getattr(plus, name), getattr(minus, name)]).take(order)
        for name in ("phases", "frames", "stops", "minor")
    )
    rows = np.where(order < len(plus.kinds), order, order + len(plus.junctions)) if len(plus.junctions) else order
    return _Merged(positions.take(order), kinds.take(order), phases, frames, stops, minor, rows)


@kernel
def _interleave(positions: np.ndarray, kinds: np.ndarray, plus_sites: int) -> np.ndarray:
    """The order from left to right, by a merge of the plus strand's sites and the minus strand's from their end."""
    order = np.empty(len(positions), np.int64)
    plus, minus = 0, len(positions) - 1
    for place in range(len(order)):
        plus_key = np.int64(positions[plus]) * _KINDS + kinds[plus]
        minus_key = np.int64(positions[minus]) * _KINDS + 2 * _KINDS - 1 - kinds[minus]
        is_plus = (minus < plus_sites) | ((plus < plus_sites) & (plus_key <= minus_key))
        order[place] = plus if is_plus else minus
        plus, minus = plus + is_plus, minus - (not is_plus)
    return order


def _merge_junctions(sites: tuple[Sites, Sites], length: int) -> np.ndarray:
    """Sorted rows of (2 * left end + strand, right end, row), and a last one that is beyond every site."""
    plus, minus = sites
    ends = np.concatenate([plus.junctions, length - minus.junctions[:, ::-1]])
    keys = 2 * ends[:, 0] + (np.arange(len(ends)) >= len(plus.junctions))
    rows = np.concatenate([np.arange(len(plus.kinds), len(plus)), len(plus) + np.arange(len(minus.kinds), len(minus))])
    table = np.column_stack([keys, ends[:, 1], rows])[np.lexsort((ends[:, 1], keys))]
    return np.vstack([table, np.full(3, 2 * length + 2)])


def _segments() -> np.ndarray:
    """The segment between a left and a right site of one strand, by their merged kinds."""
    cut = {EXON: Segment.CUT_EXON, INTRON: Segment.OPEN_INTRON, INTERGENIC: Segment.INTERGENIC}
    table = np.zeros((2, _KINDS, 2, _KINDS), np.int32)
    for first, second in product(SiteKind, SiteKind):
        table[0, first, 0, second] = table[1, second, 1, first] = SEGMENT_BETWEEN.get(
            (first, second), cut[AFTER[first]]
        )
    return table.reshape(2 * _KINDS, 2 * _KINDS)


_SEGMENTS = _segments()
_LEFT, _RIGHT = np.concatenate([BEFORE, AFTER]), np.concatenate([AFTER, BEFORE])


@kernel
def _connect(
    positions: np.ndarray,
    kinds: np.ndarray,
    phases: np.ndarray,
    frames: np.ndarray,
    stops: np.ndarray,
    minor: np.ndarray,
    site_rows: np.ndarray,
    junctions: np.ndarray,
    shortest_intron: int,
    horizon: int,
    spare_row: int,
    segments: np.ndarray,
    bin_of: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    sources: np.ndarray,
    slots: np.ndarray,
) -> int:
    """Fill the last four arrays and return the number of nodes, or 0 if they are too short.

    Going right, each site takes edges from the sites that wait in the channel on its left, and then waits in the
    channel on its right. In an intron it waits up to the horizon, or to the end of its longest junction; between
    genes, not at all. Then it retires into a tail: a chain of nodes that sums over everything further back. A channel
    has a tail for each set of stops that a split codon could still become.
    """
    latest = np.empty(_BETWEEN_GENES + 1, np.int64)  # the sites that wait are linked from here, through `earlier`
    waiting, tail_sets = np.zeros_like(latest), np.zeros_like(latest)  # how many wait; a bit for each tail
    tails = np.empty((len(latest), _STOP_SETS), np.int64)
    earlier, node_of, junction_of = np.empty_like(frames), np.empty_like(frames), np.empty_like(frames)
    partner_nodes, partner_slots = np.empty_like(frames), np.empty_like(frames)
    nodes = edges = partners = next_junction = offsets[0] = 0

    def add_edge(source: int, slot: int, wanted: bool = True) -> None:
        nonlocal edges
        sources[np.uint64(edges)], slots[np.uint64(edges)] = source, slot
        edges += wanted  # no branch, for none could be predicted

    def add_node(row: int) -> int:
        """It gets the edges that were added since the last node."""
        nonlocal nodes
        rows[nodes] = row
        nodes += 1
        offsets[nodes] = edges
        return nodes - 1

    def add_partner(source: int, slot: int, wanted: bool) -> None:
        """An edge into the current site, held back because other nodes may have to come first."""
        nonlocal partners
        partner_nodes[partners], partner_slots[partners] = source, slot
        partners += wanted

    def crowded(site: int) -> bool:
        return edges > _EDGES_PER_BASE * positions[site] + _ALLOWANCE

    def channel_of(state: int, site: int) -> int:
        strand = 3 * (kinds[site] >= _KINDS)
        if state == EXON:
            return strand + frames[site] % 3
        return _FIRST_INTRON + strand + phases[site] if state == INTRON else _BETWEEN_GENES

    def retire(site: int, channel: int) -> None:
        stop_set = stops[site]
        exists = tail_sets[channel] >> stop_set & 1
        add_edge(node_of[site], _LINK)
        if exists and tails[channel, stop_set] == nodes - 1:  # nothing has used that node yet, so it can take more
            offsets[nodes] = edges
        else:
            if exists:
                add_edge(tails[channel, stop_set], _LINK)
            tails[channel, stop_set] = add_node(spare_row)
            tail_sets[channel] |= 1 << stop_set

    def join_exons(site: int, channel: int) -> None:
        other, most = latest[channel], edges + (_FEWEST_PARTNERS if crowded(site) else _MOST_PARTNERS)
        while other >= 0 and edges < most:
            length = positions[site] - positions[other]
            if length >= MIN_EXON:
                if frames[other] != frames[site] or length > MAX_EXON:
                    break
                segment = segments[kinds[other], kinds[site]]
                add_edge(node_of[other], segment * BINS + (bin_of[length] if segment < _CUT_EXON else 0))
            other = earlier[other]

    def join_intron(other: int, site: int, junction: int) -> None:
        length, whole = positions[site] - positions[other], segments[kinds[other], kinds[site]] == _INTRON
        legal = (stops[other] & stops[site] == 0) & (length >= (shortest_intron if whole else 1))
        slot = _INTRON * BINS + bin_of[min(length, horizon)] if whole & (length <= horizon) else _OPEN_INTRON
        if junction >= 0 and legal and whole and junctions[junction, 1] == positions[site]:
            add_edge(node_of[other], _LINK)
            add_partner(add_node(junctions[junction, 2]), slot, True)
        else:
            add_partner(node_of[other], slot, legal & ~(minor[other] | minor[site]))

    def join_waiting(site: int, channel: int) -> None:
        other, later, reach = latest[channel], -1, shortest_intron if crowded(site) else horizon
        while other >= 0:
            junction = junction_of[other]  # its next one that does not end before this site, or -1
            while junction >= 0 and junctions[junction, 1] < positions[site]:
                junction = junction + 1 if junctions[junction + 1, 0] == junctions[junction, 0] else -1
            if channel < _BETWEEN_GENES and (junction >= 0 or positions[site] - positions[other] <= reach):
                join_intron(other, site, junction)
                later = other
            else:
                if not minor[other]:
                    retire(other, channel)
                if later < 0:
                    latest[channel] = earlier[other]
                else:
                    earlier[later] = earlier[other]
                waiting[channel] -= 1
            other = earlier[other]

    def join_tails(site: int, channel: int) -> None:
        stop_set = 0
        while tail_sets[channel] >> stop_set and not minor[site]:
            fits = (tail_sets[channel] >> stop_set & 1 == 1) & (stop_set & stops[site] == 0)
            add_edge(tails[channel, stop_set], _OPEN_INTRON if channel < _BETWEEN_GENES else _INTERGENIC, fits)
            stop_set += 1

    def wait(site: int, channel: int) -> None:
        nonlocal next_junction
        earlier[site], latest[channel] = latest[channel], site
        waiting[channel] += channel >= _FIRST_INTRON
        while junctions[next_junction, 0] < 2 * positions[site]:
            next_junction += 1
        junction, key = next_junction, 2 * positions[site] + (kinds[site] >= _KINDS)
        while junctions[junction, 0] < key:
            junction += 1
        junction_of[site] = junction if junctions[junction, 0] == key else -1

    for site in range(len(positions)):
        if kinds[site] == _KINDS + _WALL:
            continue  # the plus strand's wall serves both
        channel, partners = channel_of(_LEFT[kinds[site]], site), 0
        if max(nodes, edges) + 2 * waiting[channel] + _STOP_SETS + _MOST_PARTNERS + 2 > len(sources):
            return 0
        if channel < _FIRST_INTRON:
            join_exons(site, channel)
        elif site:
            join_waiting(site, channel)
            join_tails(site, channel)
        for partner in range(partners):
            add_edge(partner_nodes[partner], partner_slots[partner])
        node_of[site] = add_node(site_rows[site])
        if kinds[site] == _WALL:
            for channel in range(len(latest)):
                latest[channel], tail_sets[channel], waiting[channel] = -1, 0, 0
        wait(site, channel_of(_RIGHT[kinds[site]], site))
    return nodes
