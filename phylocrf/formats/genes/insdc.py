"""The CDS features of GenBank and EMBL files, which Biopython reads."""

import re
import warnings
from collections import Counter
from collections.abc import Container, Iterator
from io import StringIO
from typing import Any

from phylocrf.errors import InputError
from phylocrf.formats.files import Source
from phylocrf.formats.genes.titles import Title, title_of
from phylocrf.genome.genes import Transcript

_FIRST_LINE = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:(?P<genbank>LOCUS )|(?P<embl>ID   ))")
_ODDITIES = {
    "trans_splicing": "trans-splicing",
    "ribosomal_slippage": "ribosomal slippage",
    "transl_except": "translation exception",
    "exception": "translation exception",
}


def format_of(source: Source) -> str | None:
    """Biopython's name for the format, if it is one of the two."""
    return match.lastgroup if (match := _FIRST_LINE.match(source.head)) else None


def read_insdc(
    source: Source, sequences: Container[str], left_out: Counter[str], irregular: Counter[str]
) -> Iterator[tuple[str, Title, Transcript]]:
    """Each coding transcript after its locus tag, if any, and title. Counts those left out or irregular, by reason."""
    for record in _records(source):
        names = record.id, record.name, *record.annotations.get("accessions", ())
        sequence = next((name for name in names if name in sequences), record.id)
        for number, cds in enumerate((feature for feature in record.features if feature.type == "CDS"), 1):
            tags = {key: values[0] for key, values in cds.qualifiers.items()}
            if tags.keys() & {"pseudo", "pseudogene"}:
                left_out["of pseudogenes"] += 1
            elif not cds.location or not cds.location.strand or any(part.ref for part in cds.location.parts):
                left_out["that are not on one strand of one record"] += 1
            else:
                transcript = _transcript(sequence, cds.location, tags, f"{sequence}.cds{number}")
                irregular.update([transcript.oddity] if transcript.oddity else [])
                yield tags.get("locus_tag", ""), title_of(tags), transcript


def _records(source: Source) -> Iterator[Any]:
    from Bio import SeqIO

    lines: list[str] = []
    for number, line in source.lines():
        lines += [line + "\n"] if lines or line.strip() else []
        if line.startswith("//"):
            try:
                with warnings.catch_warnings(action="ignore"):  # about the layout of header lines
                    record = SeqIO.read(StringIO("".join(lines)), format_of(source))
            except Exception as error:  # The parser raises whatever it runs into.
                problem = f"this record cannot be read: {' '.join(str(error).split())[:200]}"
                raise InputError(problem, source.path, number - len(lines) + 1) from None
            lines = []
            yield record
    if lines:
        raise InputError("the last record is cut short: expected a line of //", source.path)


def _transcript(sequence: str, location: Any, tags: dict[str, str], default_name: str) -> Transcript:
    from Bio.SeqFeature import ExactPosition

    parts = sorted((part for part in location.parts if len(part)), key=lambda part: int(part.start))
    exons = tuple((int(part.start), int(part.end)) for part in parts)
    ends = [isinstance(end, ExactPosition) for end in (parts[0].start, parts[-1].end)]
    has_start, has_stop = ends[:: location.strand]
    phase = {"2": 1, "3": 2}.get(tags.get("codon_start", ""), 0)
    oddity = next((oddity for tag, oddity in _ODDITIES.items() if tag in tags), "")
    name, strand = tags.get("protein_id", default_name), "+" if location.strand > 0 else "-"
    return Transcript(sequence, strand, exons, phase, has_start and not phase, has_stop, name, oddity)
