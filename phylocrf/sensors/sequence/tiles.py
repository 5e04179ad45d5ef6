"""The tiles in which the network reads a strand.

They are laid from the 5' end of each sequence and hold that sequence alone. So a base has the same scores in every
region that holds its tile whole, and scores from training can serve in prediction.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from phylocrf.grammar.strand import Strand
from phylocrf.sensors.sequence.markov import HEXAMERS
from phylocrf.sensors.sequence.unet import CELL

# The activations of a tile fit the processor's cache. It is read with context on either side.
_TILE, _CONTEXT = 160 * CELL, 5 * CELL


class Tile(NamedTuple):
    start: int
    end: int
    """The bases of the strand that it scores."""
    lead: int
    """The hexamers before the first of those."""
    hexamers: np.ndarray
    """A whole number of cells, filled up with unknown ones."""


def tiles(strand: Strand) -> Iterator[Tile]:
    for (start, end), origin in zip(strand.pieces.tolist(), strand.origins.tolist(), strict=True):
        for corner in range(start - origin % _TILE, end, _TILE):
            first, last = max(corner - _CONTEXT, start), min(corner + _TILE + _CONTEXT, end)
            filling = (first - corner) % CELL
            hexamers = np.full(filling + last - first + (corner - last) % CELL, HEXAMERS - 1, np.uint16)
            hexamers[filling : filling + last - first] = strand.hexamers[first:last]
            yield Tile(max(corner, start), min(corner + _TILE, end), filling + max(corner, start) - first, hexamers)


def batches(some: Iterable[Tile]) -> Iterator[list[Tile]]:
    """Tiles of one width, as many as make up a whole one."""
    by_width = defaultdict(list)
    for tile in some:
        by_width[len(tile.hexamers)].append(tile)
    for width, alike in by_width.items():
        size = max(_TILE // width, 1)
        yield from (alike[at : at + size] for at in range(0, len(alike), size))
