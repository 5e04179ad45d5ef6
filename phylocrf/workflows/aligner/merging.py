"""Pairwise alignments of several informants to one stretch of the target, merged into blocks of a MAF."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phylocrf.formats.files import Source
from phylocrf.formats.maf import read_maf
from phylocrf.genome.intervals import ranges
from phylocrf.genome.region import Span
from phylocrf.genome.windows import core

_DASH = ord("-")
_UPPER = bytes(range(256)).upper()
_COMPLEMENT = _UPPER.translate(bytes.maketrans(b"ACGT", b"TGCA"))


class Pairwise(NamedTuple):
    """One alignment, along the target's plus strand."""

    start: int
    end: int
    """In the window of the target that was LAST's query."""
    target_text: bytes
    text: bytes
    source: str
    source_start: int
    """As a MAF has it: along `strand`."""
    strand: str
    source_length: int


def read_pairwise(path: Path, sources: Sequence[str]) -> dict[int, list[Pairwise]]:
    """LAST's alignments of each query, in order. Its files number the queries, and the `sources` that they align to."""
    found: dict[int, list[Pairwise]] = defaultdict(list)
    for blocks in read_maf(Source(path)):
        rows = blocks.rows[["name", "start", "size", "strand", "length", "text", "columns"]].tolist()
        for informant, target in zip(rows[::2], rows[1::2], strict=True):
            source, at, size, _, length, offset, columns = informant
            query, start, target_size, strand, _, target_offset, _ = target
            texts = [blocks.text[first : first + columns][::strand] for first in (target_offset, offset)]
            text = texts[1].translate(_UPPER if strand > 0 else _COMPLEMENT)
            place = (at, "+") if strand > 0 else (length - at - size, "-")
            name = sources[int(blocks.names[source])]
            pair = Pairwise(start, start + target_size, texts[0], text, name, *place, length)
            found[int(blocks.names[query])].append(pair)
    return {query: sorted(pairs) for query, pairs in found.items()}


def merged_blocks(
    source: str,
    length: int,
    window: Span,
    letters: np.ndarray,
    informants: Mapping[str, Sequence[Pairwise]],
    covered: Counter[str],
) -> Iterator[bytes]:
    """Blocks that tile the core of a window, whose `letters` are given, in a sequence of this name and length.

    A block begins wherever an alignment does or has ended. Adds the target bases under each informant's alignments to
    `covered`.
    """
    kept = core(window, length)
    kept_start, kept_end = kept.start - window.start, kept.end - window.start
    columns, texts = _laid_out(letters, list(informants.values()))
    ends = [end for pairs in informants.values() for pair in pairs for end in pair[:2]]
    cuts = np.unique([0, kept_start, kept_end, len(letters), *ends])
    rows: list[list[bytes]] = [[] for _ in cuts[1:]]
    places, bounds = cuts.tolist(), columns[cuts].tolist()
    inside = range(places.index(kept_start), places.index(kept_end))
    for text, (informant, pairs) in zip(texts[1:], informants.items(), strict=True):
        spans = np.searchsorted(cuts, [pair[:2] for pair in pairs]).tolist()
        for pair, (first, last) in zip(pairs, spans, strict=True):
            at = pair.source_start
            for block in range(first, last):
                piece = text[bounds[block] : bounds[block + 1]]
                size = len(piece) - piece.count(_DASH)
                if size and block in inside:
                    rows[block].append(_row(pair.source, at, size, pair.strand, pair.source_length, piece))
                    covered[informant] += places[block + 1] - places[block]
                at += size
    for block in inside:
        start, size = window.start + places[block], places[block + 1] - places[block]
        target_row = _row(source, start, size, "+", length, texts[0][bounds[block] : bounds[block + 1]])
        yield b"".join([b"a\n", target_row, *rows[block], b"\n"])


def _laid_out(letters: np.ndarray, informants: Sequence[Sequence[Pairwise]]) -> tuple[np.ndarray, list[bytes]]:
    """The column of each target base and of the end, and the text of the target and of each informant.

    The insertions of different informants after one base share columns, without being aligned to each other.
    """
    widths, placed = np.ones(len(letters), np.int64), []
    for pairs in informants:
        is_base = np.frombuffer(b"".join(pair.target_text for pair in pairs), np.uint8) != _DASH
        starts, ends = np.array([pair[:2] for pair in pairs], np.int64).reshape(-1, 2).T
        bases = ranges(starts, ends - starts)
        pair_columns = np.flatnonzero(is_base)
        pair_widths = np.diff(pair_columns, append=len(is_base))
        widths[bases] = np.maximum(widths[bases], pair_widths)
        placed.append((bases, pair_columns, pair_widths))
    columns = np.append(0, widths.cumsum())
    texts = np.full((1 + len(informants), columns[-1]), _DASH, np.uint8)
    texts[0, columns[:-1]] = letters
    for text, pairs, (bases, pair_columns, pair_widths) in zip(texts[1:], informants, placed, strict=True):
        shifts = np.repeat(columns[bases] - pair_columns, pair_widths)
        text[shifts + np.arange(len(shifts))] = np.frombuffer(b"".join(pair.text for pair in pairs), np.uint8)
    return columns, [text.tobytes() for text in texts]


def _row(source: str, start: int, size: int, strand: str, length: int, text: bytes) -> bytes:
    return f"s {source} {start} {size} {strand} {length} ".encode() + text + b"\n"
