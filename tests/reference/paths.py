"""Inference on a lattice by listing its paths."""


def all_paths(lattice, node=None):
    """The edges of every path from the first node to `node`, by default the last."""
    node = len(lattice) - 1 if node is None else node
    if node == 0:
        return [[]]
    edges = range(lattice.offsets[node], lattice.offsets[node + 1])
    return [[*path, edge] for edge in edges for path in all_paths(lattice, lattice.sources[edge])]


def path_score(lattice, path, node_scores, slot_scores):
    return node_scores[0] + sum(node_scores[lattice.targets[edge]] + slot_scores[lattice.slots[edge]] for edge in path)
