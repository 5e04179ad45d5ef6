"""A species tree. Nothing here recurses, so any depth will do."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

Node = TypeVar("Node", bound=Hashable)
Branch = tuple[Node, float | None]
"""A child and the length of the branch to it."""


@dataclass(frozen=True)
class Tree:
    """Nodes in post-order, so the root is last. Every ancestor has at least two children."""

    parents: tuple[int, ...]
    """The root's is -1."""
    lengths: tuple[float | None, ...]
    """Of the branch above each node; None where it is not known."""
    names: tuple[str, ...]
    """Empty for an ancestor."""

    @classmethod
    def grown(
        cls, root: Node, branches: Callable[[Node], Iterable[Branch[Node]]], name: Callable[[Node], str]
    ) -> "Tree":
        """The tree below `root`, less nameless leaves. Lengths add up through a node that has one child left."""
        parents: list[int] = []
        lengths: list[float | None] = []
        names: list[str] = []
        path: list[tuple[Node, float | None, Iterator[Branch[Node]], list[int]]]
        path = [(root, None, iter(branches(root)), [])]
        while path:
            node, length, waiting, kept = path[-1]
            if branch := next(waiting, None):
                path.append((*branch, iter(branches(branch[0])), []))
                continue
            path.pop()
            if len(kept) == 1:
                lengths[-1] = None if length is None or lengths[-1] is None else length + lengths[-1]
            elif kept or name(node):
                for child in kept:
                    parents[child] = len(parents)
                parents.append(-1)
                lengths.append(length)
                names.append("" if kept else name(node))
            else:
                continue
            if path:
                path[-1][3].append(len(parents) - 1)
        return cls(tuple(parents), tuple(lengths), tuple(names))

    @property
    def species(self) -> tuple[str, ...]:
        return tuple(name for name in self.names if name)

    def branches(self) -> list[list[Branch[int]]]:
        """For each node, the branches down from it."""
        below: list[list[Branch[int]]] = [[] for _ in self.parents]
        for node, parent in enumerate(self.parents[:-1]):
            below[parent].append((node, self.lengths[node]))
        return below

    def pruned(self, species: Iterable[str]) -> "Tree":
        """The tree of these leaves alone, with the same distances between them."""
        keep = set(species)
        names = [name if name in keep else "" for name in self.names]
        return Tree.grown(len(names) - 1, self.branches().__getitem__, names.__getitem__)

    def rooted_at(self, leaf: str) -> "Tree":
        """The same unrooted tree, with the leaf as the root's last child at distance 0."""
        below, node = self.branches(), self.names.index(leaf)
        root, above = len(below), len(below)
        below.append([(node, 0.0)])
        while (parent := self.parents[node]) >= 0:
            below[parent].remove((node, self.lengths[node]))
            below[above].insert(0, (parent, self.lengths[node]))
            node = above = parent
        return Tree.grown(root, below.__getitem__, (*self.names, "").__getitem__)

    def distances(self, species: Sequence[str]) -> np.ndarray:
        """(species, species): the length of the path between each two leaves. nan where that is not known."""
        under = np.zeros((len(self.parents), len(species)), bool)
        under[[self.names.index(name) for name in species], range(len(species))] = True
        one_way = np.zeros((len(species), len(species)))
        for node, (parent, length) in enumerate(zip(self.parents[:-1], self.lengths, strict=False)):
            under[parent] |= under[node]
            one_way[np.ix_(under[node], ~under[node])] += np.nan if length is None else length
        return one_way + one_way.T

    def newick(self) -> str:
        below: list[list[str]] = [[] for _ in self.parents]
        for node, (parent, length, name) in enumerate(zip(self.parents, self.lengths, self.names, strict=True)):
            text = _quoted(name) if name else f"({','.join(below[node])})"
            below[node].clear()
            below[parent].append(text if length is None else f"{text}:{length:.6g}")
        return text + ";"


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[\w.|+/-]+", name) else "'" + name.replace("'", "''") + "'"
