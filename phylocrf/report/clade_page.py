"""The report of a clade."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from phylocrf.genome.genes import Gene
from phylocrf.genome.overlaps import overlaps
from phylocrf.phylogeny.tree import Tree
from phylocrf.report.page import render
from phylocrf.report.style import BLUE, INK, WIDTH, styled


class GenomeRow(NamedTuple):
    informants: Sequence[str]
    known: int
    first: Sequence[Gene]
    final: Sequence[Gene]


@styled()
def clade_page(
    title: str,
    tree: Tree,
    genomes: Mapping[str, GenomeRow],
    groups: Sequence[tuple[Collection[str], Mapping[str, str]]],
    before: tuple[int, int],
    after: tuple[int, int],
) -> str:
    """A group is the genomes that have it, and its state in each other. The pairs are orthologs that agree, of all."""
    sizes = Counter(len(having) for having, _ in groups)
    return render(
        "clade.html",
        title=title,
        genomes={name: genomes[name] for name in tree.species},
        tree=_tree(tree),
        core=sizes[len(genomes)],
        accessory=len(groups) - sizes[len(genomes)] - sizes[1],
        alone=Counter(name for having, _ in groups if len(having) == 1 for name in having),
        spectrum=_spectrum(sizes, len(genomes)),
        states=Counter(pair for _, lacking in groups for pair in lacking.items()),
        changes={name: _changes(row.first, row.final) for name, row in genomes.items()},
        passes={"After the first pass": before, "After agreement": after},
    )


def _changes(first: Sequence[Gene], final: Sequence[Gene]) -> Counter[str]:
    old, new = (sorted(genes, key=lambda gene: (gene.sequence, gene.start)) for genes in (first, final))
    changes = Counter(dropped=sum(not met for met in overlaps(old, new)))
    for gene, met in zip(new, overlaps(new, old), strict=True):
        chains = {isoform.exons for index in met for isoform in old[index].transcripts}
        changes["kept" if gene.transcripts[0].exons in chains else "changed" if met else "added"] += 1
    return changes


def _tree(tree: Tree) -> Figure:
    depths, heights, leaves = np.zeros(len(tree.parents)), np.zeros(len(tree.parents)), tree.species
    for node in reversed(range(len(tree.parents) - 1)):
        length = tree.lengths[node]
        depths[node] = depths[tree.parents[node]] + (1 if length is None else length)
    figure = Figure(figsize=(WIDTH, 0.7 + 0.22 * len(leaves)))
    axes = figure.subplots()
    for node, (name, below) in enumerate(zip(tree.names, tree.branches(), strict=True)):
        children = [child for child, _ in below]
        heights[node] = heights[children].mean() if children else -leaves.index(name)
        for child in children:
            axes.plot(depths[[node, node, child]], heights[[node, child, child]], color=INK, linewidth=1)
        axes.annotate(name, (depths[node], heights[node]), (4, 0), textcoords="offset points", va="center")
    axes.set(yticks=[], xlabel="branch length", ylim=(0.3 - len(leaves), 0.7))
    axes.spines["left"].set_visible(False)
    return figure


def _spectrum(sizes: Mapping[int, int], genomes: int) -> Figure:
    figure = Figure(figsize=(WIDTH, 2.4))
    axes = figure.subplots()
    axes.bar(list(sizes), list(sizes.values()), color=BLUE)
    axes.set(title="Groups", xlabel="genomes that have the group", xlim=(0.4, genomes + 0.6))
    axes.xaxis.set_major_locator(MaxNLocator(24, integer=True))
    return figure
