"""One locus, drawn as tracks over a common axis."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from scipy.ndimage import uniform_filter1d

from phylocrf.formats.evidence.records import TRANSCRIPTS
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.intervals import paint_sum
from phylocrf.genome.overlaps import meet
from phylocrf.genome.region import BASE_BITS, GAP, RECORD, Hint, N, Region, Span
from phylocrf.report.style import BLUE, FAINT, GREEN, GREY, INK, ORANGE, WIDTH, styled

_STRAND_COLOURS = {"+": BLUE, "-": ORANGE}
# About one for each pixel of the figure's width.
_BINS = 1200
# Twenty-five codons: enough to average out single substitutions, and shorter than most exons.
_SMOOTHING = 75
# More rows or arcs than these cannot be read. The shallowest junctions and the last informants are left out.
_MAX_INFORMANTS, _MAX_JUNCTIONS = 30, 300
# Labels would overlap beyond this many transcripts in a track. Those at the very edge get none either.
_MAX_LABELS = 16
_ROW_INCHES = 0.17


@dataclass(frozen=True)
class Locus:
    region: Region
    """Of one span."""
    informants: Sequence[str]
    genes: Mapping[str, Sequence[Gene]]
    """One track for each entry."""
    coding_probability: np.ndarray
    """(2 strands, length)"""
    coding_scores: np.ndarray | None
    """(2 strands, 3 frames, length), or None without informants."""

    @property
    def span(self) -> Span:
        return self.region.spans[0]


class _Track(NamedTuple):
    name: str
    height: float
    """In rows."""
    draw: Callable[[Axes, Any, Span], None]
    content: Any


@styled()
def draw_locus(locus: Locus) -> Figure:
    span = locus.span
    junctions, coverage = _junctions(locus.region), _coverage(locus.region)
    informants = locus.informants[:_MAX_INFORMANTS]
    tracks = []
    for name, genes in locus.genes.items():
        rows = _rows(genes, span)
        tracks.append(_Track(name, 1.9 * max(1, len(rows)), _draw_genes, rows))
    tracks.append(_Track("coding\nprobability", 4, _draw_probability, locus.coding_probability))
    if locus.coding_scores is not None:
        tracks.append(_Track("phylogenetic\ncoding score\nby frame", 6, _draw_frames, locus.coding_scores))
    if informants:
        tracks.append(_Track("identity", len(informants), partial(_draw_informants, names=informants), locus.region))
    if coverage.any():
        tracks.append(_Track("coverage", 4, _draw_coverage, coverage))
    if len(junctions):
        tracks.append(_Track("junctions", 4, _draw_junctions, junctions))

    heights = [track.height for track in tracks]
    figure = Figure(figsize=(WIDTH, 0.65 + _ROW_INCHES * sum(heights) + 0.1 * len(heights)))
    for track, axes in zip(tracks, figure.subplots(len(tracks), sharex=True, height_ratios=heights), strict=True):
        _label(axes, track.name)
        track.draw(axes, track.content, span)

    ruler = figure.axes[-1]
    ruler.set(xlim=(span.start, span.end), xlabel=span.sequence)
    ruler.spines["bottom"].set(visible=True, position=("outward", 4))
    ruler.tick_params(bottom=True)
    ruler.xaxis.set(
        major_locator=MaxNLocator(9, steps=[1, 2, 5], integer=True), major_formatter=StrMethodFormatter("{x:,.0f}")
    )
    return figure


def _label(axes: Axes, name: str) -> None:
    axes.spines[:].set_visible(False)
    axes.set_ylabel(name, rotation=0, ha="right", va="center", labelpad=8)
    axes.set_yticks([])
    axes.tick_params(bottom=False, left=False, labelleft=False, labelright=True)
    axes.tick_params(axis="y", labelsize=7.5, labelcolor=GREY)


def _rows(genes: Sequence[Gene], span: Span) -> list[list[Transcript]]:
    """The transcripts in view, each in the first row that has room for it."""
    here = [gene for gene in genes if gene.sequence == span.sequence]
    shown = [t for gene in here for t in gene.transcripts if meet(t.extent, (span.start, span.end))]
    rows: list[list[Transcript]] = []
    for transcript in sorted(shown, key=lambda transcript: transcript.extent):
        row = next((row for row in rows if row[-1].extent[1] <= transcript.extent[0]), None)
        if row is None:
            rows.append(row := [])
        row.append(transcript)
    return rows


def _draw_genes(axes: Axes, rows: list[list[Transcript]], span: Span) -> None:
    axes.set_ylim(max(1, len(rows)) - 0.5, -0.8)
    if not rows:
        axes.text(span.start, 0, "no gene", size=7, color=GREY, va="center")
    labelled = sum(map(len, rows)) <= _MAX_LABELS
    for level, row in enumerate(rows):
        for transcript in row:
            colour, plus = _STRAND_COLOURS[transcript.strand], transcript.strand == "+"
            axes.plot(transcript.extent, [level, level], color=colour, linewidth=0.8)
            for parts, height in ((transcript.exons, 0.4), (transcript.utrs, 0.18)):
                boxes = [(start, end - start) for start, end in parts]
                axes.broken_barh(boxes, (level - height / 2, height), color=colour, linewidth=0.4)
            left, right = max(transcript.start, span.start), min(transcript.end, span.end)
            if labelled and min(right - span.start, span.end - left) > (span.end - span.start) / 9:
                label = transcript.name + ("" if transcript.score is None else f" (score {transcript.score:.2f})")
                text = f"{label} \N{RIGHTWARDS ARROW}" if plus else f"\N{LEFTWARDS ARROW} {label.strip()}"
                axes.text((left + right) / 2, level - 0.36, text, size=7, color=GREY, ha="center", clip_on=True)


def _draw_probability(axes: Axes, probability: np.ndarray, span: Span) -> None:
    plus, minus = _binned(probability)
    edges = np.linspace(span.start, span.end, len(plus) + 1)
    axes.stairs(plus, edges, fill=True, color=BLUE, alpha=0.75)
    axes.stairs(-minus, edges, fill=True, color=ORANGE, alpha=0.75)
    axes.axhline(0, color=FAINT, linewidth=0.8)
    axes.set_ylim(-1.05, 1.05)
    axes.set_yticks([1, 0, -1], ["1 (+)", "0", "1 (\N{MINUS SIGN})"])


def _draw_frames(axes: Axes, scores: np.ndarray, span: Span) -> None:
    """Only what speaks for coding is drawn, all six frames to one scale."""
    positive = _binned(np.maximum(_smoothed(scores.reshape(6, -1)), 0))
    edges = np.linspace(span.start, span.end, positive.shape[1] + 1)
    for row, values in enumerate(positive / max(positive.max(), 1e-9)):
        axes.axhline(-row, color=FAINT, linewidth=0.6)
        axes.stairs(0.95 * values - row, edges, baseline=-row, fill=True, color=BLUE if row < 3 else ORANGE)
    axes.set_rasterization_zorder(1.2)  # as an image, the fills take a tenth of the room in an SVG file
    axes.set_ylim(-5.1, 1)
    axes.set_yticks(0.4 - np.arange(6), [f"{sign}{frame}" for sign in "+\N{MINUS SIGN}" for frame in (1, 2, 3)])


def _draw_informants(axes: Axes, region: Region, span: Span, names: Sequence[str]) -> None:
    """Darker is more alike; blank is not aligned."""
    bases = region.informants[: len(names)] & BASE_BITS
    identity = _binned(_smoothed((bases == region.bases) & (bases < N)))
    shades = LinearSegmentedColormap.from_list("identity", [(0, "#e3f3ee"), (0.6, "#b5e0d2"), (1, GREEN)])
    image = np.ma.masked_where(_binned(bases <= GAP) < 0.5, identity)
    extent = (span.start, span.end, len(names) - 0.5, -0.5)
    axes.imshow(image, cmap=shades, vmin=0, vmax=1, extent=extent, aspect="auto", interpolation="nearest")
    axes.hlines(np.arange(1, len(names)) - 0.5, span.start, span.end, color="white", linewidth=1.5)
    axes.set_yticks(range(len(names)), names)


def _transcribed(region: Region, hint: Hint) -> np.ndarray:
    tracks = (track.records for track in region.evidence.values() if track.kind == TRANSCRIPTS)
    records = np.concatenate([np.empty(0, RECORD), *tracks])
    return records[records["hint"] == hint.value]


def _coverage(region: Region) -> np.ndarray:
    records = _transcribed(region, Hint.COVERAGE)
    return paint_sum(len(region), records["start"], records["end"], records["value"])


def _draw_coverage(axes: Axes, coverage: np.ndarray, span: Span) -> None:
    """On a logarithmic scale."""
    depth = _binned(coverage)
    axes.stairs(np.log1p(depth), np.linspace(span.start, span.end, len(depth) + 1), fill=True, color=GREY, alpha=0.6)
    axes.set_yticks([np.log1p(depth.max())], [f"{np.ceil(depth.max()):,.0f} reads"])


def _junctions(region: Region) -> np.ndarray:
    return np.sort(_transcribed(region, Hint.INTRON), order="value")[-_MAX_JUNCTIONS:]


def _draw_junctions(axes: Axes, junctions: np.ndarray, span: Span) -> None:
    """An arc for each, as high as the logarithm of its count."""
    heights = np.log1p(junctions["value"]) / np.log1p(max(junctions["value"].max(), 1))
    along = np.linspace(0, 1, 25)
    x = span.start + junctions["start"][:, None] + (junctions["end"] - junctions["start"])[:, None] * along
    y = heights[:, None] * 4 * along * (1 - along)
    colours = [{1: BLUE, -1: ORANGE, 0: INK}[strand] for strand in junctions["strand"].tolist()]
    arcs = list(np.stack([x, y], axis=-1))
    axes.add_collection(LineCollection(arcs, colors=colours, linewidths=0.4 + heights, alpha=0.25 + 0.7 * heights))
    axes.set_ylim(0, 1.05)
    axes.set_yticks([1], [f"{junctions['value'].max():,.0f} reads"])


def _smoothed(rows: np.ndarray) -> np.ndarray:
    return uniform_filter1d(rows.astype(np.float32), _SMOOTHING, axis=-1)


def _binned(rows: np.ndarray) -> np.ndarray:
    edges = np.linspace(0, rows.shape[-1], min(_BINS, rows.shape[-1]) + 1).astype(np.int64)
    return np.add.reduceat(rows, edges[:-1], axis=-1, dtype=np.float64) / np.diff(edges)
