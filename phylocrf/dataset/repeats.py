"""A dataset whose mask comes from a file of repeats, in place of the genome's lower case."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from phylocrf.dataset import Dataset
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, Source, input_paths
from phylocrf.formats.names import unknown_sequences
from phylocrf.formats.repeats import Repeat, read_repeats
from phylocrf.genome.intervals import Cover
from phylocrf.genome.region import MASK, Region, Span

log = logging.getLogger(__name__)


class WithRepeats(Dataset):
    """It shares its store with the dataset that it is made from, so closing either closes both."""

    def __init__(self, dataset: Dataset, path: FilePath) -> None:
        super().__init__(dataset.genome, dataset.alignment, dataset.evidence, dataset.tree)
        self.paths += [*dataset.paths, *input_paths([path])]
        source = Source(path)
        source.seekable()  # It is read twice, since its rows would take too much memory, and may be a pipe.
        self.mask = Cover(self._on_genome(read_repeats(source), path))
        self.transposons = Cover(repeat.span for repeat in read_repeats(source) if repeat.is_transposon)

    def _on_genome(self, repeats: Iterable[Repeat], path: FilePath) -> Iterator[Span]:
        count, classed, unknown = 0, 0, Counter[str]()
        for span, is_transposon in repeats:
            if span.sequence not in self.lengths:
                unknown[span.sequence] += 1
            elif span.end > self.lengths[span.sequence]:
                place = f"{span.sequence}:{span.start + 1}-{span.end}"
                raise InputError(f"{place} runs off the sequence: is it this assembly's?", path)
            else:
                count, classed = count + 1, classed + is_transposon
                yield span
        if unknown and not count:
            raise InputError(f"no repeat is on the genome: {unknown_sequences(unknown, self.lengths)}", path)
        if not count:
            raise InputError("there are no repeats in this file", path)
        if unknown:
            log.warning("%s: left out %d repeats: %s", path, unknown.total(), unknown_sequences(unknown, self.lengths))
        log.info("%s: %s repeats, of which %s have a class of transposons", path, f"{count:,}", f"{classed:,}")

    def inputs(self, sequence: str) -> frozenset[str]:
        return super().inputs(sequence) | {MASK}

    def region(self, spans: Sequence[Span], informants: Sequence[str] | None = None) -> Region:
        region = super().region(spans, informants)
        return replace(region, masked=self.mask.of(region))

    @cached_property
    def fingerprint(self) -> str:
        return super().fingerprint + self.mask.digest()
