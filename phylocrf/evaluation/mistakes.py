"""What kind of error each wrong gene is."""

from dataclasses import dataclass

from phylocrf.evaluation.counts import coding_chains
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.overlaps import meet, overlaps

MISSED, SPURIOUS, START_ONLY, BOUNDARY, EXON_COUNT, FUSED, SPLIT = ERROR_CLASSES = (
    "missed",
    "spurious",
    "start only",
    "exon boundary",
    "exon missing or extra",
    "fused",
    "split",
)


@dataclass(frozen=True)
class Mistake:
    """A reference gene with no isoform predicted exactly (None if spurious), and the predictions that overlap it."""

    reference: Gene | None
    predicted: tuple[Gene, ...]


def classify(true: list[Gene], called: list[Gene]) -> dict[str, list[Mistake]]:
    """Both lists are sorted by place."""
    errors: dict[str, list[Mistake]] = {name: [] for name in ERROR_CLASSES}
    called_chains = coding_chains(called)
    calls_on, genes_under = overlaps(true, called), overlaps(called, true)
    for gene, calls in zip(true, calls_on, strict=True):
        if coding_chains([gene]) & called_chains:
            continue
        predicted = [called[call] for call in calls]
        if not calls:
            name = MISSED
        elif any(_any_apart([true[other] for other in genes_under[call]]) for call in calls):
            name = FUSED
        elif _any_apart(predicted):
            name = SPLIT
        else:
            found = {_difference(a, b) for a in gene.transcripts for call in predicted for b in call.transcripts}
            name = min(found, key=ERROR_CLASSES.index)
        errors[name].append(Mistake(gene, tuple(predicted)))
    errors[SPURIOUS] = [Mistake(None, (gene,)) for gene, under in zip(called, genes_under, strict=True) if not under]
    return errors


def _any_apart(genes: list[Gene]) -> bool:
    return min(gene.end for gene in genes) <= max(gene.start for gene in genes)


def _difference(true: Transcript, called: Transcript) -> str:
    if _without_start(true) == _without_start(called):
        return START_ONLY
    if len(true.exons) == len(called.exons) and all(map(meet, true.exons, called.exons)):
        return BOUNDARY
    return EXON_COUNT


def _without_start(transcript: Transcript) -> tuple[object, ...]:
    return transcript.introns, transcript.end if transcript.strand == "+" else transcript.start
