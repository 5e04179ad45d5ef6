"""The genes that a user asks for: those in some regions, and those that are likely enough."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from phylocrf.genome import windows
from phylocrf.genome.region import Span
from phylocrf.prediction.window_calls import Call, WindowCalls


def wanted_spans(
    regions: str | Span | Iterable[str | Span] | None, lengths: Mapping[str, int]
) -> Mapping[str, Sequence[Span]] | None:
    if regions is None:
        return None
    asked = [regions] if isinstance(regions, str | Span) else regions
    return windows.by_sequence(windows.resolve(region, lengths) for region in asked)


def within(parsed: Iterable[WindowCalls], wanted: Mapping[str, Sequence[Span]]) -> Iterator[WindowCalls]:
    """The wanted bases. Each gene that overlaps them is kept whole, and comes once."""
    for window in parsed:
        calls = window.calls
        for span in wanted[window.span.sequence]:
            start, end = max(span.start, window.span.start), min(span.end, window.span.end)
            if start < end:
                here = [call for call in calls if call.gene.start < end and start < call.gene.end]
                calls = [call for call in calls if call.gene.start >= end]
                yield window.part(start, end)._replace(calls=here)


def probable(window: WindowCalls, min_probability: float) -> WindowCalls:
    if not min_probability:
        return window
    calls = []
    for gene, coding_sequences in window.calls:
        pairs = zip(gene.transcripts, coding_sequences, strict=True)
        if kept := [pair for pair in pairs if (pair[0].score or 0) >= min_probability]:
            transcripts, coding_sequences = zip(*kept, strict=True)
            calls.append(Call(replace(gene, transcripts=transcripts), coding_sequences))
    return window._replace(calls=calls)
