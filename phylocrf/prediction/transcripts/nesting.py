"""Long introns, and the genes in them. One parse cannot hold both, so each gets a second parse without the other."""

from collections.abc import Callable, Iterator

import numpy as np

from phylocrf.genome.genes import Gene, Interval
from phylocrf.genome.overlaps import share_bases
from phylocrf.genome.region import SPACER, Region
from phylocrf.prediction.transcripts.excerpt import Excerpt
from phylocrf.prediction.transcripts.expression import Expression

Parser = Callable[[Region], list[Gene]]

# These were chosen on the training halves of the fly and the mouse.
_LONG = 800  # a shorter intron has no room for a gene
_EDGE = SPACER // 2  # bases at either end of an intron that stay with its host
_READS, _SHARE = 2, 0.3  # a junction is believed with so many reads, and this share of its deepest rival's
_FLANK = 2000  # bases around a locus that are parsed with it
_NESTED_SCORE = 0.5  # a gene in an intron must be likelier than not


def with_hosts(genes: list[Gene], region: Region, expression: Expression, parse: Parser) -> list[Gene]:
    """Parse again, with its inside left out, around each long junction that is believed and that no gene has.

    A gene that then has the junction replaces those whose exons it meets.
    """
    used = {intron for gene in genes for intron in gene.transcripts[0].introns}
    believed = list(_believed(expression))
    wanted = [intron for intron in believed if intron not in used]
    if not wanted:
        return genes
    extents = np.array([(gene.start, gene.end) for gene in genes], int).reshape(-1, 2)
    loci = []
    for start, end in wanted:
        near = np.vstack([extents[(extents[:, 0] < end + _FLANK) & (start - _FLANK < extents[:, 1])], (start, end)])
        piece = int(np.searchsorted(region.pieces[:, 0], start, "right")) - 1
        first, last = np.clip([near.min() - _FLANK, near.max() + _FLANK], *region.pieces[piece]).tolist()
        loci.append((first, last))
    omitted = [(start + _EDGE, end - _EDGE) for start, end in believed]
    for host in _parsed(Excerpt(region, loci, omitted), parse):
        best = host.transcripts[0]
        if not set(best.introns).isdisjoint(wanted) and not best.partial:
            rivals = [gene for gene in genes if share_bases(gene, host)]
            if _explained([host], expression) > _explained(rivals, expression):
                genes = [host, *(gene for gene in genes if gene not in rivals)]
    return sorted(genes, key=lambda gene: gene.start)


def with_nested(genes: list[Gene], region: Region, expression: Expression, parse: Parser) -> list[Gene]:
    """Parse the inside of each long intron that holds no gene yet, and add the whole, likely genes found there."""
    starts = np.array([gene.start for gene in genes], int)
    insides = [
        (start + _EDGE, end - _EDGE)
        for gene in genes
        for start, end in gene.transcripts[0].introns
        if end - start >= _LONG and not ((start <= starts) & (starts < end)).any()
    ]
    found = _parsed(Excerpt(region, insides), parse) if insides else ()
    nested = [
        gene
        for gene in found
        if not gene.transcripts[0].partial
        and (gene.transcripts[0].score or 0) >= _NESTED_SCORE
        and not any(share_bases(gene, other) for other in genes)
    ]
    return sorted(genes + nested, key=lambda gene: gene.start)


def _believed(expression: Expression) -> Iterator[Interval]:
    """The long junctions that have the most reads at both their ends, and are not dwarfed by one that spans an end."""
    for junctions in expression.junctions.values():
        starts, ends, reads = junctions["start"].copy(), junctions["end"].copy(), junctions["value"].copy()
        for index in np.flatnonzero((ends - starts >= _LONG) & (reads >= _READS)).tolist():
            start, end = int(starts[index]), int(ends[index])
            rivals = ((starts <= start) & (start < ends)) | ((starts < end) & (end <= ends))
            if (
                reads[index] >= reads[rivals].max() * _SHARE
                and reads[index] >= reads[(starts == start) | (ends == end)].max()
            ):
                yield start, end


def _parsed(excerpt: Excerpt, parse: Parser) -> Iterator[Gene]:
    return filter(None, map(excerpt.restored, parse(excerpt.region)))


def _explained(genes: list[Gene], expression: Expression) -> int:
    """How many of their introns a junction shows."""
    return sum(intron in expression.reads for gene in genes for intron in gene.transcripts[0].introns)
