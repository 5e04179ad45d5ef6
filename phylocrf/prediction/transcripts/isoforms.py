"""Isoforms that reads show. A chain of introns is grafted onto its gene's transcript, and the result is translated."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from phylocrf.dataset.reads.chains import ENOUGH_READS
from phylocrf.formats.evidence.records import STRANDS
from phylocrf.genome.genes import Gene, Interval, Transcript, between
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.overlaps import meet
from phylocrf.genome.region import Chain, Region
from phylocrf.prediction.transcripts.expression import Expression
from phylocrf.prediction.transcripts.reading_frames import MIN_CODONS, translated

_MINOR_JUNCTION = 0.15  # of the gene's depth: a rarer junction of short reads is taken for noise
_MINOR_CHAIN = 0.01  # likewise for long reads, which show more than one junction
_ANCHOR = 30  # an exon of the gene must come this near to each end of a lone junction


def with_isoforms(
    genes: list[Gene], region: Region, expression: Expression, code: GeneticCode, of_junctions: bool
) -> list[Gene]:
    """Each chain that no transcript holds gives an isoform, or a gene where there is none or only pieces."""
    chains = [(chain, True) for chain in expression.chains if chain.reads >= ENOUGH_READS]
    if of_junctions:
        chains += [(chain, False) for chain in _junctions(expression)]
    if not chains:
        return genes
    genes = list(genes)
    extents = np.array([gene.extent for gene in genes], int).reshape(-1, 2)
    for chain, is_long in sorted(chains, key=lambda pair: (not pair[1], -pair[0].reads)):
        strand = "+" if chain.strand > 0 else "-"
        exons = between([(chain.start, chain.start), *chain.introns, (chain.end, chain.end)])
        near = np.flatnonzero((extents[:, 0] < chain.end) & (chain.start < extents[:, 1])).tolist()
        near = [index for index in near if genes[index].strand == strand]
        if any(_holds(transcript, chain) for index in near for transcript in genes[index].transcripts):
            continue
        shared, index = max(((_shared(genes[i].transcripts[0].whole_exons, exons), i) for i in near), default=(0, 0))
        model = genes[index].transcripts[0] if shared else None
        if model and chain.reads < (_MINOR_CHAIN if is_long else _MINOR_JUNCTION) * expression.level(model):
            continue
        exons, anchors = _grafted(exons, model.whole_exons if model else ())
        found = translated(exons, strand, model, region.bases, code) if is_long or anchors == 2 else None
        if not found:
            continue
        found = replace(found, supported_introns=sum(intron in expression.reads for intron in found.introns))
        relatives = [i for i in near if any(_shared(one.exons, found.exons) for one in genes[i].transcripts)]
        if len(relatives) == 1:
            gene = genes[relatives[0]]
            twin = next((one for one in gene.transcripts if one.exons == found.exons), found)
            genes[relatives[0]] = replace(gene, transcripts=(*gene.transcripts, twin.within(exons)))
        elif is_long and found.coding_length >= 3 * MIN_CODONS and all(_is_piece(genes[i], chain) for i in relatives):
            genes = [gene for i, gene in enumerate(genes) if i not in relatives] + [Gene("", (found.within(exons),))]
            extents = np.vstack([np.delete(extents, relatives, axis=0), genes[-1].extent])
    return genes


def with_support(gene: Gene, expression: Expression) -> Gene:
    """With each transcript's reads, and its share by the weakest junction that tells it from the others."""
    chains = [between(transcript.whole_exons) for transcript in gene.transcripts]
    common = set(chains[0]).intersection(*chains)
    whole = {chain.introns: chain.reads for chain in expression.chains_from(gene.extent[0] - _ANCHOR, gene.end)}
    depth = expression.depth[gene.strand]
    weights = []
    for introns in chains:
        telling = [expression.reads.get(intron, 0) for intron in introns if intron not in common]
        # An isoform that has no junction to itself retains the others' introns.
        retained = (depth[start:end].mean() for other in chains for start, end in other if (start, end) not in common)
        weights.append(whole.get(introns) or min(telling or retained, default=0))
    total = sum(weights) if len(chains) > 1 else 0
    transcripts = []
    for transcript, introns, weight in zip(gene.transcripts, chains, weights, strict=True):
        reads = min((round(expression.reads.get(intron, 0)) for intron in introns), default=None)
        transcripts.append(replace(transcript, reads=reads, share=float(weight / total) if total else None))
    # The model chose the coding exons. Of the transcripts that have those, the commonest comes first.
    best = max((one for one in transcripts if one.exons == transcripts[0].exons), key=lambda one: one.share or 0)
    return replace(gene, transcripts=(best, *(one for one in transcripts if one is not best)))


def _junctions(expression: Expression) -> Iterator[Chain]:
    for strand, junctions in expression.junctions.items():
        for start, end, _, _, reads in junctions[junctions["value"] >= ENOUGH_READS].tolist():
            yield Chain(start - _ANCHOR, end + _ANCHOR, ((start, end),), STRANDS[strand], round(reads))


def _is_piece(gene: Gene, chain: Chain) -> bool:
    """Whether the chain explains all that reads show of the gene: it has each of its supported introns."""
    return all((one.supported_introns or 0) <= len(set(one.introns) & set(chain.introns)) for one in gene.transcripts)


def _holds(transcript: Transcript, chain: Chain) -> bool:
    first, last = chain.introns[0][0], chain.introns[-1][1]
    return chain.introns == tuple(intron for intron in between(transcript.whole_exons) if meet(intron, (first, last)))


def _shared(exons: Sequence[Interval], others: Sequence[Interval]) -> int:
    return sum(max(0, min(a[1], b[1]) - max(a[0], b[0])) for a in exons for b in others)


def _grafted(exons: Sequence[Interval], model: Sequence[Interval]) -> tuple[tuple[Interval, ...], int]:
    """A read may stop short, so an end that lies in one of the model's exons goes on as the model does.

    Returns the exons, and how many of the two ends did so or reach beyond the model's outer exon.
    """
    first, *middle, last = exons
    left = next(((*model[:at], (a, first[1])) for at, (a, b) in enumerate(model) if a <= first[0] < b), None)
    right = next((((last[0], b), *model[at + 1 :]) for at, (a, b) in enumerate(model) if a < last[1] <= b), None)
    anchored_left = bool(left or (model and meet(first, model[0])))
    anchored_right = bool(right or (model and meet(last, model[-1])))
    return (*(left or [first]), *middle, *(right or [last])), anchored_left + anchored_right
