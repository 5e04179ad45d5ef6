"""Genes of a few codons, which are nearly all stray pieces."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.region import RECORD, Hint, Region


def without_fragments(genes: Sequence[Gene], region: Region, shortest: int) -> Iterator[Gene]:
    """Leave out each transcript of fewer residues, unless a junction or a track's coding exon supports it."""
    records = (track.records[list(RECORD.names or ())].astype(RECORD) for track in region.evidence.values())
    coding = np.concatenate([np.empty(0, RECORD), *(some[some["hint"] == Hint.CODING] for some in records)])

    def stays(transcript: Transcript) -> bool:
        residues = transcript.protein_length
        if residues >= shortest or residues < 1:
            return residues >= shortest
        near = coding[coding["strand"] != (-1 if transcript.strand == "+" else 1)]
        homologous = any(((near["start"] < end) & (start < near["end"])).any() for start, end in transcript.exons)
        return homologous or bool(transcript.supported_introns)

    for gene in genes:
        if stays(gene.transcripts[0]):
            yield replace(gene, transcripts=tuple(filter(stays, gene.transcripts)))
