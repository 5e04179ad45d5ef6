"""Cutting a genome into batches of windows. The cuts depend on the sequences' lengths alone."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise

from phylocrf.errors import InputError
from phylocrf.genome.intervals import merged
from phylocrf.genome.region import SPACER, Span

Batch = tuple[Span, ...]
"""One task for a worker: a window of a long sequence, or several short sequences."""

# Long enough that margins and Python add little, and short enough that a lattice takes tens of megabytes.
CORE = 1_000_000
# With many species a core is shorter, down to the second number, so that it has no more than so many aligned bases.
_MOST_CELLS, _SHORTEST_CORE = 25_000_000, 100_000
# A window reaches this far past its core on either side.
MARGIN = 25_000
# How far a bridge may reach on either side of a seam. Genes of this span, less a margin, are never cut.
MAX_REACH = 128 * MARGIN


def core_length(species: int) -> int:
    return min(CORE, max(_MOST_CELLS // species, _SHORTEST_CORE))


def windows(sequence: str, length: int, species: int = 1) -> list[Span]:
    """Equal cores, each with its margins. A sequence of under one and a half cores stays whole."""
    count = max(1, round(length / core_length(species)))
    seams = [length * index // count for index in range(count + 1)]
    return [Span(sequence, max(0, start - MARGIN), min(length, end + MARGIN)) for start, end in pairwise(seams)]


def core(window: Span, length: int) -> Span:
    """The window less its margins. The cores of a sequence of this length tile it."""
    start = window.start + MARGIN if window.start else 0
    return Span(window.sequence, start, window.end - MARGIN if window.end < length else length)


def batches(
    lengths: Mapping[str, int], wanted: Mapping[str, Sequence[Span]] | None = None, species: int = 1
) -> Iterator[Batch]:
    """All windows in the genome's order, or those that can bear on a gene in the wanted spans of each sequence."""
    batch: list[Span] = []
    size = 0
    for sequence, length in lengths.items():
        if not length or (wanted is not None and sequence not in wanted):
            continue
        for window in windows(sequence, length, species):
            if wanted is not None and not overlaps(window.start - MAX_REACH, window.end + MAX_REACH, wanted[sequence]):
                continue
            cost = window.end - window.start + SPACER
            if batch and size + cost > core_length(species) // 2:
                yield tuple(batch)
                batch, size = [], 0
            batch.append(window)
            size += cost
    if batch:
        yield tuple(batch)


def evenly_spread(count: int) -> list[int]:
    """The numbers below `count`, ordered by the golden ratio so that every beginning of the list is spread evenly."""
    return sorted(range(count), key=lambda number: number * (5**0.5 - 1) / 2 % 1)


def overlaps(start: int, end: int, spans: Iterable[Span]) -> bool:
    return any(span.start < end and start < span.end for span in spans)


def resolve(region: str | Span, lengths: Mapping[str, int]) -> Span:
    """The span that a user means by SEQ or SEQ:A-B, which counts from 1 and includes B. It is clipped to SEQ's end."""
    if not isinstance(region, str):
        span = Span(*region)
    elif region not in lengths and (match := re.fullmatch(r"(.+):(\d[\d,]{0,24})-(\d[\d,]{0,24})", region)):
        span = Span(match[1], int(match[2].replace(",", "")) - 1, int(match[3].replace(",", "")))
    else:
        span = Span(region, 0, lengths.get(region, 0))
    if span.sequence not in lengths:
        known = ", ".join(list(lengths)[:3])
        raise InputError(f"region {region}: expected SEQ or SEQ:A-B with a sequence of the genome, such as {known}")
    length = lengths[span.sequence]
    if not 0 <= span.start < min(span.end, length):
        raise InputError(f"region {region}: expected 1 <= A <= B, with A within the sequence's {length:,} bases")
    return span._replace(end=min(span.end, length))


def by_sequence(spans: Iterable[Span]) -> dict[str, list[Span]]:
    """Each sequence's spans in order, with those that touch made one."""
    return {name: list(group) for name, group in groupby(merged(sorted(spans)), lambda span: span.sequence)}
