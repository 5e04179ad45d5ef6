from dataclasses import replace

import numpy as np
import pytest

from phylocrf.genome.genes import Transcript
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.rules import defect
from tests.formats.made_up import reverse_complement

STANDARD = GeneticCode.from_ncbi(1)


def gene(text, strand="+"):
    """A transcript and its bases, from exons in upper case and introns in lower."""
    text = text if strand == "+" else reverse_complement(text)
    edges = np.flatnonzero(np.diff([False, *map(str.isupper, text), False])).tolist()
    bases = np.array(["ACGTN".index(letter) for letter in text.upper()], np.uint8)
    return Transcript("c", strand, tuple(zip(edges[::2], edges[1::2], strict=True))), bases


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("ATGAgtnnnnnnagAATAG", ""),
        ("ATGgcccccccagTGA", ""),
        ("ATGAATAA", "length not a multiple of 3"),
        ("CTGAAATAA", "no start codon"),
        ("ATGAAATAC", "no stop codon"),
        ("ATGTgtccccccagAATAA", "inner stop codon"),
        ("ATGANATAA", "unknown bases"),
        ("ATgtccccccagGAAATAA", "exon under 3 bases"),
        ("ATGgtcccccagTAA", "intron under 10 bases"),
        ("ATGatccccccacTAA", "intron not GT-AG or GC-AG"),
        pytest.param("ATG" + "AAA" * 9999 + "TAA", "exon over 30000 bases", id="long"),
    ],
)
def test_reasons(text, reason, strand):
    assert defect(*gene(text, strand), STANDARD) == reason


def test_what_the_annotation_says_and_the_genetic_code():
    transcript, bases = gene("ATGTAATGA")
    assert defect(transcript, bases, GeneticCode.from_ncbi(6)) == ""
    assert defect(replace(transcript, oddity="selenoprotein"), bases, STANDARD) == "selenoprotein"
    assert defect(replace(transcript, has_stop=False), bases, STANDARD) == "partial"
    assert defect(transcript, bases[:-1], STANDARD) == "runs off the sequence"
