"""Transcripts and aligned proteins in GFF with no CDS rows, as from StringTie, GMAP, PASA, MAKER or EVidenceModeler."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from phylocrf.formats.evidence.records import (
    GENES,
    STRANDS,
    TRANSCRIPTS,
    EvidenceRecord,
    RecordBatch,
    in_batches,
    spliced,
)
from phylocrf.formats.files import Source
from phylocrf.formats.genes.gff import check_interval, groups, parse_attributes, read_rows
from phylocrf.genome.genes import Interval
from phylocrf.genome.region import Hint

log = logging.getLogger(__name__)

_PARTS = frozenset({"exon", "match_part"})
TYPES = _PARTS | {"match", "cDNA_match", "EST_match", "protein_match", "nucleotide_to_protein_match"}
_OF_PROTEINS = re.compile(r"protein|miniprot|blastx|tblastn|genewise", re.IGNORECASE)
_TARGET = re.compile(r"Target=[^;]*? (\d{1,9}) (\d{1,9})(?: [+-])?\s*(?:;|$)")


@dataclass
class _Match:
    """Its blocks are its parts or, if it has none, the rows that share its ID."""

    parts: list[Interval] = field(default_factory=list)
    rows: list[Interval] = field(default_factory=list)
    called_protein: bool = False
    bases: int = 0
    target_letters: int = 0

    @property
    def kind(self) -> str:
        is_spliced = bool(self.parts) or len(self.rows) > 1
        in_codons = is_spliced and 2.8 * self.target_letters < self.bases < 3.2 * self.target_letters
        return GENES if self.called_protein or in_codons else TRANSCRIPTS


def read_matches(source: Source) -> Iterator[RecordBatch]:
    matches: dict[tuple[str, str, str], _Match] = defaultdict(_Match)
    repeats = 0
    for row in read_rows(source):
        if row.type in TYPES and "repeat" in row.source.lower():
            repeats += 1
        elif row.type in TYPES:
            check_interval(row, source)
            for name in groups(row, parse_attributes(row.attributes)):
                match = matches[row.sequence, row.strand, name]
                if row.type in _PARTS and not match.parts:
                    match.bases = match.target_letters = 0
                (match.parts if row.type in _PARTS else match.rows).append((row.start, row.end))
                match.called_protein |= row.type != "exon" and bool(_OF_PROTEINS.search(f"{row.source} {row.type}"))
                if target := _TARGET.search(row.attributes):
                    match.bases += row.end - row.start
                    match.target_letters += abs(int(target[2]) - int(target[1])) + 1
    if repeats:
        log.info("%s: left out %d rows of repeats", source.path, repeats)
    for kind in (TRANSCRIPTS, GENES):
        chosen = (_records(*key[:2], match) for key, match in matches.items() if match.kind == kind)
        batches = in_batches(kind, (record for records in chosen for record in records))
        yield from (replace(batch, assembled=True) for batch in batches)


def _records(sequence: str, strand: str, match: _Match) -> Iterator[EvidenceRecord]:
    """A protein's blocks are coding, in an unknown phase."""
    sign, is_protein = STRANDS.get(strand, 0), match.kind == GENES
    for record in spliced(sequence, sorted(match.parts or match.rows), sign):
        if not is_protein or record[3] == Hint.INTRON:
            yield record
        elif record[3] == Hint.COVERAGE:
            yield *record[:3], Hint.CODING, sign, -1
