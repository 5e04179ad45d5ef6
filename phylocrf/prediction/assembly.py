"""What a sample of an assembly shows before any model is applied: its composition, genetic code and hard masking."""

import logging
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from phylocrf.dataset import Dataset
from phylocrf.errors import InputError
from phylocrf.genome.genetic_code import CODONS, NO_CODON, GeneticCode, read_codons
from phylocrf.genome.region import Region, Span, reverse_complement
from phylocrf.genome.windows import evenly_spread
from phylocrf.grammar.candidates import gaps
from phylocrf.grammar.strand import both_strands
from phylocrf.model.decoding import Decoding
from phylocrf.model.pretrained import Pretrained
from phylocrf.sensors.sequence.pretrained import LOG_ODDS

log = logging.getLogger(__name__)

_PIECE = 250_000
_STANDARD = GeneticCode.from_ncbi(1)
# The NCBI table that has only these of the three usual stops.
_CODES = {("TAA", "TAG", "TGA"): 1, ("TGA",): 6, ("TAA", "TAG"): 10, ("TAA", "TGA"): 15}
_STOPS = next(iter(_CODES))
_BEFORE, _AFTER = np.arange(-90, -15, 15), np.arange(15, 90, 15)  # codons at which the frame is looked at
# A codon is no stop if the frame stays coding after this share of those in a coding frame, and at least so many.
_READ_THROUGH, _FEWEST_CODONS, _ENOUGH_CODONS = 0.3, 12, 150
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
        yield dataset.region(spans, informants)


def composition(dataset: Dataset) -> tuple[float, ...]:
    """The share of each triplet, on both strands."""
    strands = (
        bases
        for region in islice(sample_regions(dataset), 16)
        for bases in (region.bases, reverse_complement(region.bases))
    )
    counts = sum(
        (np.bincount(read_codons(bases), minlength=NO_CODON + 1)[:NO_CODON] for bases in strands), np.ones(NO_CODON)
    )
    return tuple((counts / counts.sum()).tolist())


def genetic_code_of(dataset: Dataset, force: bool) -> int:
    stops = _stops_in_use(dataset)
    if stops not in _CODES and not force:
        sense = " and ".join(stop for stop in _STOPS if stop not in stops)
        raise InputError(f"genes seem to read through {sense}, as in no supported genetic code; --force goes on")
    return _CODES.get(stops, 1)


def check_genetic_code(dataset: Dataset, code: GeneticCode, advice: str, force: bool) -> None:
    """Refuse a code with a stop that the genes read through. Too few stops show only as a model that does not fit."""
    stops = () if force else _stops_in_use(dataset)
    if not force and (sense := [stop for stop in _STOPS if code.is_stop[CODONS.index(stop)] and stop not in stops]):
        shown = f", as in genetic code {_CODES[stops]}: {advice}" if stops in _CODES else ""
        raise InputError(f"this genome's genes read through {' and '.join(sense)}{shown}; --force goes on")


def _stops_in_use(dataset: Dataset) -> tuple[str, ...]:
    """Those of the usual three after which the pretrained network sees a coding frame end."""
    network, counts = Pretrained.load().network, np.zeros((len(_STOPS), 2))
    for region in islice(sample_regions(dataset), 8):
        for strand in both_strands(region, _STANDARD, None):
            coding = LOG_ODDS[network.levels(strand)[0][:, 0]]
            for count, stop in zip(counts, _STOPS, strict=True):
                at = np.flatnonzero(strand.codons == CODONS.index(stop))[:, None]
                at = at[coding.take(at + _BEFORE, mode="clip").mean(axis=1) > 0]
                count += np.array([len(at), np.sum(coding.take(at + _AFTER, mode="clip").mean(axis=1) > -1)])
        if counts[:, 0].sum() > _ENOUGH_CODONS:
            break
    log.debug("stop codons in coding frames, and those that are read through: %s", counts.tolist())
    return tuple(
        stop
        for stop, (seen, read) in zip(_STOPS, counts, strict=True)
        if read < max(_READ_THROUGH * seen, _FEWEST_CODONS)
    )


def check_hard_mask(dataset: Dataset, force: bool) -> None:
    """Refuse a genome in which runs of N cut most genes, and warn of one where they are many."""
    regions = list(islice(sample_regions(dataset), 4))
    runs = sum(len(gaps(region.bases)) - len(region.spans) + 1 for region in regions)
    bases = sum(map(len, regions))
    if runs < max(_MANY_GAPS * bases, 20):
        return
    model = Pretrained.load().first_model(_STANDARD)
    genes = [gene for region in regions for gene in model.parse(region, frozenset(), Decoding()).genes]
    partial = sum(gene.transcripts[0].partial for gene in genes) / max(len(genes), 1)
    problem = f"the genome looks hard-masked: it has {1e6 * runs / bases:,.0f} runs of N to the megabase"
    if partial > _MOSTLY_PARTIAL and not force:
        raise InputError(
            f"{problem}, which cut {partial:.0%} of the genes. Give it soft-masked or unmasked; --force goes on"
        )
    log.warning("%s. A soft mask gives more whole genes", problem)
