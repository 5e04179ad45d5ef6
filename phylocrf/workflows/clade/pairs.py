"""Aligning pairs of genomes: here, or side by side on a dask cluster that shares this machine's files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from phylocrf.formats.files import atomic_text
from phylocrf.genome.genetic_code import STANDARD_CODE
from phylocrf.model.decoding import Decoding
from phylocrf.model.pretrained import Pretrained
from phylocrf.parallel import Progress
from phylocrf.prediction.workers import cluster
from phylocrf.workflows.aligner import NotAligned, align

PairAligner = Callable[[dict[str, Path], Path], None]
"""From two FASTA files by their genomes' names to a MAF."""


@contextmanager
def pair_aligner(scheduler: str | None, threads: int, progress: Progress | None) -> Iterator[tuple[PairAligner, int]]:
    """With the number of pairs that it can take at once."""
    if not scheduler:
        yield partial(_align, threads=threads, progress=progress), 1
        return
    # The cluster is tried as for prediction, so that one that will not serve the later steps is refused now.
    with cluster(scheduler, Pretrained.load().first_model(STANDARD_CODE), Decoding()) as (_, remote_threads):
        from distributed import Client

        with Client(scheduler, set_as_default=False) as client:
            yield (
                lambda genomes, maf: client.submit(_align, genomes, maf.resolve(), pure=False).result(),
                remote_threads,
            )


def _align(genomes: dict[str, Path], maf: Path, threads: int = 1, progress: Progress | None = None) -> None:
    (target, genome), (informant, other) = genomes.items()
    try:
        align(genome, {informant: other}, maf, target=target, threads=threads, progress=progress)
    except NotAligned:  # The other pairs still serve.
        with atomic_text(maf) as stream:
            stream.write("##maf version=1\n")
