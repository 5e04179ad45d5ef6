"""The nine columns that GFF3, GTF, GFF2 and hints have in common, and the dialects of the ninth."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from phylocrf.errors import InputError
from phylocrf.formats.files import Source
from phylocrf.formats.names import listing
from phylocrf.formats.tables import MAX_COORDINATE, coordinate

PHASES = {"0": 0, "1": 1, "2": 2}

_GROUP_KEYS = ("Parent", "transcript_id", "Transcript", "CDS", "name", "ID", "gene_id", "")
"""Where the dialects say which transcript a row is part of."""
SO_TERMS = {
    "SO:0000039": "match_part",
    "SO:0000104": "polypeptide",
    "SO:0000147": "exon",
    "SO:0000188": "intron",
    "SO:0000234": "mRNA",
    "SO:0000316": "CDS",
    "SO:0000318": "start_codon",
    "SO:0000319": "stop_codon",
    "SO:0000336": "pseudogene",
    "SO:0000343": "match",
    "SO:0000349": "protein_match",
    "SO:0000516": "pseudogenic_transcript",
    "SO:0000668": "EST_match",
    "SO:0000673": "transcript",
    "SO:0000689": "cDNA_match",
    "SO:0000704": "gene",
}
"""GFF3 allows a type's accession in the Sequence Ontology in place of its name."""
EXONERATE_LOG = "Command line: ["
"""How exonerate's output begins. Its GFF rows lie among other text."""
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
    places: dict[tuple[str, str], tuple[int, int]] = {}
    repeated: dict[str, int] = {}
    alignment, last_transcript = 0, (0, "")
    for row in _parse_rows(source, skip):
        if row.source.startswith("exonerate:"):  # Its rows have no IDs: they follow their alignment's gene row.
            alignment = row.line if row.type == "gene" else alignment
            row = row if is_gff3(row.attributes) else row._replace(attributes=f"Parent=alignment{alignment}")
        elif row.type in ("mRNA", "transcript") and "trans-splicing" not in row.attributes:
            attributes = parse_attributes(row.attributes)
            name = attributes.get("ID") or attributes.get("transcript_id") or attributes.get("", "")
            continues = last_transcript == (row.line - 1, name)  # One feature may take several rows.
            if name and places.setdefault((row.sequence, name), row[4:6]) != row[4:6] and not continues:
                repeated.setdefault(name, row.line)
            last_transcript = row.line, name
        yield row
    if repeated:
        raise repeated_ids(list(repeated), source, min(repeated.values()))


def repeated_ids(names: list[str], source: Source, line: int | None = None) -> InputError:
    problem = f"different transcripts of one sequence share an ID ({listing(names)})"
    return InputError(f"{problem}: if files were joined, give each its own IDs", source.path, line)


def _parse_rows(source: Source, skip: frozenset[str]) -> Iterator[Row]:
    has_other_text = source.head.startswith(EXONERATE_LOG.encode())
    for line, text in source.lines():
        fields = text.split("\t", 9)
        if len(fields) < 8 or text[0] == "#":
            if text.startswith(("##FASTA", ">")) and line > 1:
                return
            if text.strip() and not has_other_text and not text.lstrip().startswith(("#", "track ", "browser ")):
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
            if "%" in sequence and is_gff3(attributes):
                sequence = unquote(sequence)
            yield Row(line, sequence, origin, SO_TERMS.get(kind, kind), start, end, score, strand, phase, attributes)


def check_interval(row: Row, source: Source) -> None:
    if not 0 <= row.start < row.end:
        problem = f"expected 1 <= start <= end, and found {row.start + 1} and {row.end}"
        raise InputError(problem, source.path, row.line)


def is_gff3(column: str) -> bool:
    return bool(_GFF3.match(column))


def parse_attributes(column: str) -> dict[str, str]:
    """Values as GFF3 writes them: escaped, with commas between those of one key. A lone word is the value of ""."""
    if is_gff3(column):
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
        # Older RefSeq files give this one name to all transcripts that have none.
        if key in attributes and (names := split_values(attributes[key])) and names != ["unknown_transcript_1"]:
            return names
    return [f"line{row.line}"]
