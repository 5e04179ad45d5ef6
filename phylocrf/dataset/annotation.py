"""Checks annotated genes against the genome, which supplies missing stop codons and reveals a wrong assembly."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from phylocrf.dataset.genome import Genome
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath
from phylocrf.formats.names import unknown_sequences
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.region import Span
from phylocrf.genome.rules import INNER_STOP, NO_STOP, OFF_SEQUENCE, UNTRANSLATABLE, coding_bases, codons, defect

log = logging.getLogger(__name__)

MAX_UNTRANSLATABLE = 0.5
"""Beyond this share of the complete transcripts, the fault is in the files and not in single genes."""


def check_on_genome(genes: list[Gene], sequences: Collection[str], path: FilePath) -> None:
    """Refuse a file with no gene on any of the genome's sequences."""
    if not genes:
        raise InputError("there are no coding genes (CDS rows) in this file", path)
    if not any(gene.sequence in sequences for gene in genes):
        mismatch = unknown_sequences(dict.fromkeys(gene.sequence for gene in genes), sequences)
        raise InputError(f"no gene is on a sequence of the genome: {mismatch}", path)


def reconcile(genes: list[Gene], genome: Genome, code: GeneticCode, path: FilePath) -> list[Gene]:
    check_on_genome(genes, genome.lengths, path)
    placed = [gene for gene in genes if gene.sequence in genome.lengths]
    if unknown := dict.fromkeys(gene.sequence for gene in genes if gene.sequence not in genome.lengths):
        mismatch = unknown_sequences(unknown, genome.lengths)
        log.warning("%s: left out %d genes on unknown sequences: %s", path, len(genes) - len(placed), mismatch)
    defects: Counter[str] = Counter()
    settled = []
    for gene in placed:
        isoforms: dict[object, Transcript] = {}
        for transcript in gene.transcripts:
            transcript, reason = settle(transcript, genome, code)
            isoforms.setdefault(transcript.exons, transcript)
            defects[reason] += 1
        settled.append(replace(gene, transcripts=tuple(sorted(isoforms.values(), key=lambda isoform: isoform.exons))))
    _check_match(defects, path)
    return sorted(settled, key=lambda gene: (genome.offsets[gene.sequence], gene.start, gene.end, gene.strand))


def span_bases(transcript: Transcript, genome: Genome) -> np.ndarray:
    """The bases from the transcript's start to its end, or none if it runs off its sequence."""
    if transcript.start < 0 or transcript.end > genome.lengths[transcript.sequence]:
        return np.zeros(0, np.uint8)
    return genome.bases(Span(transcript.sequence, transcript.start, transcript.end))


def with_stop(transcript: Transcript, genome: Genome, code: GeneticCode) -> Transcript:
    """With the next codon added, if that is a stop and the last one is not."""
    exons = list(transcript.exons)
    if transcript.strand == "+":
        exons[-1] = exons[-1][0], exons[-1][1] + 3
    else:
        exons[0] = exons[0][0] - 3, exons[0][1]
    longer = replace(transcript, exons=tuple(exons))
    bases = span_bases(longer, genome)
    if (transcript.coding_length - transcript.phase) % 3 or not len(bases):
        return transcript
    stops = code.is_stop[codons(coding_bases(longer, bases)[-6:])]
    return longer if stops.tolist() == [False, True] else transcript


def settle(transcript: Transcript, genome: Genome, code: GeneticCode) -> tuple[Transcript, str]:
    """The transcript with its stop codon and phase put right where the genome allows, and any defect that is left."""
    variants = []
    for variant in _variants(transcript):
        reason = defect(variant, span_bases(variant, genome), code)
        if reason and variant.has_stop and (longer := with_stop(variant, genome, code)) is not variant:
            variant, reason = longer, defect(longer, span_bases(longer, genome), code)
        if not reason:
            return variant, reason
        variants.append((variant, reason))
    return variants[0]


def _variants(transcript: Transcript) -> Iterator[Transcript]:
    yield transcript
    if transcript.phase:  # Some programs write a frame, or anything, in the phase column of complete genes.
        yield replace(transcript, phase=0, has_start=True)


def _check_match(defects: Counter[str], path: FilePath) -> None:
    wrong = Counter({reason: defects[reason] for reason in (*UNTRANSLATABLE, OFF_SEQUENCE)})
    judged = defects.total() - defects["partial"]
    if wrong.total() > MAX_UNTRANSLATABLE * judged:
        reason = wrong.most_common(1)[0][0]
        question = "is the genetic code right" if reason in (INNER_STOP, NO_STOP) else "are they the same assembly"
        count = f"{wrong.total()} of {judged} transcripts do not translate (mostly: {reason})"
        raise InputError(f"the annotation does not match the genome: {count}; {question}?", path)
