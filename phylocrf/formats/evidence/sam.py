"""Spliced reads in SAM, BAM and CRAM, in any order and with no index. A kernel decodes BAM as it streams by."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.errors import InputError
from phylocrf.formats.evidence.records import (
    LONG_READ,
    STRANDS,
    TRANSCRIPTS,
    EvidenceRecord,
    RecordBatch,
    in_batches,
    parse_table,
    spliced,
)
from phylocrf.formats.files import MAX_LINE, FilePath, Source, decode
from phylocrf.formats.tables import integers
from phylocrf.genome.region import RECORD, Hint

log = logging.getLogger(__name__)

BAM_MAGIC = b"BAM\1"
CIGAR = re.compile(r"\*|(\d+[MIDNSHP=X])+")
MAX_HEADER = 1 << 30

_REVERSED, _SECOND_MATE = 0x10, 0x80
_UNUSED = 0x4 | 0x100 | 0x200
"""Unmapped, secondary or failed."""
_STEP = re.compile(r"(\d+)([MDN=X])")
_STRAND_TAG = re.compile(r"\t(XS|ts):A:([+-])")
_LEFT_OUT = "%s: left out %d unmapped, secondary or failed reads"
_CRAM_OPTIONS: Any = [b"required_fields=0x82e", b"decode_md=0"]
"""The flag, sequence, position, CIGAR and tags. Without the reads' bases, htslib needs no reference genome."""

_FIXED = 36
"""Bytes of a BAM record before its name."""
_SKIP, _CLIP = 3, 4
_ADVANCING = 0b110001101
"""A bit for each of BAM's operations M, D, N, = and X."""
_XS, _TS, _CG = (int.from_bytes(tag, "little") for tag in (b"XSA", b"tsA", b"CGB"))
_WIDTHS = np.zeros(256, np.int64)
_WIDTHS[list(b"AcCsSiIf")] = 1, 1, 1, 2, 2, 4, 4, 4
_ARRAY, _PLUS, _MINUS = b"B+-"
_INTRON, _COVERAGE, _CHAIN = int(Hint.INTRON), int(Hint.COVERAGE), int(Hint.CHAIN)


def read_sam(source: Source) -> Iterator[RecordBatch]:
    return read_rows((line for line in source.lines() if not line[1].startswith("@")), source.path)


def read_cram(source: Source) -> Iterator[RecordBatch]:
    import pysam

    copy = source.seekable()
    try:
        pysam.samtools.quickcheck("-u", f"/dev/fd/{copy.fileno()}")
        with pysam.AlignmentFile(source.seekable(), "rc", check_sq=False, format_options=_CRAM_OPTIONS) as reads:
            yield from read_rows(enumerate((read.to_string() for read in reads), 1), source.path)
    except (OSError, ValueError, pysam.SamtoolsError):
        raise InputError("the CRAM file is damaged or cut short", source.path) from None


def read_rows(lines: Iterable[tuple[int, str]], path: FilePath) -> Iterator[RecordBatch]:
    unused = 0

    def parse(line: str) -> Iterator[EvidenceRecord]:
        nonlocal unused
        _, flag, sequence, position, _, cigar, rest = line.split("\t", 6)
        if not CIGAR.fullmatch(cigar):
            raise ValueError
        if int(flag) & _UNUSED or "*" in (cigar, sequence):
            unused += 1
            return
        if "\tCG:B:I," in rest:
            codes = integers(rest.partition("\tCG:B:I,")[2].partition("\t")[0])
            cigar = "".join(f"{code >> 4}{'MIDNSHP=X'[code & 15]}" for code in codes)
        edges = [int(position) - 1] * 2
        for length, operation in _STEP.findall(cigar):
            end = edges[-1] + int(length)
            edges[-1:] = [edges[-1], end, end] if operation == "N" else [end]
        strand = 0
        if len(edges) > 2 and (tag := _STRAND_TAG.search(rest)):
            strand = STRANDS[tag[2]] * (-1 if tag[1] == "ts" and int(flag) & _REVERSED else 1)
        direction = 1 if bool(int(flag) & _REVERSED) == bool(int(flag) & _SECOND_MATE) else -1
        yield from spliced(sequence, list(zip(edges[::2], edges[1::2], strict=True)), strand, direction)

    for batch in in_batches(TRANSCRIPTS, parse_table(lines, parse, "a SAM row with a position and a CIGAR", path)):
        yield replace(batch, oriented=True)
    if unused:
        log.info(_LEFT_OUT, path, unused)


def read_bam(source: Source) -> Iterator[RecordBatch]:
    chunks = source.chunks()
    names, held = _read_header(chunks, source)
    unused = 0
    for chunk in chain([b""], chunks):
        held += chunk
        # A CIGAR operation gives at most two records for its four bytes. Untouched pages cost nothing.
        records, sequences = np.empty(len(held) // 2, RECORD), np.empty(len(held) // 2, np.int64)
        used, count, skipped = _decode(np.frombuffer(held, np.uint8), len(names), _WIDTHS, records, sequences)
        if used < 0:
            raise InputError("the BAM file is damaged", source.path)
        held, unused = held[used:], unused + skipped
        made = records[:count].view(np.uint8).copy().view(RECORD)  # as bytes, since numpy copies field by field
        yield RecordBatch(TRANSCRIPTS, names, sequences[:count].copy(), made, oriented=True)
    if held:
        raise InputError("the BAM file is cut short", source.path)
    if unused:
        log.info(_LEFT_OUT, source.path, unused)


def _read_header(chunks: Iterator[bytes], source: Source) -> tuple[list[str], bytes]:
    """The names of the sequences, and what has been read beyond them."""
    held, at = bytearray(), len(BAM_MAGIC)

    def take(size: int) -> bytes:
        nonlocal at
        at += size
        while len(held) < at:
            if at > MAX_HEADER or not (chunk := next(chunks, b"")):
                raise InputError("the BAM header is damaged or cut short", source.path)
            held.extend(chunk)
        return bytes(held[at - size : at])

    def number() -> int:
        return int.from_bytes(take(4), "little")

    take(number())
    names = [decode(take(number() + 4)[:-5]) for _ in range(number())]
    return names, bytes(held[at:])


@kernel
def _number(data: np.ndarray, at: int, width: int) -> int:
    value = 0
    for place in range(width):
        value |= int(data[np.uint64(at + place)]) << 8 * place
    return value


@kernel
def _find_tag(data: np.ndarray, at: int, end: int, widths: np.ndarray, wanted: int) -> int:
    """Where in data[at:end] the value of the wanted tag begins, or 0."""
    while at + 4 <= end:
        tag, kind = _number(data, at, 3), data[at + 2]
        at += 3
        if tag == wanted:
            return at
        if widths[kind]:
            at += widths[kind]
        elif kind == _ARRAY and at + 5 <= end:
            at += 5 + widths[data[at]] * _number(data, at + 1, 4)
        else:
            while at < end and data[at]:
                at += 1
            at += 1
    return 0


@kernel
def _tagged_strand(data: np.ndarray, tags: int, end: int, widths: np.ndarray, flag: int) -> int:
    """The transcript's strand by the tags in data[tags:end], or 0. The tag ts is relative to the read."""
    at, sign = _find_tag(data, tags, end, widths, _XS), 1
    if not at:
        at, sign = _find_tag(data, tags, end, widths, _TS), -1 if flag & _REVERSED else 1
    return sign * (int(data[at] == _PLUS) - int(data[at] == _MINUS)) if at else 0


@kernel
def _add_record(records: np.ndarray, index: int, start: int, end: int, hint: int, strand: int) -> int:
    record = records[index]
    record.start, record.end, record.hint, record.strand, record.value = start, end, hint, strand, 1
    return index + (end > start)


@kernel
def _decode(
    data: np.ndarray, known: int, widths: np.ndarray, records: np.ndarray, sequences: np.ndarray
) -> tuple[int, int, int]:
    """Decode the whole reads in `data`. Returns the bytes used (-1 if damaged), the records made, and reads unused."""
    at, count, unused = 0, 0, 0
    while at + _FIXED <= len(data):
        end = at + 4 + _number(data, at, 4)
        sequence, start = _number(data, at + 4, 4), _number(data, at + 8, 4)
        steps, flag, bases = _number(data, at + 16, 2), _number(data, at + 18, 2), _number(data, at + 20, 4)
        cigar = at + _FIXED + int(data[at + 12])
        tags = cigar + 4 * steps + (bases + 1) // 2 + bases
        if tags > end or end - at > 4 * MAX_LINE:
            return -1, count, unused
        if end > len(data):
            break
        at = end
        if steps and _number(data, cigar, 4) == bases << 4 | _CLIP:  # A CIGAR of over 65,535 steps is in the tag CG.
            cigar = _find_tag(data, tags, end, widths, _CG) + 5
            steps = _number(data, cigar - 4, 4) if tags < cigar <= end else 0
            if steps and cigar + 4 * steps > end:
                return -1, count, unused
        if flag & _UNUSED or sequence >= known or not steps:
            unused += 1
            continue
        first, left, position, strand, introns, skipped = count, start, start, 0, 0, 0
        direction = 1 if bool(flag & _REVERSED) == bool(flag & _SECOND_MATE) else -1
        for step in range(steps):
            code = _number(data, cigar + 4 * step, 4)
            length = (code >> 4) * (_ADVANCING >> (code & 15) & 1)
            if code & 15 == _SKIP:
                if count == first:
                    strand = _tagged_strand(data, tags, end, widths, flag)
                count = _add_record(records, count, start, position, _COVERAGE, direction)
                count = _add_record(records, count, position, position + length, _INTRON, strand)
                start, introns, skipped = position + length, introns + (length > 0), skipped + length
            position += length
        count = _add_record(records, count, start, position, _COVERAGE, direction)
        if introns and position - left - skipped >= LONG_READ:
            count = _add_record(records, count, left, position, _CHAIN, strand)
            records[count - 1].value = introns
        for index in range(first, count):
            sequences[index] = sequence
    return at, count, unused
