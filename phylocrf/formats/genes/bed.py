"""Genes as BED12."""

import re
from collections import Counter
from collections.abc import Iterator

from phylocrf.errors import InputError
from phylocrf.formats.files import Source
from phylocrf.formats.genes.gff3 import escape
from phylocrf.formats.tables import MAX_COORDINATE, columns, coordinate, integers, is_data
from phylocrf.genome.genes import Gene, Interval, Transcript, named_transcripts

ROW = "a BED12 row: 12 columns, ending in the lists of block sizes and starts"

_SIZES = re.compile(r"\d+(,\d+)*,?")


def first_rows(source: Source) -> list[list[str]]:
    """The rows of the source's head, or none if it is not BED12."""
    rows = [columns(line) for line in source.first_lines() if is_data(line)]
    is_bed = rows and len(rows[0]) >= 12 and rows[0][5] in ("+", "-", ".") and _SIZES.fullmatch(rows[0][10])
    return rows if is_bed else []


def blocks(fields: list[str]) -> list[Interval]:
    left = coordinate(fields[1])
    sizes_and_starts = zip(integers(fields[10]), integers(fields[11]), strict=True)
    return [(left + start, left + start + size) for size, start in sizes_and_starts]


def coding_part(fields: list[str]) -> Transcript | None:
    """The blocks from thickStart to thickEnd, or None if the row has no such part or no strand."""
    first, last = coordinate(fields[6]), coordinate(fields[7])
    if not 0 <= first <= MAX_COORDINATE or last > MAX_COORDINATE:
        raise ValueError
    clipped = ((max(start, first), min(end, last)) for start, end in sorted(blocks(fields)))
    exons = tuple((start, end) for start, end in clipped if start < end)
    return Transcript(fields[0], fields[5], exons, name=fields[3]) if exons and fields[5] in ("+", "-") else None


def read_bed(source: Source, left_out: Counter[str], utrs: bool) -> Iterator[Transcript]:
    for number, line in source.lines():
        if is_data(line):
            try:
                transcript = coding_part(columns(line))
            except (ValueError, LookupError):
                raise InputError(f"expected {ROW}", source.path, number) from None
            if transcript:
                yield transcript.within(sorted(blocks(columns(line)))) if utrs else transcript
            else:
                left_out["with no coding part or no strand"] += 1


def format_gene(gene: Gene) -> str:
    """A row for each transcript. The score is its probability times 1000."""
    rows = []
    for name, transcript in named_transcripts(gene):
        span, exons = transcript.extent, transcript.whole_exons
        sizes = "".join(f"{end - start}," for start, end in exons)
        starts = "".join(f"{start - span[0]}," for start, _ in exons)
        score = round(1000 * (transcript.score or 0))
        head = transcript.sequence, *span, escape(name), score, transcript.strand
        thick = transcript.start, transcript.end
        rows.append("\t".join(map(str, (*head, *thick, 0, len(exons), sizes, starts))) + "\n")
    return "".join(rows)
