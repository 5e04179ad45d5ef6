"""A few plain sentences on how good an annotation is likely to be, and on what would improve it."""

from collections.abc import Collection, Sequence
from statistics import fmean, median
from typing import NamedTuple

from phylocrf.genome.genes import Gene, Transcript

# The lowest and the highest among the annotations of the pretraining corpus.
_CORPUS = {
    "genes to the megabase": (12, 600),
    "coding exons to a gene": (1, 10.5),
    "amino acids in the median protein": (264, 522),
    "bases in the median intron": (21, 1335),
}
_LEEWAY = 1.25  # a figure is odd only this far outside that range
_FEWEST = 30  # genes or introns, for a figure to mean anything
_MOST_PARTIAL = 0.1  # the corpus has under 1%, and a draft assembly has more
_LEAST_EXACT = 0.3


class Verdict(NamedTuple):
    sentences: list[str]
    oddities: list[str]


def judge(genes: Sequence[Gene], bases: int, inputs: Collection[str], homologous: int | None) -> Verdict:
    """`inputs` may hold "reads" and "alignment". `homologous` counts the genes with a homolog, if any were given."""
    best = [gene.transcripts[0] for gene in genes]
    if not best:
        return Verdict([], ["No genes were found."])
    sentences, oddities = [], []
    if scores := [transcript.score for transcript in best if transcript.score is not None]:
        sentences.append(
            f"By their scores, about {fmean(scores):.0%} of the {len(scores):,} scored genes have exactly the right"
            " coding exons."
        )
        if fmean(scores) < _LEAST_EXACT:
            oddities.append(f"Only {fmean(scores):.0%} of the genes are expected to be exact.")
    figures = _figures(best, bases)
    shown = {name: f"{value:,.{1 if value < 20 else 0}f} {name}" for name, value in figures.items()}
    ranges = {name: "{:,} to {:,}".format(*_CORPUS[name]) for name in figures}
    listed = "; ".join(f"{shown[name]} ({ranges[name]})" for name in figures)
    sentences.append(f"There are {listed}. In brackets is the range of the genomes that the network learned from.")
    partial = fmean(transcript.partial for transcript in best)
    sentences.append(f"{partial:.1%} of the genes are partial, against under 1% in those genomes.")
    if len(best) >= _FEWEST:
        oddities += [
            f"There are {shown[name]}, where annotated genomes have {ranges[name]}."
            for name, value in figures.items()
            if not _CORPUS[name][0] / _LEEWAY <= value <= _CORPUS[name][1] * _LEEWAY
        ]
        if partial > _MOST_PARTIAL:
            oddities.append(f"{partial:.0%} of the genes are partial: the assembly may be in small pieces.")
    return Verdict([*sentences, _support(best, homologous), _advice(inputs, homologous)], oddities)


def _figures(best: Sequence[Transcript], bases: int) -> dict[str, float]:
    introns = [end - start for transcript in best for start, end in transcript.introns]
    values = [
        1e6 * len(best) / bases,
        fmean(len(transcript.exons) for transcript in best),
        median(transcript.protein_length for transcript in best),
        *([median(introns)] if len(introns) >= _FEWEST else []),
    ]
    return dict(zip(_CORPUS, values, strict=False))


def intron_support(best: Sequence[Transcript]) -> list[tuple[int, int]]:
    """Of each spliced transcript that had evidence: how many introns that holds, and of how many."""
    spliced = (one for one in best if one.introns)
    return [(one.supported_introns, len(one.introns)) for one in spliced if one.supported_introns is not None]


def _support(best: Sequence[Transcript], homologous: int | None) -> str:
    parts = [] if homologous is None else [f"{homologous / len(best):.0%} of the genes have a homolog."]
    if judged := intron_support(best):
        share = fmean(held == count for held, count in judged)
        parts.append(f"The evidence holds every intron of {share:.0%} of the spliced genes.")
    return " ".join(parts) or "No evidence was given that could support a gene."


def _advice(inputs: Collection[str], homologous: int | None) -> str:
    if "reads" not in inputs:
        return "RNA-seq reads (--evidence reads.bam) are likely to help most, and would add UTRs."
    if homologous is None:
        return "A relative's proteins (--evidence proteins.faa) or genes (--informant-genes) are likely to help most."
    if "alignment" not in inputs:
        return "A relative's genome (--informant) is likely to help most."
    return "Every kind of input was given. Reads from other tissues or conditions may still add genes."
