"""The tables of orthologs and of missing genes."""

from collections.abc import Iterable, Sequence
from typing import IO

from phylocrf.formats.spreadsheets import as_text
from phylocrf.workflows.clade.orthologs import Group


def write_orthologs(groups: Sequence[Group], names: Sequence[str], stream: IO[str]) -> None:
    """As OrthoFinder's Orthogroups.tsv."""
    rows = ([group.name, *(_listed(group.genes.get(name, ())) for name in names)] for group in groups)
    _write(stream, ["Orthogroup", *names], rows)


def write_missing(groups: Sequence[Group], stream: IO[str]) -> None:
    rows = (
        [group.name, name, state, seen_in, f"{at.sequence}:{at.start + 1}-{at.end}" if at else "", _listed(remnants)]
        for group in groups
        for name, (state, seen_in, at, remnants) in group.missing.items()
    )
    _write(stream, ["Orthogroup", "genome", "state", "seen_in", "place", "remnants"], rows)


def _listed(genes: Iterable[str]) -> str:
    """A comma or a quote in a name is escaped as in GFF3, since it would end the name or the cell."""
    return ", ".join(gene.replace("%", "%25").replace(",", "%2C").replace('"', "%22") for gene in genes)


def _write(stream: IO[str], header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (header, *rows):
        print(*map(as_text, row), sep="\t", file=stream)
