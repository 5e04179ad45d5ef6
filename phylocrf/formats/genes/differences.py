"""How the genes of two annotations differ, as a table or as BED."""

import csv
from collections.abc import Iterable
from typing import IO, NamedTuple

from phylocrf.formats.genes.gff3 import escape
from phylocrf.formats.spreadsheets import as_text
from phylocrf.genome.genes import Gene


class Difference(NamedTuple):
    """Genes of either annotation, all on one sequence and strand. One side may have none."""

    kind: str
    first: tuple[Gene, ...]
    second: tuple[Gene, ...]

    @property
    def place(self) -> tuple[str, int, int, str]:
        """The sequence, start, end and strand of all their coding parts."""
        genes = self.first + self.second
        return genes[0].sequence, min(gene.start for gene in genes), max(gene.end for gene in genes), genes[0].strand


def write_tsv(differences: Iterable[Difference], stream: IO[str], sides: tuple[str, str]) -> None:
    """Positions count from 1, as in GFF3. `sides` heads the two columns of names."""
    writer = csv.writer(stream, delimiter="\t", lineterminator="\n")
    writer.writerow(("class", "sequence", "start", "end", "strand", *sides))
    for difference in sorted(differences, key=lambda difference: difference.place):
        sequence, start, end, strand = difference.place
        names = as_text(_names(difference.first)), as_text(_names(difference.second))
        writer.writerow((difference.kind, as_text(sequence), start + 1, end, strand, *names))


def write_bed(differences: Iterable[Difference], stream: IO[str]) -> None:
    """Six columns. A row is named for its class and its gene, that of the first annotation if there is one."""
    for difference in sorted(differences, key=lambda difference: difference.place):
        sequence, start, end, strand = difference.place
        name = f"{difference.kind.replace(' ', '_')}:{_names(difference.first or difference.second)}"
        stream.write(f"{sequence}\t{start}\t{end}\t{name}\t0\t{strand}\n")


def _names(genes: tuple[Gene, ...]) -> str:
    return ",".join(escape(gene.name) for gene in genes)
