"""PSL alignments of ESTs and mRNAs. Only the best hits of each query count."""

import logging
import tempfile
from array import array
from collections.abc import Iterator
from itertools import compress

import numpy as np

from phylocrf.errors import InputError
from phylocrf.formats.evidence.records import (
    TRANSCRIPTS,
    EvidenceRecord,
    RecordBatch,
    in_batches,
    parse_table,
    spliced,
)
from phylocrf.formats.files import Source, temporary_space
from phylocrf.formats.tables import columns, integers, is_data

log = logging.getLogger(__name__)

_EXPECTED = "a PSL row: 21 columns, ending in the lists of block sizes and starts"
_HEADER = ("psLayout", "match", "-----")


def read_psl(source: Source) -> Iterator[RecordBatch]:
    # A query's hits may be anywhere in the file, so the rows wait on disk until all have been scored.
    queries, scores, numbers = array("q"), array("d"), array("q")
    with temporary_space(), tempfile.TemporaryFile("w+", encoding="utf-8") as rows:
        for number, line in source.lines():
            if is_data(line) and not line.lstrip().startswith(_HEADER):
                try:
                    fields = _columns(line)
                    query, score = _scored(fields)
                    is_protein = _is_protein(fields)
                except (ValueError, LookupError, OverflowError):
                    raise InputError(f"expected {_EXPECTED}", source.path, number) from None
                if is_protein:
                    problem = "these are protein alignments: give them as GFF3, as miniprot --gff writes it"
                    raise InputError(problem, source.path, number)
                queries.append(query)
                scores.append(score)
                numbers.append(number)
                rows.write(line + "\n")
        best = _best(np.array(queries), np.array(scores))
        if not best.all():
            log.info("%s: left out %d hits that are not their query's best", source.path, np.sum(~best))
        rows.seek(0)
        kept = compress(zip(numbers, rows, strict=True), best)
        yield from in_batches(TRANSCRIPTS, parse_table(kept, _alignment, _EXPECTED, source.path))


def _columns(line: str) -> list[str]:
    """Without the `bin` column of UCSC's tables."""
    fields = columns(line)
    return fields if fields[8][:1] in ("+", "-") else fields[1:]


def _scored(fields: list[str]) -> tuple[int, float]:
    """A number that stands for the query, and the hit's matches less its mismatches."""
    if len(fields) < 21:
        raise ValueError
    return hash((fields[9], fields[10])), float(int(fields[0]) + int(fields[2]) - int(fields[1]))


def _is_protein(fields: list[str]) -> bool:
    """Whether the last block reaches the hit's end only if its size is counted in codons."""
    if len(fields[8]) < 2:
        return False
    end = int(fields[16]) if fields[8][1] == "+" else int(fields[14]) - int(fields[15])
    return integers(fields[20])[-1] + 3 * integers(fields[18])[-1] == end


def _best(queries: np.ndarray, scores: np.ndarray) -> np.ndarray:
    _, query = np.unique(queries, return_inverse=True)
    highest = np.full(len(queries), -np.inf)
    np.maximum.at(highest, query, scores)
    return scores == highest[query]


def _alignment(line: str) -> Iterator[EvidenceRecord]:
    fields = _columns(line)
    blocks = [(start, start + size) for size, start in zip(integers(fields[18]), integers(fields[20]), strict=True)]
    if fields[8][1:] == "-":
        blocks = [(int(fields[14]) - end, int(fields[14]) - start) for start, end in reversed(blocks)]
    return spliced(fields[13], blocks, 0)
