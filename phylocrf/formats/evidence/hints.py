"""AUGUSTUS's hints."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from phylocrf.errors import InputError
from phylocrf.formats.evidence.records import (
    BATCH,
    CODING_COPIES,
    GENES,
    STRANDS,
    TRANSCRIPTS,
    EvidenceRecord,
    RecordBatch,
    count,
    in_batches,
)
from phylocrf.formats.files import Source
from phylocrf.formats.genes.gff import PHASES, check_interval, read_rows
from phylocrf.genome.region import Hint

log = logging.getLogger(__name__)

HINT_SOURCE = re.compile(r"(?:^|[;\s])(?:src|source)=(\w+)")

_HINTS = {
    "intron": Hint.INTRON,
    **dict.fromkeys(("exon", "exonpart", "ep", "UTR", "UTRpart", "up"), Hint.COVERAGE),
    **dict.fromkeys(("CDS", "CDSpart", "cp"), Hint.CODING),
    **dict.fromkeys(("start", "start_codon"), Hint.START),
    **dict.fromkeys(("stop", "stop_codon"), Hint.STOP),
    "dss": Hint.DONOR,
    "ass": Hint.ACCEPTOR,
}
_OF_PROTEINS = frozenset({Hint.CODING, Hint.START, Hint.STOP})
_PROTEIN_SOURCES = frozenset({"P", "C"})
_MULTIPLICITY = re.compile(r"(?:^|[;\s])mult=([^;\s]*)")


def read_hints(source: Source) -> Iterator[RecordBatch]:
    """Hints from proteins are of the kind GENES, and the rest TRANSCRIPTS."""
    held: dict[str, list[EvidenceRecord]] = {TRANSCRIPTS: [], GENES: []}
    unused: Counter[str] = Counter()
    for row in read_rows(source):
        hint = _HINTS.get(row.type)
        try:
            origin, support = _origin_and_support(row.attributes)
        except ValueError:
            raise InputError("expected a number of reads after mult=", source.path, row.line) from None
        kind = GENES if origin in _PROTEIN_SOURCES or hint in _OF_PROTEINS else TRANSCRIPTS
        if hint is None or origin == "RM":
            unused["repeat" if origin == "RM" else row.type[:30]] += 1
            continue
        check_interval(row, source)
        copies = 1
        if kind == GENES and hint in (Hint.COVERAGE, Hint.CODING):
            hint, support, copies = Hint.CODING, PHASES.get(row.phase, -1), CODING_COPIES if support > 1 else 1
        held[kind] += [(row.sequence, row.start, row.end, hint, STRANDS.get(row.strand, 0), support)] * copies
        if len(held[kind]) >= BATCH:
            yield from in_batches(kind, held[kind])
            held[kind] = []
    for kind, rest in held.items():
        yield from in_batches(kind, rest)
    if unused:
        listed = ", ".join(f"{number} {name}" for name, number in unused.most_common(8))
        log.info("%s: left out %d hints of unused types (%s)", source.path, unused.total(), listed)


@lru_cache(maxsize=1 << 12)
def _origin_and_support(attributes: str) -> tuple[str, float]:
    origin, multiplicity = HINT_SOURCE.search(attributes), _MULTIPLICITY.search(attributes)
    return origin[1] if origin else "", count(multiplicity[1]) if multiplicity else 1
