"""The rows of a GFF3 or GTF file as they stand, so that they can be written again among other genes."""

from collections import defaultdict
from typing import NamedTuple

from phylocrf.formats.files import Source
from phylocrf.formats.genes import bed, insdc
from phylocrf.formats.genes.gff import Row, groups, is_gff3, parse_attributes, read_rows
from phylocrf.genome.genes import Interval
from phylocrf.genome.region import Span


class Passage(NamedTuple):
    """Rows that belong together or overlap, in the file's order."""

    span: Span
    text: str


def read_passages(source: Source) -> tuple[str, list[Passage]]:
    """The format, "gff3" or "gtf", and the passages. Any other format is "", and has none."""
    if insdc.format_of(source) or bed.first_rows(source):
        return "", []
    source.seekable()  # It is read twice.
    rows, lines = list(read_rows(source)), dict(source.lines())
    families: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in rows:
        families[row.sequence, groups(row, parse_attributes(row.attributes))[0]].append(row)
    spans: list[Span] = []
    numbers: list[list[int]] = []
    for span, family in sorted((Span(key[0], *_extent(family)), family) for key, family in families.items()):
        if not spans or spans[-1].sequence != span.sequence or spans[-1].end <= span.start:
            spans.append(span)
            numbers.append([])
        spans[-1] = spans[-1]._replace(end=max(spans[-1].end, span.end))
        numbers[-1] += [row.line for row in family]
    texts = ("".join(f"{lines[number]}\n" for number in sorted(some)) for some in numbers)
    format = "gff3" if any(is_gff3(row.attributes) for row in rows) else "gtf"
    return format, list(map(Passage, spans, texts))


def _extent(rows: list[Row]) -> Interval:
    return min(row.start for row in rows), max(row.end for row in rows)
