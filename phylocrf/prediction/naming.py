"""The IDs of predicted genes: numbers in the genome's order, or those of an earlier annotation."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from itertools import count, tee

from phylocrf.genome.genes import Gene
from phylocrf.prediction.window_calls import WindowCalls


def numbered(genes: Iterable[Gene], prefix: str, reserved: Collection[str] = ()) -> Iterator[Gene]:
    """Genes that have a name keep it. No other gets one that is reserved, or that begins such a transcript's."""
    taken = {*reserved, *(name.rpartition(".t")[0] for name in reserved)}
    fresh = (name for number in count(1) if (name := f"{prefix}{number}") not in taken)
    for gene in genes:
        if not gene.name:
            name = next(fresh)
            transcripts = tuple(replace(t, name=f"{name}.t{rank}") for rank, t in enumerate(gene.transcripts, 1))
            gene = replace(gene, name=name, transcripts=transcripts)
        yield gene


def renamed(
    windows: Iterable[WindowCalls], rename: Callable[[Iterable[Gene]], Iterator[Gene]]
) -> Iterator[WindowCalls]:
    """The windows with their genes as `rename` gives them back, which may read ahead."""
    behind, ahead = tee(windows)
    genes = rename(call.gene for window in ahead for call in window.calls)
    for window in behind:
        yield window._replace(calls=[call._replace(gene=next(genes)) for call in window.calls])
    next(genes, None)
