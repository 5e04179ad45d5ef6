"""Writes bigWig. The writer of pybigtools is not used, as it loses sequences beyond 65,535."""

import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO

import numpy as np
from isal import isal_zlib

from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, atomic
from phylocrf.genome.intervals import runs
from phylocrf.genome.region import Hint, Span

MAGIC = (struct.pack("<I", 0x888FFC26), struct.pack(">I", 0x888FFC26))
MAX_LENGTH = (1 << 32) - 1
WINDOW = 1 << 20
DECIMALS = 3
"""Values are written with this many, so that neighbours which barely differ make one interval."""

_ZOOMS, _ZOOM_STEP = 5, 4
_MIN_BIN, _MAX_BINS = 256, 1 << 19
"""Bases in a bin, and bins in the finest zoom level, which is held in memory."""
_BRANCHES = 256
_BLOCK_BYTES = 1 << 15
_SUMMARY = "Qdddd"
_HEADER = struct.Struct("<4sHHQQQHHQQIQ" + "IIQQ" * _ZOOMS + _SUMMARY)
"""With the zoom levels' headers and the summary of the whole file."""
_SECTION = struct.Struct("<IIIIIBBH")
_INTERVAL = np.dtype([("start", "<u4"), ("end", "<u4"), ("value", "<f4")])
_BIN = np.dtype(
    [(name, "<u4") for name in ("sequence", "start", "end", "count")]
    + [(name, "<f4") for name in ("min", "max", "sum", "squares")]
)
_BLOCK = np.dtype([("bounds", "<u4", 4), ("offset", "<u8"), ("size", "<u8")])
"""`bounds` are the first sequence and base, and the last sequence and its end."""


def write_bigwig(path: FilePath, lengths: Mapping[str, int], pieces: Iterable[tuple[Span, np.ndarray]]) -> None:
    with bigwig_writer(path, lengths) as add:
        for span, values in pieces:
            add(span, values)


@contextmanager
def bigwig_writer(path: FilePath, lengths: Mapping[str, int]) -> Iterator[Callable[[Span, np.ndarray], None]]:
    """A function that takes a value, or NaN, for each base of a span. Spans come in order, sequence by sequence."""
    if max(lengths.values()) > MAX_LENGTH:
        raise InputError(f"bigWig cannot hold a sequence of over {MAX_LENGTH:,} bases", path)
    with atomic(path) as draft, draft.open("wb") as stream:
        writer = _Writer(stream, lengths)
        yield writer.add
        writer.finish()


class _Writer:
    """The file holds a header, a tree of names, then the data and each zoom level, each followed by its index."""

    def __init__(self, stream: IO[bytes], lengths: Mapping[str, int]) -> None:
        self.stream, self.numbers = stream, {name: number for number, name in enumerate(lengths)}
        self.bin_width = max(_MIN_BIN, sum(lengths.values()) // _MAX_BINS)
        self.bins, self.blocks = bytearray(), bytearray()
        stream.seek(_HEADER.size)
        self._write_names(lengths)
        self.data = stream.tell()
        stream.write(bytes(8))

    def add(self, span: Span, values: np.ndarray) -> None:
        values, number = np.round(values, DECIMALS).astype(np.float32), self.numbers[span.sequence]
        intervals = runs(values, span.start, Hint.NUMBER, 0)[["start", "end", "value"]].astype(_INTERVAL)
        for part in _in_blocks(intervals):
            start, end = int(part["start"][0]), int(part["end"][-1])
            section = _SECTION.pack(number, start, end, 0, 0, 1, 0, len(part))
            self._write_block((number, start, number, end), section + part.tobytes())
        if len(intervals):
            self.bins += _summarise(values, number, span.start, self.bin_width).tobytes()

    def finish(self) -> None:
        stream, sections = self.stream, len(self.blocks) // _BLOCK.itemsize
        index, zooms = self._write_index(), []
        bins = np.frombuffer(self.bins, _BIN)
        extremes = (bins["min"].min(), bins["max"].max()) if len(bins) else (0, 0)
        summary = int(bins["count"].sum()), *extremes, bins["sum"].sum(dtype=float), bins["squares"].sum(dtype=float)
        for level in range(_ZOOMS):
            width, start = self.bin_width * _ZOOM_STEP**level, stream.tell()
            bins = _widen(bins, width)
            stream.write(struct.pack("<I", len(bins)))
            for part in _in_blocks(bins):
                first, last = part[0], part[-1]
                self._write_block((first["sequence"], first["start"], last["sequence"], last["end"]), part.tobytes())
            zooms += [width, 0, start, self._write_index()]
        stream.write(MAGIC[0])
        stream.seek(self.data)
        stream.write(struct.pack("<Q", sections))
        stream.seek(0)
        offsets = _HEADER.size, self.data, index, 0, 0, 0, _HEADER.size - struct.calcsize(_SUMMARY)
        stream.write(_HEADER.pack(MAGIC[0], 4, _ZOOMS, *offsets, _BLOCK_BYTES + _SECTION.size, 0, *zooms, *summary))

    def _write_block(self, bounds: tuple[int, int, int, int], content: bytes) -> None:
        packed = isal_zlib.compress(content, 1)  # three times as fast as zlib, and 5% larger
        self.blocks += struct.pack("<4I2Q", *bounds, self.stream.tell(), len(packed))
        self.stream.write(packed)

    def _write_names(self, lengths: Mapping[str, int]) -> None:
        rows = sorted((name.encode(), self.numbers[name], length) for name, length in lengths.items())
        width = max(len(name) for name, _, _ in rows)
        self.stream.write(struct.pack("<4I2Q", 0x78CA8C91, _BRANCHES, width, 8, len(rows), 0))
        leaves = np.array(rows, [("name", f"S{width}"), ("number", "<u4"), ("length", "<u4")])
        self._write_tree(leaves, lambda under: under[0].tobytes()[:width])

    def _write_index(self) -> int:
        """Index the blocks written since the last index, and return where it begins."""
        blocks, start = np.frombuffer(self.blocks, _BLOCK), self.stream.tell()
        blocks, self.blocks = blocks[np.lexsort(blocks["bounds"].T[::-1])], bytearray()
        whole = _bounds(blocks) if len(blocks) else b""
        self.stream.write(struct.pack("<IIQ16sQII", 0x2468ACE0, _BRANCHES, len(blocks), whole, start, 1, 0))
        self._write_tree(blocks, _bounds)
        return start

    def _write_tree(self, leaves: np.ndarray, key: Callable[[np.ndarray], bytes]) -> None:
        """Root first. An inner item is the `key` of the leaves under it, and the offset of its child node."""
        reach = 1
        while reach * _BRANCHES < len(leaves):
            reach *= _BRANCHES
        while reach > 1:
            keys = [key(leaves[first : first + reach]) for first in range(0, len(leaves), reach)]
            items = np.array([(one, 0) for one in keys], [("key", f"S{len(keys[0])}"), ("child", "<u8")])
            reach //= _BRANCHES
            below = self.stream.tell() + items.nbytes + 4 * -(-len(items) // _BRANCHES)
            items["child"] = below + np.arange(len(items)) * (4 + _BRANCHES * (items if reach > 1 else leaves).itemsize)
            self._write_nodes(items, is_leaf=False)
        self._write_nodes(leaves, is_leaf=True)

    def _write_nodes(self, items: np.ndarray, is_leaf: bool) -> None:
        for first in range(0, max(len(items), 1), _BRANCHES):
            node = items[first : first + _BRANCHES]
            self.stream.write(struct.pack("<BBH", is_leaf, 0, len(node)) + node.tobytes())


def _bounds(blocks: np.ndarray) -> bytes:
    return blocks["bounds"][0, :2].tobytes() + blocks["bounds"][-1, 2:].tobytes()


def _in_blocks(items: np.ndarray) -> Iterator[np.ndarray]:
    size = _BLOCK_BYTES // items.itemsize
    return (items[first : first + size] for first in range(0, len(items), size))


def _summarise(values: np.ndarray, sequence: int, start: int, width: int) -> np.ndarray:
    """The bins that hold a value, cut at the multiples of `width`. The first value is that of base `start`."""
    cuts = np.maximum(np.arange(-(start % width), len(values), width), 0)
    known = ~np.isnan(values)
    filled = np.where(known, values, 0)
    bins = np.empty(len(cuts), _BIN)
    bins["sequence"], bins["start"], bins["end"] = sequence, start + cuts, start + np.append(cuts[1:], len(values))
    bins["min"], bins["max"] = np.fmin.reduceat(values, cuts), np.fmax.reduceat(values, cuts)
    for field, terms in ("count", known), ("sum", filled), ("squares", filled * filled):
        bins[field] = np.add.reduceat(terms, cuts)
    return bins[bins["count"] > 0]


def _widen(bins: np.ndarray, width: int) -> np.ndarray:
    """In order, and merged up to the multiples of `width`."""
    bins = bins[np.lexsort((bins["start"], bins["sequence"]))]
    firsts = np.flatnonzero(np.diff(bins["sequence"].astype(np.int64) << 32 | bins["start"] // width, prepend=-1))
    wider = bins[firsts]
    for field in ("end", "max"):
        wider[field] = np.maximum.reduceat(bins[field], firsts)
    for field in ("count", "sum", "squares"):
        wider[field] = np.add.reduceat(bins[field], firsts)
    wider["min"] = np.minimum.reduceat(bins["min"], firsts)
    return wider
