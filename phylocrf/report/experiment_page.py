"""The report of an experiment."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, ScalarFormatter
from msgspec.structs import replace

from phylocrf.evaluation.counts import LEVELS, SCORE_BINS, score_bins
from phylocrf.evaluation.mistakes import ERROR_CLASSES
from phylocrf.genome.genes import Gene
from phylocrf.report.comparison import Comparison, Outcome
from phylocrf.report.locus import Locus, draw_locus
from phylocrf.report.page import render
from phylocrf.report.style import BLUE, FAINT, GREY, ORANGE, PALETTE, WIDTH, styled

_WEIGHT_COLUMNS = 3


@styled()
def experiment_page(
    title: str,
    comparison: Comparison,
    reference: Sequence[Gene],
    loci: Mapping[str, Locus],
    bases: int,
    folds: int | None,
    settings: str,
) -> str:
    trained = [outcome for outcome in comparison.outcomes if outcome.models]
    return render(
        "experiment.html",
        title=title,
        first=comparison.outcomes[0],
        rows=comparison.rows,
        bases=bases,
        folds=folds,
        settings=settings,
        accuracy=_accuracy(comparison),
        learning_curve=_learning_curve(trained),
        errors=_errors(comparison.outcomes),
        calibration=_calibration(trained, reference),
        loci={caption: draw_locus(locus) for caption, locus in loci.items()},
        weights={outcome.name: _weights(outcome.models[0].named_weights()) for outcome in trained},
    )


def _accuracy(comparison: Comparison) -> Figure:
    rows = comparison.rows
    figure = Figure(figsize=(WIDTH, 0.8 + 0.3 * len(rows)))
    places, colours = range(len(rows)), [colour for colour, _ in zip(cycle(PALETTE), rows, strict=False)]
    panels = figure.subplots(1, len(LEVELS), sharey=True, gridspec_kw={"wspace": 0.06})
    for axes, level in zip(panels, LEVELS, strict=True):
        f1, low, high = ([row[f"{level}_{key}"] for row in rows] for key in ("f1", "f1_low", "f1_high"))
        axes.hlines(places, low, high, colors=colours, linewidth=2, alpha=0.45)
        axes.scatter(f1, places, c=colours, zorder=3)
        axes.set(title=f"{level.capitalize()} F1", ylim=(len(rows) - 0.5, -0.5))
        axes.set_yticks(places, [row["model"] for row in rows])
        axes.tick_params(left=False)
        axes.locator_params("x", nbins=5)
        axes.grid(axis="x")
    return figure


def _learning_curve(outcomes: Sequence[Outcome]) -> Figure | None:
    """A line through models that differ only in their cap on training genes."""
    series = defaultdict(list)
    for outcome in outcomes:
        settings = outcome.models[0].settings
        if settings.max_genes:
            series[replace(settings, max_genes=None)].append((settings.max_genes, outcome))
    curves = [sorted(points, key=lambda point: point[0]) for points in series.values() if len(points) > 1]
    if not curves:
        return None
    figure = Figure(figsize=(WIDTH, 3))
    for axes, level in zip(figure.subplots(1, 2), LEVELS, strict=False):
        for points in curves:
            caps, names = [cap for cap, _ in points], f"{points[0][1].name} to {points[-1][1].name}"
            axes.plot(caps, [getattr(outcome.evaluation, level).f1 for _, outcome in points], "o-", label=names)
            axes.fill_between(caps, *np.transpose([o.evaluation.interval(level) for _, o in points]), alpha=0.12)
        axes.set(title=f"{level.capitalize()} F1", xlabel="training genes, at most", xscale="log")
        axes.xaxis.set(major_formatter=ScalarFormatter(), minor_locator=NullLocator())
        axes.set_xticks(sorted({cap for points in curves for cap, _ in points}))
    figure.axes[0].legend()
    return figure


def _errors(outcomes: Sequence[Outcome]) -> Figure:
    figure = Figure(figsize=(WIDTH, 0.8 + 0.3 * len(outcomes)))
    places = range(len(outcomes))
    for axes, name in zip(figure.subplots(1, len(ERROR_CLASSES), sharex=True, sharey=True), ERROR_CLASSES, strict=True):
        counts = [len(outcome.evaluation.errors[name]) for outcome in outcomes]
        axes.bar_label(axes.barh(places, counts, 0.65, color=PALETTE), padding=2, size=8)
        axes.set(xticks=[], ylim=(len(outcomes) - 0.5, -0.5), xmargin=0.3)
        axes.set_title(name.replace(" or ", "\nor "), size=9)
        axes.set_yticks(places, [outcome.name for outcome in outcomes])
        axes.spines["bottom"].set_visible(False)
        axes.tick_params(left=False)
    return figure


def _calibration(outcomes: Sequence[Outcome], reference: Sequence[Gene]) -> Figure:
    figure = Figure(figsize=(WIDTH, 3.4))
    curve, spread = figure.subplots(1, 2)
    curve.plot([0, 1], [0, 1], color=FAINT, zorder=0)
    for index, (outcome, colour) in enumerate(zip(outcomes, cycle(PALETTE), strict=False)):
        (counts, scores, right), gap = score_bins(reference, outcome.genes)
        label = f"{outcome.name} (gap {gap:.2f})"
        used = counts > 0
        curve.plot(scores[used] / counts[used], right[used] / counts[used], "o-", color=colour, ms=4, label=label)
        width = 0.85 / SCORE_BINS / len(outcomes)
        lefts = (np.arange(SCORE_BINS) + 0.075) / SCORE_BINS + index * width
        spread.bar(lefts, counts, width, align="edge", color=colour)
    curve.set(title="Share that is exact", xlabel="score", xlim=(0, 1.02), ylim=(-0.02, 1.02))
    spread.set(title="Transcripts", xlabel="score", xlim=(0, 1))
    figure.legend(loc="outside right upper")
    return figure


def _weights(weights: Mapping[str, float]) -> Figure:
    names, rows = list(weights), -(-len(weights) // _WEIGHT_COLUMNS)
    figure = Figure(figsize=(WIDTH, 0.7 + 0.145 * rows))
    for column, axes in enumerate(figure.subplots(1, _WEIGHT_COLUMNS, sharex=True)):
        shown = names[column * rows : (column + 1) * rows]
        values = [weights[name] for name in shown]
        axes.barh(range(len(shown)), values, 0.7, color=[BLUE if value > 0 else ORANGE for value in values])
        axes.axvline(0, color=GREY, linewidth=0.6)
        axes.set_yticks(range(len(shown)), shown, size=7.5)
        axes.set(ylim=(rows - 0.5, -0.5), axisbelow=True)
        axes.tick_params(labeltop=True)
        axes.spines["left"].set_visible(False)
        axes.tick_params(left=False)
        axes.grid(axis="x")
    return figure
