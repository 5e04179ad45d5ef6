"""Sums, maxima and samples over all paths through a weighted acyclic graph.

A path runs from the first node to the last. Its score is the sum of `node_scores` over its nodes and of `slot_scores`
over its edges' slots, so that edges which always score alike share one number.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phylocrf.compiled import kernel

# An edge this far below the best into its node adds less than float64 can hold, so its exp is skipped.
_NEGLIGIBLE = -36.0


@dataclass(frozen=True)
class Lattice:
    """Nodes are numbered in topological order; the edges into node v are `offsets[v]` up to `offsets[v + 1]`."""

    offsets: np.ndarray
    """int32 (nodes + 1,)"""
    sources: np.ndarray
    """int32 (edges,)"""
    slots: np.ndarray
    """int32 (edges,)"""

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def targets(self) -> np.ndarray:
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.offsets))

    def posterior(self, node_scores: np.ndarray, slot_scores: np.ndarray) -> "Posterior":
        shares = np.empty(len(self.sources))
        log_z = _forward(self.offsets, self.sources, self.slots, node_scores, slot_scores, shares)
        nodes, slots = np.zeros(len(self)), np.zeros(len(slot_scores))
        _backward(self.offsets, self.sources, self.slots, shares, nodes, slots)
        return Posterior(self, log_z, shares, nodes, slots)

    def best_path(self, node_scores: np.ndarray, slot_scores: np.ndarray) -> np.ndarray:
        """The edges of the highest-scoring path, first to last."""
        arrival = _viterbi(self.offsets, self.sources, self.slots, node_scores, slot_scores)
        return _trace(self.offsets, self.sources, self.slots, node_scores, slot_scores, arrival)

    def near_best(self, node_scores: np.ndarray, slot_scores: np.ndarray, limit: float) -> np.ndarray:
        """Whether the best path through each node falls short of the best of all by less than the limit."""
        arrival = _viterbi(self.offsets, self.sources, self.slots, node_scores, slot_scores)
        return _slack(self.offsets, self.sources, self.slots, node_scores, slot_scores, arrival, limit) < limit


@dataclass(frozen=True)
class Posterior:
    """The distribution that gives a path the probability exp(score) / Z."""

    lattice: Lattice
    log_z: float
    shares: np.ndarray
    """For each edge, the probability that a path through its end node arrives by it."""
    nodes: np.ndarray
    """The probability of passing through each node."""
    slots: np.ndarray
    """The expected number of edges of each slot."""

    @cached_property
    def edges(self) -> np.ndarray:
        return self.shares * self.nodes[self.lattice.targets]

    def probability(self, edges: np.ndarray) -> float:
        """The probability of taking all of these consecutive edges."""
        return float(self.nodes[self.lattice.targets[edges[-1]]] * self.shares[edges].prod())

    def sample(self, random: np.random.Generator) -> np.ndarray:
        """The edges of one path drawn from the distribution, first to last."""
        return _sample(self.lattice.offsets, self.lattice.sources, self.shares, random.random(len(self.lattice)))


@kernel
def _forward(
    offsets: np.ndarray,
    sources: np.ndarray,
    slots: np.ndarray,
    node_scores: np.ndarray,
    slot_scores: np.ndarray,
    shares: np.ndarray,
) -> float:
    """alpha[v] = node[v] + log sum over edges (u, v) of exp(alpha[u] + slot). Fills `shares`; returns log Z."""
    alpha = np.empty(len(node_scores))
    alpha[0] = node_scores[0]
    for node in range(1, len(alpha)):
        first, last = offsets[node], offsets[node + 1]
        top = -np.inf
        for edge in range(first, last):
            shares[edge] = alpha[sources[edge]] + slot_scores[slots[edge]]
            top = max(top, shares[edge])
        total = 0.0
        for edge in range(first, last):
            below = shares[edge] - top  # nan, and so no share, where the node cannot be reached
            shares[edge] = 1.0 if below == 0 else np.exp(below) if below > _NEGLIGIBLE else 0.0
            total += shares[edge]
        alpha[node] = top + node_scores[node]
        if total > 1:
            alpha[node] += np.log(total)
            for edge in range(first, last):
                shares[edge] /= total
    return alpha[-1]


@kernel
def _backward(
    offsets: np.ndarray,
    sources: np.ndarray,
    slots: np.ndarray,
    shares: np.ndarray,
    node_marginals: np.ndarray,
    slot_marginals: np.ndarray,
) -> None:
    """p[u] = sum over edges (u, v) of share * p[v], added into the two zeroed arrays."""
    node_marginals[-1] = 1.0
    for node in range(len(node_marginals) - 1, 0, -1):
        through = node_marginals[node]
        if through > 1e-30:  # also keeps slow subnormal numbers out
            for edge in range(offsets[node], offsets[node + 1]):
                node_marginals[sources[edge]] += through * shares[edge]
                slot_marginals[slots[edge]] += through * shares[edge]


@kernel
def _viterbi(
    offsets: np.ndarray, sources: np.ndarray, slots: np.ndarray, node_scores: np.ndarray, slot_scores: np.ndarray
) -> np.ndarray:
    """best[v] = node[v] + max over edges (u, v) of (best[u] + slot)."""
    best = np.empty(len(node_scores))
    best[0] = node_scores[0]
    for node in range(1, len(best)):
        top = -np.inf
        for edge in range(offsets[node], offsets[node + 1]):
            score = best[sources[edge]] + slot_scores[slots[edge]]
            top = score if score > top else top
        best[node] = top + node_scores[node]
    return best


@kernel
def _trace(
    offsets: np.ndarray,
    sources: np.ndarray,
    slots: np.ndarray,
    node_scores: np.ndarray,
    slot_scores: np.ndarray,
    best: np.ndarray,
) -> np.ndarray:
    """Walk back from the last node along the edges that gave `best`."""
    path = np.empty(len(node_scores), np.int32)
    node, step = len(path) - 1, len(path)
    while node > 0:
        top, chosen = -np.inf, offsets[node]
        for edge in range(offsets[node], offsets[node + 1]):
            score = best[sources[edge]] + slot_scores[slots[edge]]
            if score > top:
                top, chosen = score, edge
        step -= 1
        path[step], node = chosen, sources[chosen]
    return path[step:]


@kernel
def _slack(
    offsets: np.ndarray,
    sources: np.ndarray,
    slots: np.ndarray,
    node_scores: np.ndarray,
    slot_scores: np.ndarray,
    best: np.ndarray,
    limit: float,
) -> np.ndarray:
    """slack[u] = min over edges (u, v) of (slack[v] + what the edge loses against the best way into v).

    Slack only grows, so a node at or above the limit is passed over, and only values below it are exact.
    """
    slack = np.empty(len(best))
    slack[:] = np.inf
    slack[-1] = 0.0
    for node in range(len(best) - 1, 0, -1):
        if slack[node] < limit:
            budget = slack[node] + best[node] - node_scores[node]
            for edge in range(offsets[node], offsets[node + 1]):
                source = sources[edge]
                loss = budget - best[source] - slot_scores[slots[edge]]
                slack[source] = loss if loss < slack[source] else slack[source]
    return slack


@kernel
def _sample(offsets: np.ndarray, sources: np.ndarray, shares: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """Walk back from the last node, taking each edge with its share. `uniform` has one draw for each node."""
    path = np.empty(len(uniform), np.int32)
    node, step = len(path) - 1, len(path)
    while node > 0:
        edge, left = offsets[node], uniform[node]
        while edge + 1 < offsets[node + 1] and left >= shares[edge]:
            left -= shares[edge]
            edge += 1
        step -= 1
        path[step], node = edge, sources[edge]
    return path[step:]
