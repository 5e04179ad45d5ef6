"""Genes that come out as they went in. Prediction fills in around their coding bases."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from phylocrf.dataset import Dataset
from phylocrf.dataset.annotation import reconcile, settle
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, Source
from phylocrf.formats.genes.identifiers import read_identifiers
from phylocrf.formats.genes.read import parse_genes
from phylocrf.formats.genes.verbatim import Passage, read_passages
from phylocrf.formats.names import unknown_sequences
from phylocrf.genome.genes import Gene, Transcript, named_transcripts
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.intervals import Cover
from phylocrf.genome.overlaps import coding_cover
from phylocrf.genome.region import Span
from phylocrf.prediction.window_calls import Call, WindowCalls, spliced


@dataclass(frozen=True)
class Kept:
    calls: Sequence[Call]
    """The coding genes, in the genome's order."""
    identifiers: frozenset[str]
    format: str
    passages: Sequence[Passage]
    """All the file's rows, where it is in a `format` that can be written as it stands."""

    @classmethod
    def read(cls, path: FilePath, dataset: Dataset, code: GeneticCode) -> Self:
        source = Source(path)
        source.seekable()  # It is read three times, and may be a pipe.
        genes, (format, passages) = parse_genes(source, dataset.lengths, utrs=True), read_passages(source)
        spans = [*(Span(gene.sequence, *gene.extent) for gene in genes), *(passage.span for passage in passages)]
        if not spans:
            raise InputError("there is nothing to keep in this file", path)
        if unknown := dict.fromkeys(span.sequence for span in spans if span.sequence not in dataset.lengths):
            raise InputError(
                f"cannot keep what is not on the genome: {unknown_sequences(unknown, dataset.lengths)}", path
            )
        for sequence, start, end in spans:
            if start < 0 or end > dataset.lengths[sequence]:
                raise InputError(f"cannot keep {sequence}:{start + 1}-{end}, which runs off the sequence", path)
        if genes:
            reconcile(genes, dataset.genome, code, path)  # refuses the genes of another assembly
        calls, identifiers = [], read_identifiers(source)
        for gene in sorted(genes, key=lambda gene: dataset.genome.offsets[gene.sequence] + gene.start):
            named = [replace(settle(old, dataset.genome, code)[0], name=name) for name, old in named_transcripts(gene)]
            letters = (spliced(one, dataset.bases(Span(one.sequence, one.start, one.end))) for one in named)
            calls.append(Call(replace(gene, transcripts=tuple(named)), tuple(letters)))
            identifiers |= {gene.name, *(transcript.name for transcript in named)}
        return cls(calls, frozenset(identifiers), format, passages)

    def coding(self) -> Cover:
        return coding_cover(call.gene for call in self.calls)

    def among(self, windows: Iterable[WindowCalls], sequences: Iterable[str]) -> Iterator[WindowCalls]:
        """The windows, which come in the order of `sequences`, with every kept gene in its place."""
        order = {name: rank for rank, name in enumerate(sequences)}
        waiting = list(reversed(self.calls))

        def before(rank: int, position: int) -> Iterator[Call]:
            while waiting and (order[waiting[-1].gene.sequence], waiting[-1].gene.start) < (rank, position):
                yield waiting.pop()

        def outside(calls: Iterable[Call]) -> Iterator[WindowCalls]:
            """Those where nothing was searched get an empty stretch each."""
            return (WindowCalls(Span(call.gene.sequence, call.gene.start, call.gene.start), [call]) for call in calls)

        for window in windows:
            rank = order[window.span.sequence]
            yield from outside(before(rank, window.span.start))
            calls = [*window.calls, *before(rank, window.span.end)]
            yield window._replace(calls=sorted(calls, key=lambda call: call.gene.start))
        yield from outside(before(len(order), 0))


def clear_of(genes: Iterable[Gene], kept: np.ndarray) -> Iterator[Gene]:
    """What reads added to a parse gives way to the bases that are `kept`: an isoform goes, and a UTR stops short."""

    def trimmed(transcript: Transcript) -> Transcript:
        low, high = transcript.extent
        for start, end in transcript.utrs:
            if len(met := start + np.flatnonzero(kept[start:end])):
                if end <= transcript.start:
                    low = max(low, int(met[-1]) + 1)
                else:
                    high = min(high, int(met[0]))
        clipped = ((max(start, low), min(end, high)) for start, end in transcript.utrs)
        return replace(transcript, utrs=tuple((start, end) for start, end in clipped if start < end))

    for gene in genes:
        if clear := [one for one in gene.transcripts if not any(kept[start:end].any() for start, end in one.exons)]:
            yield replace(gene, transcripts=tuple(map(trimmed, clear)))
