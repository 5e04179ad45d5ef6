"""GenBank and EMBL flat files, which Biopython writes: one record for each sequence, with its letters."""

import logging
import warnings
from collections.abc import Container, Iterable
from typing import IO, Any

from phylocrf.errors import InputError
from phylocrf.formats.genes.features import Entry, Feature, Submission
from phylocrf.formats.genes.locations import Location, gaps
from phylocrf.formats.genes.products import plain_text

log = logging.getLogger(__name__)


def write_genbank(entries: Iterable[Entry], stream: IO[str], submission: Submission) -> None:
    for entry in entries:
        stream.write(_record(entry, submission, "genbank", ("transcript_id",)))


def write_embl(entries: Iterable[Entry], stream: IO[str], submission: Submission) -> None:
    """ENA gives out accessions and protein IDs itself, and reads a sequence's name from the `AC *` line."""
    if submission.locus_tag != submission.locus_tag.upper():
        log.warning("ENA registers only locus tag prefixes in upper case, unlike %s", submission.locus_tag)
    for entry in entries:
        if ";" in entry.sequence:
            raise InputError(f"EMBL cannot hold a sequence name with a semicolon: {entry.sequence}")
        text = _record(entry, submission, "embl", ("protein_id", "transcript_id"))
        stream.write(text.replace("\nXX\nDE   ", f"\nXX\nAC * _{entry.sequence}\nXX\nDE   ", 1))


def _record(entry: Entry, submission: Submission, format: str, hidden: Container[str]) -> str:
    from Bio import BiopythonWarning
    from Bio.Seq import Seq
    from Bio.SeqRecord import SeqRecord

    name, organism = entry.sequence, plain_text(submission.organism)
    whole = Location("+", ((0, len(entry.letters)),))
    features = [Feature("source", whole, [("organism", organism), ("mol_type", "genomic DNA")]), *entry.features]
    for start, end in gaps(entry.letters):
        features.append(Feature("gap", Location("+", ((start, end),)), [("estimated_length", str(end - start))]))
    record = SeqRecord(Seq(entry.letters), name, name, f"{organism} {name}")
    record.annotations = {"molecule_type": "genomic DNA", "topology": "linear", "organism": organism}
    record.features = [_feature(feature, hidden) for feature in features]
    with warnings.catch_warnings(action="ignore", category=BiopythonWarning):  # that a long name widens its line
        return record.format(format)


def _feature(feature: Feature, hidden: Container[str]) -> Any:
    from Bio.SeqFeature import AfterPosition, BeforePosition, CompoundLocation, SeqFeature, SimpleLocation

    location = feature.location
    step = 1 if location.strand == "+" else -1
    parts = [
        SimpleLocation(
            BeforePosition(start) if location.open_left and start == location.start else start,
            AfterPosition(end) if location.open_right and end == location.end else end,
            step,
        )
        for start, end in location.spans[::step]
    ]
    qualifiers: dict[str, list[str]] = {}
    for key, value in feature.qualifiers:
        if key not in hidden and (key != "protein_id" or feature.key == "CDS"):
            qualifiers.setdefault(key, []).append(value)
    return SeqFeature(CompoundLocation(parts) if len(parts) > 1 else parts[0], feature.key, qualifiers=qualifiers)
