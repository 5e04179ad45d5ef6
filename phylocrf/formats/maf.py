"""MAF: a kernel finds and checks the rows of a batch of blocks, and another projects them on the target's bases."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.errors import InputError
from phylocrf.formats.fasta import CODES, NOT_DNA
from phylocrf.formats.files import FilePath, Source, decode
from phylocrf.genome.region import BASE_BITS, GAP, INSERTION_SHIFT, N, T
from phylocrf.phylogeny.columns import number_keys

MAX_BLOCK = 1 << 31
"""Bytes in a block, which is held whole. AnchorWave writes one block for a chromosome."""
LEADING_SHIFT = INSERTION_SHIFT + 2
"""An insertion that opens a block follows a base of another block. It is noted on the base after it, in these bits."""

ROW = np.dtype(
    [(field, "i8") for field in ("line", "block", "name", "start", "size", "strand", "length", "text", "columns")]
    + [("name_start", "i8"), ("name_end", "i8")]
)
"""An `s` line. `start` is on the plus strand, `length` is the whole sequence's, and `text` is an offset."""

_CODES = np.where(np.arange(256) == ord("-"), GAP, CODES).astype(np.uint8)
_COMPLEMENTS = np.where((_CODES & BASE_BITS) < N, _CODES ^ T, _CODES).astype(np.uint8)
_STRANDS = np.stack([_CODES, _COMPLEMENTS])
_FOREIGN = 1 << 32
_TALLY = np.where(_CODES == NOT_DNA, _FOREIGN, _CODES != GAP).astype(np.int64)
"""Summed over a row's text, this counts its bases and shows whether anything else is there."""

_SPACE, _DASH, _PLUS, _ZERO, _A, _S, _HASH = b" -+0as#"
_FINE, _NOT_MAF, _OUTSIDE, _FIELDS, _LETTER, _SIZE, _OVERHANG, _RAGGED = range(8)
_BLOCK_LINE = re.compile(rb"\na[ \t\n]")


@dataclass(frozen=True)
class Blocks:
    """Some whole blocks of a file."""

    path: FilePath
    text: bytes
    rows: np.ndarray
    names: list[str]
    """The distinct source names, by first appearance. A row's `name` is an index into them."""

    def project(self, rows: np.ndarray, guides: np.ndarray) -> np.ndarray:
        """The byte of each of `rows` at each base of its guide, along the guide's plus strand, row after row.

        A row that is its own guide gives the codes of FASTA. Any other gives the bytes of an informant.
        """
        projected = np.empty(self.rows["size"][guides].sum(), np.uint8)
        _project(np.frombuffer(self.text, np.uint8), self.rows, rows, guides, _STRANDS, projected)
        return projected

    def gapless_runs(
        self, rows: np.ndarray, guides: np.ndarray, guide_starts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Where each of `rows` is aligned to its guide without a gap. `guide_starts` are the guides' addresses.

        Returns int64 (runs, 5): the index into `rows`, the leftmost base in the row's sequence, the leftmost address
        in the guide, the length, and 1 or -1 for the same strand or not. Then whether each of their bases matches.
        """
        matches = np.empty(self.rows["size"][rows].sum(), bool)
        runs = _gapless_runs(np.frombuffer(self.text, np.uint8), self.rows, rows, guides, guide_starts, _CODES, matches)
        return runs, matches[: runs[:, 3].sum()]


def read_maf(source: Source) -> Iterator[Blocks]:
    line = 1
    for text in _whole_blocks(source):
        data = np.frombuffer(text, np.uint8)
        line_ends = np.flatnonzero(data == ord("\n"))
        rows = np.empty(min(len(line_ends), len(text) // len("s a 0 0 + 0 -")) + 1, ROW)
        count, fault, index = _scan(data, line_ends, _TALLY, rows)
        if fault:
            culprit = text[line_ends[index - 1] + 1 if index else 0 : line_ends[index]]
            raise InputError(_explain(fault, culprit), source.path, line + index)
        rows = rows[:count]
        rows["line"] += line
        line += len(line_ends)
        if count:
            yield Blocks(source.path, text, rows, _number_names(text, rows))


def _whole_blocks(source: Source) -> Iterator[bytes]:
    held: list[bytes] = []
    size = 0
    for text in source.whole_lines(MAX_BLOCK):
        cut = text.rfind(b"\na")
        while cut >= 0 and not _BLOCK_LINE.match(text, cut):
            cut = text.rfind(b"\na", 0, cut)
        if cut < 0 and not held and not _BLOCK_LINE.match(b"\n" + text[:2]):
            yield text  # No block is open, so another format is refused before more of it is read.
            continue
        if cut >= 0 or _BLOCK_LINE.match(b"\n" + text[:2]):
            yield b"".join([*held, memoryview(text)[: cut + 1]])
            held, size = [], 0
        held.append(text[cut + 1 :])
        size += len(held[-1])
        if size > MAX_BLOCK:
            raise InputError(f"a block is larger than the limit of {MAX_BLOCK >> 20} MB", source.path)
    yield b"".join(held)


def _number_names(text: bytes, rows: np.ndarray) -> list[str]:
    """Replace the hash of each row's name by its index in the list returned."""
    rows["name"], firsts = number_keys(rows["name"].copy())
    return [decode(text[start:end]) for start, end in rows[["name_start", "name_end"]][firsts].tolist()]


def _explain(fault: int, line: bytes) -> str:
    if fault == _NOT_MAF:
        return "not MAF: expected a block that begins with an 'a' line"
    if fault == _OUTSIDE:
        return "an 's' line stands outside any block"
    if fault == _FIELDS:
        return "expected 's name start size strand length text', with whole numbers and a strand of + or -"
    if fault == _RAGGED:
        return "the row has more or fewer columns than the first row of its block"
    _, _, start, size, _, length, text = re.split(rb"[ \t]+", line.strip(b" \t"), maxsplit=6)
    if fault == _LETTER:
        return f"expected DNA or '-', and found {next(chr(byte) for byte in text if _CODES[byte] == NOT_DNA)!r}"
    if fault == _SIZE:
        return f"the row says {int(size)} bases and has {len(text.replace(b'-', b''))}"
    return f"the row ends at {int(start) + int(size)} in a sequence of {int(length)} bases"


@kernel
def _is_blank(byte: int) -> bool:
    return byte == _SPACE or byte == 9


@kernel
def _scan(data: np.ndarray, line_ends: np.ndarray, tally: np.ndarray, rows: np.ndarray) -> tuple[int, int, int]:
    """Fill `rows`, with a hash for each name. Returns their number, a fault, and the index of the faulty line."""
    count, block, in_block = 0, -1, False
    for line in range(len(line_ends)):
        at, end = line_ends[line - 1] + 1 if line else 0, line_ends[line]
        while at < end and _is_blank(data[at]):
            at += 1
        while at < end and _is_blank(data[end - 1]):
            end -= 1
        if at == end:
            in_block = False
        elif at + 1 < end and not _is_blank(data[at + 1]):
            if data[at] != _HASH and not _is_track_line(data, at, end):
                return count, _NOT_MAF, line
        elif data[at] == _A:
            block, in_block = block + 1, True
        elif data[at] == _S:
            row = rows[count]
            row.line, row.block = line, block
            fault = _read_row(data, at + 1, end, tally, rows, count) if in_block else _OUTSIDE
            if not fault and count and rows[count - 1].block == block and rows[count - 1].columns != row.columns:
                fault = _RAGGED
            if fault:
                return count, fault, line
            count += 1
        elif not in_block and data[at] != _HASH:
            return count, _NOT_MAF, line
    return count, _FINE, 0


@kernel
def _is_track_line(data: np.ndarray, at: int, end: int) -> bool:
    word = 0
    for byte in data[at : min(at + 5, end)]:
        word = word << 8 | byte
    return word == 0x747261636B  # "track"


@kernel
def _read_row(data: np.ndarray, at: int, end: int, tally: np.ndarray, rows: np.ndarray, index: int) -> int:
    """Read the fields that follow an `s` into rows[index], and return any fault."""
    row = rows[index]
    for field in range(5):
        while at < end and _is_blank(data[at]):
            at += 1
        first, value, digits = at, 0, True
        radix = 10 if field else 0x100000001B3  # For the name, the same sum is a hash.
        while at < end and not _is_blank(data[at]):
            value = value * radix + data[at] - _ZERO
            digits &= _ZERO <= data[at] <= _ZERO + 9
            at += 1
        if at == end:
            return _FIELDS
        if field == 0:
            row.name, row.name_start, row.name_end = value + ((at - first) << 56), first, at
        elif field == 3:
            if at - first > 1 or (data[first] != _PLUS and data[first] != _DASH):
                return _FIELDS
            row.strand = 1 if data[first] == _PLUS else -1
        elif not digits or at - first > 18:
            return _FIELDS
        elif field == 1:
            row.start = value
        elif field == 2:
            row.size = value
        else:
            row.length = value
    while _is_blank(data[at]):
        at += 1
    row.text, row.columns = at, end - at
    bases = 0
    for byte in data[at:end]:
        bases += tally[byte]
    if bases != row.size or bases >= _FOREIGN:
        return _LETTER if bases >= _FOREIGN else _SIZE
    if row.start + row.size > row.length:
        return _OVERHANG
    if row.strand < 0:
        row.start = row.length - row.start - row.size
    return _FINE


@kernel
def _project(
    data: np.ndarray, table: np.ndarray, rows: np.ndarray, guides: np.ndarray, strands: np.ndarray, out: np.ndarray
) -> None:
    """`strands` (2, 256) holds each byte's code and its complement. Every guide has at least one base."""
    one = np.uint64(1)  # Unsigned indices spare the test for negative ones.
    at = np.uint64(0)
    for index in range(len(rows)):
        row, guide = table[rows[index]], table[guides[index]]
        codes = strands[0 if guide.strand > 0 else 1]
        keep = 255 if rows[index] == guides[index] else BASE_BITS
        first, inserted = at, 0
        column = 0 if guide.strand > 0 else row.columns - 1
        text, guide_text, step = row.text, guide.text, guide.strand
        for _ in range(row.columns):
            code = codes[data[np.uint64(text + column)]] & keep
            if data[np.uint64(guide_text + column)] == _DASH:
                inserted += code != GAP
            else:
                out[at] = code
                if inserted:
                    bits = (inserted - 1) % 3 + 1
                    if at == first:
                        out[at] |= bits << LEADING_SHIFT
                    else:
                        out[at - one] |= bits << INSERTION_SHIFT
                    inserted = 0
                at += one
            column += step
        if inserted:
            out[at - one] |= ((inserted - 1) % 3 + 1) << INSERTION_SHIFT


@kernel
def _gapless_runs(
    data: np.ndarray,
    table: np.ndarray,
    rows: np.ndarray,
    guides: np.ndarray,
    guide_starts: np.ndarray,
    codes: np.ndarray,
    matches: np.ndarray,
) -> np.ndarray:
    """Walks each row along the plus strand of its sequence."""
    runs, count, aligned = np.empty((64, 5), np.int64), 0, np.uint64(0)
    for index in range(len(rows)):
        row, guide = table[rows[index]], table[guides[index]]
        text, guide_text = (
            data[row.text :][: row.columns][:: row.strand],
            data[guide.text :][: row.columns][:: row.strand],
        )
        direction, at = row.strand * guide.strand, row.start
        guide_at, column = guide_starts[index] + (0 if direction > 0 else guide.size - 1), 0
        while column < len(text):
            length = 0
            while column < len(text):
                base, guide_base = codes[text[column]] & BASE_BITS, codes[guide_text[column]] & BASE_BITS
                column += 1
                if base != GAP and guide_base != GAP:
                    matches[aligned] = base == guide_base and base < N
                    aligned, length = aligned + np.uint64(1), length + 1
                elif base != guide_base:
                    break
            if length:
                if count == len(runs):
                    runs = np.concatenate((runs, runs))
                runs[count] = index, at, guide_at - (length - 1) * (direction < 0), length, direction
                count += 1
            at += length + (base != GAP)
            guide_at += direction * (length + (guide_base != GAP))
    return runs[:count].copy()
