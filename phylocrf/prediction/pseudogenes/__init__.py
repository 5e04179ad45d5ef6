"""Telling processed pseudogenes, which are copies of mRNAs that were put back into the genome, from genes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from phylocrf.dataset.genome import Genome
from phylocrf.genome.genes import Transcript
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.region import Span, reverse_complement
from phylocrf.prediction.pseudogenes.comparison import LONGEST, compare
from phylocrf.prediction.pseudogenes.parents import FEWEST_INTRONS, Match, Parent, Parents
from phylocrf.prediction.pseudogenes.tails import REACH, has_target_site_duplication, tail_end
from phylocrf.prediction.window_calls import Call, spelled

_MOST_EXONS = 4  # the model steps over a copy's frameshifts with introns, and adds exons from around it
_FLANK = REACH + 300  # bases that are read on either side of the longest exon, for the rest of the copy and its tail
_SEARCHED = 300  # of those, so many are searched for the parent's words
_IDENTITY = 0.8  # an older copy that still looks like a gene is one
_COPIED = 0.5  # of a gene's coding bases. With less, it may be a true gene that was joined to a copy
# Of the codons that differ, 0.7 change the amino acid with no selection, and 0.1 to 0.4 between two working genes.
# So the majority tells which, if it has about this many.
_FEWEST_CHANGES = 5


class Pseudogenes:
    """Judges genes by their flanks, and against the spliced ones among these possible parents."""

    def __init__(self, parents: Iterable[Parent], genome: Genome, code: GeneticCode) -> None:
        self._parents, self._genome, self._code = Parents(parents), genome, code

    def reasons(self, calls: Sequence[Call]) -> list[str]:
        """Why each is a processed pseudogene, or ""."""
        best = (call.gene.transcripts[0] for call in calls)
        loci = {at: _Locus.of(one, self._genome) for at, one in enumerate(best) if len(one.exons) <= _MOST_EXONS}
        starts = [max(locus.start - _SEARCHED, 0) for locus in loci.values()]
        matches = self._parents.best_matches(
            [locus.bases[start : locus.end + _SEARCHED] for start, locus in zip(starts, loci.values(), strict=True)]
        )
        reasons = [""] * len(calls)
        for number, (at, locus) in enumerate(loci.items()):
            match = matches.get(number)
            verdict = match and self._as_copy(locus, match._replace(in_copy=match.in_copy + starts[number]))
            reasons[at] = _by_flanks(locus) if verdict is None else verdict
        return reasons

    def _as_copy(self, locus: "_Locus", match: Match) -> str | None:
        """The reason, or "" for a copy that may work, or None if it is no copy of this parent's mRNA."""
        found = compare(match, locus.bases, self._code)
        copied = np.diff(np.clip(locus.exons, *found.aligned)).sum() / min(np.diff(locus.exons).sum(), LONGEST)
        if found.lost_introns - found.kept_introns < FEWEST_INTRONS or found.identity < _IDENTITY or copied < _COPIED:
            return None
        changing, silent = found.changed_amino_acids, found.changed_codons - found.changed_amino_acids
        if silent > max(changing, _FEWEST_CHANGES) and not found.stops:
            return ""
        signs = {
            "a broken frame": found.stops > 0,
            "relaxed selection": changing >= max(silent, _FEWEST_CHANGES),
            "a poly-A tail": tail_end(spelled(locus.bases[found.aligned[1] :])) is not None,
        }
        parent, shown = match.parent.transcript, " and ".join(sign for sign, holds in signs.items() if holds)
        place = f"{parent.sequence}:{parent.start + 1}-{parent.end}"
        return shown and f"copy of {place} without {found.lost_introns} introns and with {shown}"


class _Locus(NamedTuple):
    """The bases around a transcript's longest exon, along its strand."""

    bases: np.ndarray
    exons: list[tuple[int, int]]
    """They may lie beyond the bases."""
    start: int
    end: int
    """Of the longest."""

    @classmethod
    def of(cls, transcript: Transcript, genome: Genome) -> "_Locus":
        left, right = max(transcript.exons, key=lambda exon: exon[1] - exon[0])
        low, high = max(left - _FLANK, 0), min(right + _FLANK, genome.lengths[transcript.sequence])
        bases = genome.bases(Span(transcript.sequence, low, high))
        if transcript.strand == "+":
            return cls(bases, [(start - low, end - low) for start, end in transcript.exons], left - low, right - low)
        exons = [(high - end, high - start) for start, end in transcript.exons]
        return cls(reverse_complement(bases), exons, high - right, high - left)


def _by_flanks(locus: _Locus) -> str:
    if len(locus.exons) > 1:
        return ""
    upstream, downstream = spelled(locus.bases[: locus.start]), spelled(locus.bases[locus.end :])
    return "poly-A tail and target site duplication" if has_target_site_duplication(upstream, downstream) else ""
