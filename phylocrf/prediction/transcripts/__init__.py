"""From coding genes to whole transcripts, by what reads show: nested genes, then UTRs, then isoforms."""

from dataclasses import replace

from phylocrf.formats.evidence.records import TRANSCRIPTS
from phylocrf.genome.genes import Gene
from phylocrf.genome.region import Region
from phylocrf.model.decoding import Decoding
from phylocrf.model.gene_model import GeneModel
from phylocrf.prediction.fragments import without_fragments
from phylocrf.prediction.transcripts.expression import Expression
from phylocrf.prediction.transcripts.isoforms import with_isoforms, with_support
from phylocrf.prediction.transcripts.nesting import with_hosts, with_nested
from phylocrf.prediction.transcripts.reading_frames import from_first_start
from phylocrf.prediction.transcripts.utrs import with_utrs


def whole_transcripts(
    genes: list[Gene], model: GeneModel, region: Region, inputs: frozenset[str], decoding: Decoding
) -> list[Gene]:
    """In order of start, in the region's coordinates. Without reads, the genes as they are."""
    tracks = [
        track
        for name, track in sorted(region.evidence.items())
        if track.kind == TRANSCRIPTS and name in model.tracks and len(track.records)
    ]
    if not tracks:
        return genes
    expression = Expression.of(tracks, len(region))

    def parse(excerpt: Region) -> list[Gene]:
        found = model.parse(excerpt, inputs, replace(decoding, coding_probability=False)).genes
        return list(without_fragments(found, excerpt, decoding.min_protein_length))

    # Only a model with the network has its coding genes revised: not the baselines, nor a model of format 1.
    revises = model.settings.uses("pretrained")
    if revises:
        genes = with_nested(with_hosts(genes, region, expression, parse), region, expression, parse)
    genes = with_utrs(genes, region, expression)
    if revises:
        genes = [from_first_start(gene, region.bases, expression, model.code) for gene in genes]
        genes = with_isoforms(genes, region, expression, model.code, decoding.isoforms)
    genes = [with_support(gene, expression) for gene in genes]
    return sorted(genes if decoding.utrs else map(_coding_alone, genes), key=lambda gene: (gene.start, gene.end))


def _coding_alone(gene: Gene) -> Gene:
    """Isoforms that differ only in their UTRs become the first of them, with the shares of all."""
    distinct = {}
    for transcript in gene.transcripts:
        share = sum(other.share or 0 for other in gene.transcripts if other.exons == transcript.exons)
        if transcript.exons not in distinct:
            distinct[transcript.exons] = replace(transcript, utrs=(), share=transcript.share and share)
    return replace(gene, transcripts=tuple(distinct.values()))
