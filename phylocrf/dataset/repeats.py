"""A dataset whose mask comes from a file of repeats, in place of the genome's lower case."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from phylocrf.dataset import Dataset
from phylocrf.dataset.names import unknown_sequences
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, Source, input_paths
from phylocrf.formats.repeats import read_repeats
from phylocrf.genome.intervals import Cover
from phylocrf.genome.region import MASK, Region, Span

log = logging.getLogger(__name__)


class WithRepeats(Dataset):
    """It shares its store with the dataset that it is made from, so closing either closes both."""

    def __init__(self, dataset: Dataset, path: FilePath) -> None:
        super().__init__(dataset.genome, dataset.alignment, dataset.evidence, dataset.tree)
        self.paths += [*dataset.paths, *input_paths([path])]
        repeats, unknown = [], Counter[str]()
        for repeat in read_repeats(Source(path)):
            sequence, start, end = repeat.span
            if sequence not in self.lengths:
                unknown[sequence] += 1
            elif end > self.lengths[sequence]:
                raise InputError(f"{sequence}:{start + 1}-{end} runs off the sequence: is it this assembly's?", path)
            else:
                repeats.append(repeat)
        if unknown and not repeats:
            raise InputError(f"no repeat is on the genome: {unknown_sequences(unknown, self.lengths)}", path)
        if not repeats:
            raise InputError("there are no repeats in this file", path)
        if unknown:
            log.warning("%s: left out %d repeats: %s", path, unknown.total(), unknown_sequences(unknown, self.lengths))
        classed = [repeat.span for repeat in repeats if repeat.is_transposon]
        log.info("%s: %d repeats, of which %d have a class of transposons", path, len(repeats), len(classed))
        self.mask, self.transposons = Cover(repeat.span for repeat in repeats), Cover(classed)

    def inputs(self, sequence: str) -> frozenset[str]:
        return super().inputs(sequence) | {MASK}

    def region(self, spans: Sequence[Span], informants: Sequence[str] | None = None) -> Region:
        region = super().region(spans, informants)
        return replace(region, masked=self.mask.of(region))

    @cached_property
    def fingerprint(self) -> str:
        return super().fingerprint + self.mask.digest()
