"""Repeats, from RepeatMasker's .out, from UCSC's table of it, from GFF or from BED."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from phylocrf.errors import InputError
from phylocrf.formats.files import Source
from phylocrf.formats.genes.gff import check_interval, read_rows
from phylocrf.formats.tables import columns, coordinate, is_data
from phylocrf.genome.region import Span

# RepeatMasker's classes, and the words of the Sequence Ontology. A class with a question mark is only a guess.
_TRANSPOSON = re.compile(
    r"(?<![^\W_])(?:LTR|LINE|SINE|(?<!_)DNA|RC|PLE|TIR|MITE|DIRS|Retroposon)(?![^\W_]|\?)"
    r"|(?i:transposon|transposable_element|mobile_(?:genetic_)?element|helitron)"
)
_OUT_HEADER = re.compile(r"\s*(SW\s+perc|bit\s+perc|score\s+div\.|There were no repetitive sequences)")
_OUT_ROW = re.compile(r"\s*\d+(\s+[\d.]+){3}\s+\S+\s+\d+\s+\d+\s+\(-?\d+\)\s")
_UCSC_ROW = re.compile(r"(\d+\t){5}[^\t]+\t\d+\t\d+\t-?\d+\t[-+]\t")
# LTR_retriever and EDTA write a score where the phase should be.
_GFF_ROW = re.compile(r"([^\t]*\t){3}[\d.e+ ]+\t[\d.e+ ]+\t[^\t]*\t ?[-+.?C] ?\t[^\t]*(\t|$)")


class Repeat(NamedTuple):
    span: Span
    is_transposon: bool
    """Whether the file gives it a class of transposons."""


def read_repeats(source: Source) -> Iterator[Repeat]:
    first = next(filter(is_data, source.first_lines()), "")
    if _OUT_HEADER.match(first) or _OUT_ROW.match(first):
        parse, expected = _out_row, "a row of RepeatMasker's .out"
    elif _UCSC_ROW.match(first):
        parse, expected = _ucsc_row, "a row of UCSC's rmsk table"
    elif _GFF_ROW.match(first):
        yield from _read_gff(source)
        return
    else:
        parse, expected = _bed_row, "a sequence, a start and a later end, as in BED"
    for number, line in source.lines():
        if not is_data(line) or _OUT_HEADER.match(line):
            continue
        try:
            span, labels = parse(line)
            if not 0 <= span.start < span.end:
                raise ValueError
        except (ValueError, IndexError):
            raise InputError(f"expected {expected}", source.path, number) from None
        yield Repeat(span, bool(_TRANSPOSON.search(labels)))


def _read_gff(source: Source) -> Iterator[Repeat]:
    for row in read_rows(source, skip=frozenset({"region", "chromosome"})):
        check_interval(row, source)
        yield Repeat(Span(row.sequence, row.start, row.end), bool(_TRANSPOSON.search(f"{row.type} {row.attributes}")))


def _out_row(line: str) -> tuple[Span, str]:
    fields = line.split()
    return Span(fields[4], int(fields[5]) - 1, int(fields[6])), fields[10]


def _ucsc_row(line: str) -> tuple[Span, str]:
    fields = columns(line)
    return Span(fields[5], int(fields[6]), int(fields[7])), fields[11]


def _bed_row(line: str) -> tuple[Span, str]:
    fields = columns(line)
    return Span(fields[0], coordinate(fields[1]), coordinate(fields[2])), " ".join(fields[3:])
