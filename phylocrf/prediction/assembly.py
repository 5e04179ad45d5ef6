"""What a sample of an assembly shows before any model is applied: its composition, and hard masking."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from phylocrf.dataset import Dataset
from phylocrf.errors import InputError
from phylocrf.genome.genetic_code import NO_CODON, STANDARD_CODE, read_codons
from phylocrf.genome.region import Region, Span
from phylocrf.genome.windows import evenly_spread
from phylocrf.grammar.candidates import gaps
from phylocrf.model.decoding import Decoding
from phylocrf.model.pretrained import Pretrained

log = logging.getLogger(__name__)

_PIECE = 250_000
_MANY_GAPS = 1e-4  # for each base; few assemblies have a tenth as many
_MOSTLY_PARTIAL = 0.4


def sample_regions(dataset: Dataset, informants: Sequence[str] = ()) -> Iterator[Region]:
    """The whole genome in pieces, in an order of which every beginning is spread evenly."""
    names, lengths = list(dataset.lengths), np.array(list(dataset.lengths.values()))
    ends = np.cumsum(lengths)
    starts = ends - lengths
    for number in evenly_spread(-(-int(ends[-1]) // _PIECE)):
        low, high = number * _PIECE, (number + 1) * _PIECE
        held = range(np.searchsorted(ends, low, "right"), np.searchsorted(starts, high))
        spans = [
            Span(names[at], int(max(low - starts[at], 0)), int(min(high - starts[at], lengths[at]))) for at in held
        ]
        yield replace(dataset.region(spans, informants), memo=dataset.genome.memo)


def composition(dataset: Dataset) -> tuple[float, ...]:
    """The share of each triplet, on both strands."""
    forward = np.zeros((4, 4, 4))
    for region in islice(sample_regions(dataset), 16):
        forward += np.bincount(read_codons(region.bases), minlength=NO_CODON + 1)[:NO_CODON].reshape(4, 4, 4)
    counts = (1 + forward + np.flip(forward).T).ravel()
    return tuple((counts / counts.sum()).tolist())


def check_hard_mask(dataset: Dataset, force: bool) -> None:
    """Refuse a genome in which runs of N cut most genes, and warn of one where they are many."""
    regions = list(islice(sample_regions(dataset), 4))
    runs = sum(len(gaps(region.bases)) - len(region.spans) + 1 for region in regions)
    bases = sum(map(len, regions))
    if runs < max(_MANY_GAPS * bases, 20):
        return
    model = Pretrained.load().first_model(STANDARD_CODE)
    genes = [gene for region in regions for gene in model.parse(region, frozenset(), Decoding()).genes]
    partial = sum(gene.transcripts[0].partial for gene in genes) / max(len(genes), 1)
    problem = f"the genome looks hard-masked: it has {1e6 * runs / bases:,.0f} runs of N to the megabase"
    if partial > _MOSTLY_PARTIAL and not force:
        raise InputError(
            f"{problem}, which cut {partial:.0%} of the genes. Give it soft-masked or unmasked; --force goes on"
        )
    log.warning("%s. A soft mask gives more whole genes", problem)
