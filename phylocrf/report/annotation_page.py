"""The report of an annotation."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from phylocrf.genome.genes import Gene, Transcript
from phylocrf.predictor import Model
from phylocrf.report.locus import Locus, draw_locus
from phylocrf.report.page import render
from phylocrf.report.style import BLUE, GREEN, GREY, WIDTH, styled
from phylocrf.report.verdict import Verdict, intron_support

_MOST_EXONS = 20


@styled()
def annotation_page(
    title: str,
    genes: Sequence[Gene],
    lengths: Mapping[str, int],
    informants: Mapping[str, tuple[float, float]],
    sources: Mapping[str, int],
    locus: Locus | None,
    model: Model,
    verdict: Verdict,
) -> str:
    """`informants` gives each one's coverage and identity, and `sources` the genes that have a homolog in each."""
    best = [gene.transcripts[0] for gene in genes]
    judged = intron_support(best)
    support = {
        "Introns with a supporting junction": (sum(held for held, _ in judged), sum(count for _, count in judged)),
        "Spliced genes with every intron supported": (sum(held == count for held, count in judged), len(judged)),
        "Spliced genes with none supported": (sum(not held for held, _ in judged), len(judged)),
    }
    return render(
        "annotation.html",
        title=title,
        verdict=verdict,
        sequences=len(lengths),
        bases=sum(lengths.values()),
        genes=len(best),
        partial=sum(transcript.partial for transcript in best),
        single=sum(not transcript.introns for transcript in best),
        coding=sum(transcript.coding_length for transcript in best),
        confident=sum((transcript.score or 0) >= 0.5 for transcript in best),
        lengths=_lengths(best),
        confidence=_confidence(best),
        informants=informants,
        support={f"Genes with a homolog in {name}": (count, len(best)) for name, count in sources.items()}
        | (support if judged else {}),
        locus=locus and draw_locus(locus),
        model=model.describe(),
        self_trained=model.provenance.completeness is None,
    )


def _lengths(transcripts: Sequence[Transcript]) -> Figure:
    figure = Figure(figsize=(WIDTH, 4.2))
    proteins, counts, exons, introns = figure.subplots(2, 2).flat
    _log_histogram(proteins, "Proteins", "amino acids", [t.protein_length for t in transcripts])
    _log_histogram(exons, "Coding exons", "bases", [end - start for t in transcripts for start, end in t.exons])
    _log_histogram(introns, "Introns", "bases", [end - start for t in transcripts for start, end in t.introns])
    capped = [min(len(transcript.exons), _MOST_EXONS) for transcript in transcripts]
    counts.hist(capped, np.arange(0.5, _MOST_EXONS + 1).tolist(), color=BLUE, rwidth=0.85)
    counts.set(title="Genes", xlabel="coding exons")
    counts.set_xticks([1, 5, 10, 15, _MOST_EXONS], ["1", "5", "10", "15", f"{_MOST_EXONS}+"])
    return figure


def _log_histogram(axes: Axes, title: str, unit: str, lengths: Sequence[int]) -> None:
    if lengths:
        edges = np.unique(np.geomspace(max(1, min(lengths)), max(lengths) + 2, 45).round())
        axes.hist(lengths, edges.tolist(), color=BLUE)
        axes.axvline(np.median(lengths), color=GREY, linestyle=":")
        axes.set_xscale("log")
        axes.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_formatter=NullFormatter())
        unit += f" (median {np.median(lengths):,.0f})"
    axes.set(title=title, xlabel=unit)


def _confidence(transcripts: Sequence[Transcript]) -> Figure:
    scores = np.sort([one.score for one in transcripts if one.score is not None])[::-1]  # Kept genes have none.
    figure = Figure(figsize=(WIDTH, 2.5))
    spread, kept = figure.subplots(1, 2)
    spread.hist(scores, 20, range=(0, 1), color=BLUE, rwidth=0.9)
    spread.set(title="Genes", xlabel="score", xlim=(0, 1))
    thresholds = np.linspace(0, 1, 101)
    counts = np.searchsorted(-scores, -thresholds, "right")
    kept.plot(thresholds, counts, color=BLUE, label="all")
    kept.plot(thresholds, np.append(0, np.cumsum(scores))[counts], color=GREEN, label="expected to be exact")
    kept.set(title="Genes that pass", xlabel="--min-probability", xlim=(0, 1), ylim=(0, None))
    kept.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    kept.legend()
    return figure
