"""Which annotated transcripts the gene grammar can express, and why not the others."""

import numpy as np

from phylocrf.genome.genes import Transcript
from phylocrf.genome.genetic_code import CODONS, NO_CODON, GeneticCode, read_codons
from phylocrf.genome.region import A, C, G, T, reverse_complement

MIN_INTRON = 10
MIN_EXON = 3
"""No exon is shorter than a codon, so start and stop codons are never split."""
MAX_EXON = 30_000
"""The longest known coding exons, in mucins and titin, have about 22,000 bases."""

OFF_SEQUENCE, UNKNOWN_BASES = "runs off the sequence", "unknown bases"
BROKEN_FRAME, NO_START, NO_STOP, INNER_STOP = UNTRANSLATABLE = (
    "length not a multiple of 3",
    "no start codon",
    "no stop codon",
    "inner stop codon",
)

START_CODON = CODONS.index("ATG")
SPLICE_MOTIFS = np.array([(G, T, A, G), (G, C, A, G), (A, T, A, C)], np.uint8)
"""An intron's first two and last two bases. The grammar proposes the last motif, AT-AC, only where evidence has it."""
MOTIFS = {
    "start": ("ATG",),
    "donor": tuple("".join("ACGT"[base] for base in motif[:2]) for motif in SPLICE_MOTIFS[:2]),
    "acceptor": ("".join("ACGT"[base] for base in SPLICE_MOTIFS[0, 2:]),),
}
"""The letters of each signal that the grammar proposes by itself. The stops are the genetic code's."""
_MAJOR_MOTIFS = {"+": SPLICE_MOTIFS[:2].tolist(), "-": [reverse_complement(m).tolist() for m in SPLICE_MOTIFS[:2]]}


def defect(transcript: Transcript, bases: np.ndarray, code: GeneticCode) -> str:
    """The reason, or "" if there is none. `bases` are the plus strand's, from the transcript's start to its end."""
    if transcript.oddity:
        return transcript.oddity
    if transcript.start < 0 or len(bases) < transcript.end - transcript.start:
        return OFF_SEQUENCE
    if transcript.partial or transcript.phase:
        return "partial"
    return translation_defect(coding_bases(transcript, bases), code) or _structure_defect(transcript, bases)


def translation_defect(coding: np.ndarray, code: GeneticCode) -> str:
    if len(coding) % 3 or not len(coding):
        return BROKEN_FRAME
    triplets = codons(coding)
    if NO_CODON in triplets:
        return UNKNOWN_BASES
    stops = code.is_stop[triplets]
    if triplets[0] != START_CODON:
        return NO_START
    if not stops[-1]:
        return NO_STOP
    return INNER_STOP if stops[:-1].any() else ""


def _structure_defect(transcript: Transcript, bases: np.ndarray) -> str:
    lengths = [end - start for start, end in transcript.exons]
    if min(lengths) < MIN_EXON:
        return f"exon under {MIN_EXON} bases"
    if max(lengths) > MAX_EXON:
        return f"exon over {MAX_EXON} bases"
    for start, end in transcript.introns:
        if end - start < MIN_INTRON:
            return f"intron under {MIN_INTRON} bases"
        intron = bases[start - transcript.start : end - transcript.start]
        if intron[:2].tolist() + intron[-2:].tolist() not in _MAJOR_MOTIFS[transcript.strand]:
            return "intron not GT-AG or GC-AG"
    return ""


def coding_bases(transcript: Transcript, bases: np.ndarray) -> np.ndarray:
    """The spliced bases, 5' to 3', from the plus strand's `bases` between the transcript's start and end."""
    left = transcript.start
    spliced = np.concatenate([bases[start - left : end - left] for start, end in transcript.exons])
    return spliced if transcript.strand == "+" else reverse_complement(spliced)


def codons(coding: np.ndarray) -> np.ndarray:
    """The number of each whole codon."""
    return read_codons(coding)[: len(coding) // 3 * 3 : 3]
