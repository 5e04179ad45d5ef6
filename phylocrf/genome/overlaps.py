"""Which genes of two sets share coding bases, and how many."""

from bisect import bisect_left
from collections.abc import Collection, Iterable
from itertools import accumulate

from phylocrf.genome.genes import Gene, Interval, Transcript
from phylocrf.genome.intervals import Cover, merged
from phylocrf.genome.region import Span


def overlaps(genes: list[Gene], others: list[Gene]) -> list[list[int]]:
    """For each gene, the indices of the sorted `others` that share a coding base with it on its strand."""
    starts = [(other.sequence, other.start) for other in others]
    reach = list(accumulate(((other.sequence, other.end) for other in others), max))
    result = []
    for gene in genes:
        near = range(bisect_left(reach, (gene.sequence, gene.start)), bisect_left(starts, (gene.sequence, gene.end)))
        result.append([at for at in near if others[at].strand == gene.strand and share_bases(gene, others[at])])
    return result


def share_bases(gene: Gene, other: Gene) -> bool:
    """Whether two genes of one sequence share a coding base, on either strand."""
    if other.end <= gene.start or gene.end <= other.start:
        return False
    return exons_meet(*({exon for isoform in one.transcripts for exon in isoform.exons} for one in (gene, other)))


def exons_meet(ours: Collection[Interval], theirs: Collection[Interval]) -> bool:
    return any(meet(a, b) for a in ours for b in theirs)


def meet(a: Interval, b: Interval) -> bool:
    return a[0] < b[1] and b[0] < a[1]


def coding_cover(genes: Iterable[Gene]) -> Cover:
    return Cover(Span(gene.sequence, *exon) for gene in genes for one in gene.transcripts for exon in one.exons)


def bases_covered(transcripts: Iterable[Transcript]) -> int:
    """How many bases are coding in at least one of them."""
    exons = sorted(Span(transcript.sequence, *exon) for transcript in transcripts for exon in transcript.exons)
    return sum(span.end - span.start for span in merged(exons))
