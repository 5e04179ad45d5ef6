"""A species tree."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tree:
    """Nodes in post-order, so the root is last."""

    parents: tuple[int, ...]
    """The root's is -1."""
    lengths: tuple[float | None, ...]
    """Of the branch above each node; None where it is not known."""
    names: tuple[str, ...]
    """Empty for an ancestor."""

    @property
    def species(self) -> tuple[str, ...]:
        return tuple(name for name in self.names if name)
