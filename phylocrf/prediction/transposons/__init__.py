"""Telling the open reading frames of transposons from the host's genes."""

from collections.abc import Sequence
from itertools import pairwise

from phylocrf.genome.genes import Gene
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.intervals import Cover
from phylocrf.genome.region import Span
from phylocrf.prediction.transposons.domains import best_domain
from phylocrf.prediction.window_calls import Call, translated

# In the corpus, chance matches of annotated proteins die out between scores of 60 and 75.
_DOMAIN_SCORE = 75
_MOST_EXONS = 4  # a gene with more has tamed the domain, or is a true gene joined to a transposon
_GAG_REACH = 1000  # bases from the end of a retrotransposon's gag, which is hardly conserved, to its pol
_INSIDE = 0.5  # of a gene's coding bases


class Transposons:
    """Judges genes by their proteins if `by_domains`, and by what a file of repeats has `classed` as transposons."""

    def __init__(self, code: GeneticCode, by_domains: bool, classed: Cover | None) -> None:
        self._code, self._by_domains, self._classed = code, by_domains, classed

    def reasons(self, calls: Sequence[Call]) -> list[str]:
        """Why each of these neighbours is a transposon's, or ""."""
        families = [self._family(call) for call in calls]
        reasons = [f"{family} protein" if family else "" for family in families]
        for left, right in pairwise(range(len(calls))):
            one, other = calls[left].gene, calls[right].gene
            if one.strand == other.strand and other.start - one.end <= _GAG_REACH:
                gag, pol = (left, right) if one.strand == "+" else (right, left)
                if families[pol].startswith(("LTR", "LINE")) and not calls[gag].gene.transcripts[0].introns:
                    reasons[gag] = reasons[gag] or f"upstream of {families[pol]} protein"
        return [reason or self._place(call.gene) for call, reason in zip(calls, reasons, strict=True)]

    def _family(self, call: Call) -> str:
        best = call.gene.transcripts[0]
        if not self._by_domains or len(best.exons) > _MOST_EXONS:
            return ""
        # A domain in a lesser exon shows only that a true gene was joined to a transposon.
        sizes = best.exon_lengths
        first = sum(sizes[: sizes.index(max(sizes))])
        longest = call.coding_sequences[0][first + (best.phase - first) % 3 : first + max(sizes)]
        score, family = best_domain(translated(longest, self._code))
        return family if score >= _DOMAIN_SCORE else ""

    def _place(self, gene: Gene) -> str:
        best = gene.transcripts[0]
        if not self._classed:
            return ""
        inside = sum(self._classed.within(Span(gene.sequence, *exon)).sum() for exon in best.exons)
        return "in an annotated transposon" if inside > _INSIDE * best.coding_length else ""
