"""What is known of a block: its genes, the stretches that could be anything, and what follows for bases and sites."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np

from phylocrf.genome.genes import Gene, Interval, Transcript
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.intervals import are_held
from phylocrf.genome.region import SPACER, N
from phylocrf.genome.rules import defect
from phylocrf.genome.windows import evenly_spread
from phylocrf.grammar.segments import SEGMENT_BETWEEN, Segment
from phylocrf.grammar.sites import CUTS, SIGNALS, SiteKind, Sites
from phylocrf.grammar.strand import Strand
from phylocrf.sensors.sensor import Label, Labels
from phylocrf.training.data.blocks import Block

# A gene that the grammar cannot express may really begin or end a little outside its annotation.
_UNKNOWN_FLANK = 150

Signal = tuple[SiteKind, int, int]
"""A site's kind, position and phase."""


@dataclass(frozen=True)
class Agreement:
    """How each site of a strand stands to the annotation. A site with none of these is neither right nor wrong."""

    annotated: np.ndarray
    required: np.ndarray
    """An annotated start or stop, or a splice site that all isoforms share."""
    wrong: np.ndarray
    """Of no annotated gene, and in no unknown stretch outside one."""


@dataclass(frozen=True)
class Example:
    """Coordinates are those of the block's region."""

    block: Block
    genes: tuple[Gene, ...]
    """In order, none overlapping, and every transcript legal."""
    unknown: tuple[Interval, ...] = ()
    cut_ends: tuple[bool, ...] = ()
    """For each end of a sequence in the block, whether it is predicted to lie in a gene."""

    @property
    def length(self) -> int:
        return len(self.block) + SPACER * (len(self.block.spans) - 1)

    @cached_property
    def known_signals(self) -> tuple[dict[SiteKind, np.ndarray], ...]:
        """For each strand, the positions of the annotated signals."""
        by_strand = (
            {signal for gene in self._signals[side] for isoform in gene for signal in isoform} for side in (0, 1)
        )
        return tuple(
            {kind: np.unique(np.array([at for other, at, _ in signals if other is kind], int)) for kind in SIGNALS}
            for signals in by_strand
        )

    def without(self, inputs: Iterable[str]) -> "Example":
        return replace(self, block=replace(self.block, inputs=self.block.inputs.difference(inputs)))

    def annotates(self, gene: Gene) -> bool:
        """Whether it overlaps a known gene."""
        return any(start < gene.end and gene.start < end for start, end in self.gene_spans)

    def doubts(self, gene: Gene) -> bool:
        """Whether it overlaps an unknown stretch."""
        return any(start < gene.end and gene.start < end for start, end in self.unknown)

    def labels(self, strand: Strand, side: int) -> Labels:
        bases = np.full(self.length, Label.INTERGENIC, np.uint8)
        for start, end in self._on(side, (*self.unknown, *self.gene_spans)):
            bases[start:end] = Label.UNKNOWN
        for isoforms in self._signals[side]:
            for signals in isoforms:
                bases[signals[0][1] : signals[-1][1]] = Label.INTRON
            for signals in isoforms:
                for (_, start, phase), (_, end, _) in zip(signals[::2], signals[1::2], strict=True):
                    bases[start:end] = np.arange(phase, phase + end - start) % 3
        bases[strand.bases == N] = Label.UNKNOWN
        return Labels(bases, self.known_signals[side])

    def agreement(self, sites: Sites, side: int) -> Agreement:
        annotated: set[Signal] = set()
        required: set[Signal] = set()
        for isoforms in self._signals[side]:
            annotated.update(*isoforms)
            required.update(
                set(isoforms[0]).intersection(*isoforms), (isoform[end] for isoform in isoforms for end in (0, -1))
            )
        keys = _key(sites.kinds, sites.positions.astype(np.int64), sites.phases)
        is_annotated, is_required = (
            np.isin(keys, [_key(*signal) for signal in some]) for some in (annotated, required)
        )
        in_gene, in_unknown = (
            _within(sites.positions, self._on(side, spans)) for spans in (self.gene_spans, self.unknown)
        )
        wrong = in_gene & ~is_annotated & np.isin(sites.kinds, SIGNALS)
        novel = ~in_gene & ~in_unknown & np.isin(sites.kinds, SIGNALS + CUTS)
        flags = (is_annotated, is_required, wrong | novel)
        return Agreement(*(np.pad(flag, (0, len(sites.junctions))) for flag in flags))

    def segments(self) -> Iterator[tuple[Segment, int]]:
        """The kind and length of each distinct segment."""
        for isoforms in chain(*self._signals):
            for (first, start, _), (second, end, _) in {pair for signals in isoforms for pair in pairwise(signals)}:
                yield SEGMENT_BETWEEN[first, second], end - start

    @cached_property
    def gene_spans(self) -> list[Interval]:
        return [(gene.start, gene.end) for gene in self.genes]

    def _on(self, side: int, intervals: Iterable[Interval]) -> list[Interval]:
        """In the coordinates of the plus (0) or the minus strand (1)."""
        length = self.length
        return sorted((length - end, length - start) if side else (start, end) for start, end in intervals)

    @cached_property
    def _signals(self) -> list[list[list[list[Signal]]]]:
        """By strand, gene and isoform."""
        return [
            [
                [_signals(self._on(side, isoform.exons)) for isoform in gene.transcripts]
                for gene in self.genes
                if gene.strand == sign
            ]
            for side, sign in enumerate("+-")
        ]


@dataclass(frozen=True)
class Screened:
    """The sites of an example that pass, and their marginals under the screen."""

    sites: tuple[Sites, Sites]
    marginals: tuple[np.ndarray, np.ndarray]


def label_blocks(
    blocks: Sequence[Block], genes: Iterable[Gene], code: GeneticCode
) -> tuple[list[Example], dict[str, int]]:
    """Each block with its genes, and how many genes became unknown, by reason."""
    by_sequence = defaultdict(list)
    for gene in genes:
        by_sequence[gene.sequence].append((gene.start, gene.end, gene))
    examples, reasons = [], Counter[str]()
    for block in blocks:
        bases = block.bases()
        usable, unknown = [], []
        for span, offset in block.origins():
            piece = (span.start + offset, span.end + offset)
            for start, end, gene in by_sequence[span.sequence]:
                if start < span.end and end > span.start:
                    moved = Gene(gene.name, tuple(isoform.moved("", offset) for isoform in gene.transcripts))
                    defects = [_defect(isoform, piece, bases, code) for isoform in moved.transcripts]
                    legal = tuple(one for one, fault in zip(moved.transcripts, defects, strict=True) if not fault)
                    if legal:
                        usable.append(replace(moved, transcripts=legal))
                    else:
                        reasons[defects[0]] += 1
                    if any(defects):
                        unknown.append(
                            (max(moved.start - _UNKNOWN_FLANK, piece[0]), min(moved.end + _UNKNOWN_FLANK, piece[1]))
                        )
        kept, overlapping = without_overlaps(usable)
        reasons.update(["overlaps a longer gene"] * len(overlapping))
        examples.append(Example(block, kept, (*unknown, *((gene.start, gene.end) for gene in overlapping))))
    return examples, dict(reasons.most_common())


def count_genes(examples: Iterable[Example]) -> int:
    return sum(len(example.genes) for example in examples)


def fair_sample(examples: Sequence[Example], genes: int) -> list[int]:
    """The indices of examples that are spread evenly over the genome, until each set of inputs has so many genes."""
    chosen: list[int] = []
    for index in evenly_spread(len(examples)):
        alike = (examples[other] for other in chosen if examples[other].block.inputs >= examples[index].block.inputs)
        if count_genes(alike) < genes:
            chosen.append(index)
    return sorted(chosen)


def without_overlaps(genes: Iterable[Gene]) -> tuple[tuple[Gene, ...], list[Gene]]:
    """The genes that one parse can hold, longest protein first, in order of position; and the rest."""
    by_length = sorted(genes, key=lambda gene: -max(isoform.coding_length for isoform in gene.transcripts))
    taken = np.zeros(max((gene.end for gene in by_length), default=0), bool)
    kept: list[Gene] = []
    rest: list[Gene] = []
    for gene in by_length:
        if taken[gene.start : gene.end].any():
            rest.append(gene)
        else:
            kept.append(gene)
            taken[gene.start : gene.end] = True
    return tuple(sorted(kept, key=lambda gene: gene.start)), rest


def _defect(transcript: Transcript, piece: Interval, bases: np.ndarray, code: GeneticCode) -> str:
    inside = piece[0] <= transcript.start and transcript.end <= piece[1]
    return defect(transcript, bases[transcript.start : transcript.end] if inside else bases[:0], code)


def _signals(exons: Sequence[Interval]) -> list[Signal]:
    signals, passed = [], 0
    for start, end in exons:
        signals.append((SiteKind.ACCEPTOR if passed else SiteKind.START, start, passed % 3))
        passed += end - start
        signals.append((SiteKind.STOP if end == exons[-1][1] else SiteKind.DONOR, end, passed % 3))
    return signals


def _key(kind: Any, position: Any, phase: Any) -> Any:
    """One number for a signal, or an array for many."""
    return (position * len(SiteKind) + kind) * 3 + phase


def _within(positions: np.ndarray, intervals: Sequence[Interval]) -> np.ndarray:
    """Whether each position lies in any interval, or at either end of one."""
    starts, ends = np.array(intervals, int).reshape(-1, 2).T
    return are_held(starts, ends + 1, positions)
