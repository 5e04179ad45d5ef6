"""Where an informant's bases lie on the target: what it takes to carry its genes over once the MAF has been read."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import msgspec
import numpy as np

from phylocrf.formats.maf import Blocks
from phylocrf.genome.intervals import ranges


class Runs(NamedTuple):
    """One informant's rows in some blocks, and their stretches without a gap."""

    names: list[str]
    """The sequence of each row."""
    spans: bytes
    """int64 (rows, 2): where each row starts and ends in its sequence."""
    table: bytes
    """int64 (runs, 5), as `Blocks.gapless_runs` gives it."""
    matches: bytes
    """A bit for each base of each run."""

    @classmethod
    def of(cls, blocks: Blocks, rows: np.ndarray, names: list[str], guides: np.ndarray, at: np.ndarray) -> Self:
        """The informant's rows and their sequences' names; the target's row for each, and that row's address."""
        table, matches = blocks.gapless_runs(rows, guides, at)
        starts = blocks.rows["start"][rows]
        spans = np.column_stack([starts, starts + blocks.rows["size"][rows]])
        return cls(names, spans.tobytes(), table.tobytes(), np.packbits(matches).tobytes())

    def encode(self) -> bytes:
        return msgspec.msgpack.encode(self)

    @classmethod
    def decode(cls, data: bytes) -> Self:
        return msgspec.msgpack.decode(data, type=cls)

    def rows(self) -> Iterator[tuple[str, list[int]]]:
        return zip(self.names, np.frombuffer(self.spans, np.int64).reshape(-1, 2).tolist(), strict=True)

    def cut(self, offsets: Sequence[int], bounds: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """The pieces that lie between a `wanted` bound and the next. `offsets` give each row's sequence an address.

        Returns int64 (pieces, 5): the leftmost address in the informant and in the target, the length, 1 or -1 for the
        same strand or not, and the bases that match.
        """
        rows, starts, targets, lengths, directions = np.frombuffer(self.table, np.int64).reshape(-1, 5).T
        starts = starts + np.array(offsets, np.int64)[rows]
        firsts = np.maximum(np.searchsorted(bounds, starts, "right") - 1, 0)
        counts = np.searchsorted(bounds, starts + lengths) - firsts
        run = np.repeat(np.arange(len(counts)), counts)
        bound = ranges(firsts, counts)
        run, bound = run[wanted[bound]], bound[wanted[bound]]
        left, right = (np.clip(bounds[at] - starts[run], 0, lengths[run]) for at in (bound, bound + 1))
        matched = np.append(0, np.cumsum(np.unpackbits(np.frombuffer(self.matches, np.uint8)), dtype=np.int64))
        first_bit = (np.cumsum(lengths) - lengths)[run]
        target = targets[run] + np.where(directions[run] > 0, left, lengths[run] - right)
        matches = matched[first_bit + right] - matched[first_bit + left]
        return np.column_stack([starts[run] + left, target, right - left, directions[run], matches])
