"""The nine columns that GFF3, GTF, GFF2 and hints have in common, and the dialects of the ninth."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from phylocrf.errors import InputError
from phylocrf.formats.files import Source

MAX_COORDINATE = 1 << 40
PHASES = {"0": 0, "1": 1, "2": 2}

_GROUP_KEYS = ("Parent", "transcript_id", "Transcript", "CDS", "name", "ID", "gene_id", "")
"""Where the dialects say which transcript a row is part of."""
_GFF3 = re.compile(r'[\s;]*[^\s=;"]+\s?=')
_GTF_ITEM = re.compile(r'([^\s;"]+)(?:\s+(?:"([^"]*)"|([^\s;]+)))?')


class Row(NamedTuple):
    line: int
    sequence: str
    source: str
    type: str
    start: int
    end: int
    score: str
    strand: str
    phase: str
    attributes: str


def read_rows(source: Source, skip: frozenset[str] = frozenset()) -> Iterator[Row]:
    """The rows of every type not in `skip`, up to any sequences at the end."""
    for line, text in source.lines():
        fields = text.split("\t", 9)
        if len(fields) < 8 or text[0] == "#":
            if text.startswith(("##FASTA", ">")) and line > 1:
                return
            if text.strip() and not text.lstrip().startswith(("#", "track ", "browser ")):
                problem = f"not GFF3 or GTF: expected 9 columns with tabs between them, and found {len(fields)}"
                raise InputError(problem, source.path, line)
        elif fields[2] not in skip and text.strip():
            sequence, origin, kind, first, last, score, strand, phase = map(str.strip, fields[:8])
            try:
                start, end = coordinate(first) - 1, coordinate(last)
            except ValueError:
                problem = f"expected whole numbers in columns 4 and 5, and found {first[:20]!r} and {last[:20]!r}"
                raise InputError(problem, source.path, line) from None
            if max(abs(start), abs(end)) > MAX_COORDINATE:
                raise InputError(f"a coordinate is beyond the limit of {MAX_COORDINATE}", source.path, line)
            attributes = fields[8] if len(fields) > 8 else ""
            if "%" in sequence and _GFF3.match(attributes):
                sequence = unquote(sequence)
            yield Row(line, sequence, origin, kind, start, end, score, strand, phase, attributes)


def coordinate(text: str) -> int:
    """A whole number, also as R and pandas write one: 1e+05 or 100000.0."""
    if not (value := float(text)).is_integer():
        raise ValueError
    return int(value)


def check_interval(row: Row, source: Source) -> None:
    if not 0 <= row.start < row.end:
        problem = f"expected 1 <= start <= end, and found {row.start + 1} and {row.end}"
        raise InputError(problem, source.path, row.line)


def parse_attributes(column: str) -> dict[str, str]:
    """Values as GFF3 writes them: escaped, with commas between those of one key. A lone word is the value of ""."""
    if _GFF3.match(column):
        items = (item.partition("=") for item in column.split(";"))
        return {key.strip(): value.strip() for key, _, value in items if value}
    values: dict[str, list[str]] = {}
    for key, quoted, plain in _GTF_ITEM.findall(column):
        if value := quoted or plain:
            values.setdefault(key, []).append(value.replace("%", "%25").replace(",", "%2C"))
    if not values and column.strip() != ".":
        return {"": column.strip(' ;"')}
    return {key: ",".join(items) for key, items in values.items()}


def split_values(value: str) -> list[str]:
    return [unquote(item.strip()) for item in value.split(",") if item.strip()]


def groups(row: Row, attributes: dict[str, str]) -> list[str]:
    """The names of the transcripts that the row is part of."""
    for key in _GROUP_KEYS:
        if key in attributes and (names := split_values(attributes[key])):
            return names
    return [f"line{row.line}"]
