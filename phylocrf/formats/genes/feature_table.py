"""NCBI's five-column feature table, which table2asn joins with the genome's FASTA file."""

import logging
import re
from collections.abc import Iterable, Iterator
from typing import IO

from phylocrf.formats.genes.features import Entry, Feature, Submission
from phylocrf.formats.genes.locations import Location

log = logging.getLogger(__name__)

_SEQUENCE_NAME = re.compile(r"[A-Za-z0-9_.:*#-]{1,50}")


def write_table(entries: Iterable[Entry], stream: IO[str], submission: Submission) -> None:
    refused = []
    for sequence, _, features in entries:
        if not _SEQUENCE_NAME.fullmatch(sequence):
            refused.append(sequence)
        if features:
            stream.write(f">Feature {sequence}\n")
        for feature in features:
            first, *others = _intervals(feature.location)
            rows = [f"{first}\t{feature.key}", *others, *_qualifiers(feature, submission.locus_tag), ""]
            stream.write("\n".join(rows))
    if refused:
        problem = "NCBI may refuse %d sequence names, such as %s: use up to 50 letters, digits and _.:*#-"
        log.warning(problem, len(refused), refused[0])


def _intervals(location: Location) -> list[str]:
    """From 5' to 3'. On either strand, < marks the 5' end and > the 3' end."""
    step = 1 if location.strand == "+" else -1
    ends = [[str(start + 1), str(end)][::step] for start, end in location.spans[::step]]
    open_5, open_3 = (location.open_left, location.open_right)[::step]
    ends[0][0], ends[-1][1] = "<" * open_5 + ends[0][0], ">" * open_3 + ends[-1][1]
    return ["\t".join(pair) for pair in ends]


def _qualifiers(feature: Feature, database: str) -> Iterator[str]:
    """NCBI makes the translation itself, and finds the symbol of an mRNA or a CDS by its locus tag."""
    for key, value in feature.qualifiers:
        if key in ("protein_id", "transcript_id"):
            yield f"\t\t\t{key}\tgnl|{database}|{value}"
        elif key == "artificial_location":
            yield f"\t\t\texception\t{value}"
        elif key != "translation" and (key != "gene" or feature.key == "gene"):
            yield f"\t\t\t{key}\t{value}"
