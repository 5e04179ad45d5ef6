"""Reading an informant's annotation, much of which may lie where the alignment has nothing."""

import logging
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from urllib.parse import unquote

from phylocrf.dataset.genome import Genome
from phylocrf.dataset.homology.projection import project
from phylocrf.dataset.homology.runs import Runs
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, Source
from phylocrf.formats.genes.read import parse_genes
from phylocrf.formats.names import unknown_sequences
from phylocrf.genome.homologs import Homolog

log = logging.getLogger(__name__)

NO_GENES = "there are no coding genes (CDS rows) in this file"
_GENE_ROW = re.compile(r"([^\t]+)\t[^\t]*\tgene\t(\d{1,18})\t(\d{1,18})\t(?:[^\t]*\t){3}ID=([^;]+)")


def read_homologs(species: str, path: FilePath, runs: Callable[[str], Iterable[Runs]], genome: Genome) -> list[Homolog]:
    """`runs` gives those of a species."""
    aligned = _Aligned(species, runs(species))
    source = _AlignedGenes(path, aligned)
    genes = parse_genes(source)
    sequences = [*(gene.sequence for gene in genes), *source.passed_over]
    if not sequences:
        raise InputError(NO_GENES, path)
    elsewhere = sum(sequence not in aligned.starts for sequence in sequences)
    if elsewhere == len(sequences):
        mismatch = unknown_sequences(dict.fromkeys(sequences), aligned.names, f"the alignment's {species}")
        raise InputError(f"no gene is on an aligned sequence of {species}: {mismatch}", path)
    homologs = project(species, genes, runs(species), genome)
    arrived = len({homolog.origin for homolog in homologs})
    note = "%s: %d of %d genes reach the target, whole or in part; %d are on sequences that the alignment lacks"
    log.log(logging.INFO if arrived else logging.WARNING, note, path, arrived, len(sequences), elsewhere)
    return homologs


class _Aligned:
    """The stretches of an informant that the alignment holds. A sequence goes by its name, or by SPECIES.NAME."""

    def __init__(self, species: str, batches: Iterable[Runs]) -> None:
        spans = defaultdict(list)
        for name, span in (row for runs in batches for row in runs.rows()):
            spans[name].append(span)
        self.names = list(spans)
        self.starts: dict[str, list[int]] = {}
        self._reach: dict[str, list[int]] = {}
        for name, held in spans.items():
            starts, ends = zip(*sorted(held), strict=True)
            self.starts[name] = self.starts[f"{species}.{name}"] = list(starts)
            self._reach[name] = self._reach[f"{species}.{name}"] = list(accumulate(ends, max))

    def meets(self, sequence: str, start: int, end: int) -> bool:
        begun = bisect_left(self.starts.get(sequence, ()), end)
        return begun > 0 and self._reach[sequence][begun - 1] > start


class _AlignedGenes(Source):
    """Passes over each `gene` row of a GFF3 file that the alignment does not meet, and over the rows below it."""

    def __init__(self, path: FilePath, aligned: _Aligned) -> None:
        super().__init__(path)
        self._aligned = aligned
        self.passed_over: list[str] = []
        """The sequence of each such gene."""

    def lines(self) -> Iterator[tuple[int, str]]:
        unwanted: dict[str, str] = {}  # how its rows begin, by the ID of a gene or transcript
        for number, line in super().lines():
            begins = unwanted.get(line.partition("Parent=")[2].partition(";")[0])
            if begins and line.startswith(begins):
                if "RNA\t" in line or "transcript\t" in line:
                    unwanted[line.partition("\tID=")[2].partition(";")[0] or "\t"] = begins
            elif (gene := _GENE_ROW.match(line)) and not self._meets(gene):
                unwanted[gene[4]] = gene[1] + "\t"
                self.passed_over.append(unquote(gene[1]))
            else:
                yield number, line

    def _meets(self, gene: re.Match[str]) -> bool:
        return self._aligned.meets(unquote(gene[1]), int(gene[2]) - 1, int(gene[3]))
