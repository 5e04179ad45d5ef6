"""From the FASTA files of a target and its relatives to one MAF, with LAST."""

import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from xopen import xopen

from phylocrf.dataset import Dataset, store_alignment
from phylocrf.dataset.stored import STORE
from phylocrf.errors import InputError
from phylocrf.formats.fasta import read_fasta
from phylocrf.formats.files import FilePath, Source, atomic, check_outputs
from phylocrf.genome.region import BASE_BITS, LETTERS, N, Span
from phylocrf.genome.windows import Batch, batches
from phylocrf.parallel import Progress, in_order, usable_cores
from phylocrf.workflows.aligner.last import Index, require_last
from phylocrf.workflows.aligner.merging import Pairwise, merged_blocks, read_pairwise
from phylocrf.workflows.cache import store_folder

log = logging.getLogger(__name__)

# LAST learns its scores from this many stretches of the target, of this length.
_SAMPLES, _SAMPLE_LENGTH = 250, 2000


class NotAligned(InputError):
    """No informant aligns to the target."""


def align(
    genome: FilePath,
    informants: Mapping[str, FilePath],
    output: FilePath,
    *,
    target: str = "target",
    store: FilePath | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> dict[str, float]:
    """Align relatives' genomes to the target with LAST.

    Parameters
    ----------
    genome : path
        The target genome, as FASTA.
    informants : dict
        Each relative's FASTA file, by its species name.
    output : path
        The MAF to write. It holds every base of the genome once.
    target : str, optional
        The target's species name in the alignment and the tree.
    store : path, optional
        A folder to keep the parsed alignment in as well. Any command then takes it as its alignment.
    threads : int, optional
        By default, all the cores that the process may use.
    progress : callable, optional
        Called with (stage, done, total).

    Returns
    -------
    dict
        The share of the genome that each informant covers, from 0 to 1.

    Raises
    ------
    InputError
        If LAST is missing or too old, an input is faulty, no informant aligns, or the output cannot be written.
    """
    check_names([target, *informants])
    if store is not None:
        with store_folder(store) as folder:
            check_outputs([output, folder / STORE], [genome, *informants.values()])
            if not Path(genome).is_file() or (Path(output).exists() and not Path(output).is_file()):
                raise InputError("to store the alignment, the genome and the output must be plain files")
            coverage = align(genome, informants, output, target=target, threads=threads, progress=progress)
            store_alignment(folder, genome, output, target=target)
            return coverage
    check_outputs([output], [genome, *informants.values()])
    for path in informants.values():
        if not Path(path).exists():
            raise InputError("cannot be read: No such file or directory", path)
    require_last()
    threads = threads or usable_cores()
    report = progress or (lambda stage, done, total: None)
    with atomic(output) as draft, Dataset.open(genome=genome) as dataset, TemporaryDirectory() as scratch:
        work = _Work(dataset, target, Path(scratch))
        for name, path in informants.items():
            report(f"aligning {name}", 0, len(work.batches))
            work.align(name, path, threads, report)
        covered: Counter[str] = Counter()
        with xopen(draft, "wb", threads=0) as stream:
            stream.write(b"##maf version=1\n\n")
            for number in range(len(work.batches)):
                stream.write(work.merge(number, covered))
                report("merging", number + 1, len(work.batches))
        if not covered.total():
            raise NotAligned("no informant aligns to the genome: are they related closely enough?", genome)
        return {name: covered[name] / sum(dataset.lengths.values()) for name in informants}


def check_names(species: Sequence[str]) -> None:
    if len(species) < 2:
        raise InputError("give at least one informant")
    for name in species:
        if not re.fullmatch(r"[\w-]+|GC[AF]_\d+\.\d+", name):
            raise InputError(f"a MAF cannot name the species {name!r}: use letters, digits, '_' and '-'")
        if species.count(name) > 1:
            raise InputError(f"{name} names both the target and an informant")


class _Work:
    """Gives LAST copies of the inputs, in which sequences have numbers for names."""

    def __init__(self, dataset: Dataset, target: str, scratch: Path) -> None:
        self.dataset, self.target, self.scratch = dataset, target, scratch
        self.batches = list(batches(dataset.lengths))
        self.sequences: dict[str, list[str]] = {}
        """The names of each aligned informant's sequences."""

    def align(self, informant: str, path: FilePath, threads: int, report: Progress) -> None:
        """Leaves one file of pairwise alignments for each batch. Only one informant's index exists at a time."""
        with TemporaryDirectory(dir=self.scratch) as folder:
            sequences = _copy_numbered(path, Path(folder, "informant.fa"))
            Path(folder, "sample.fa").write_bytes(self._fasta(self._sample()))
            index = Index.build(Path(folder), "informant.fa", "sample.fa", threads)
            if index is None:
                log.warning("%s: too little of it aligns to the genome; %s is left out", path, informant)
                return
            log.info("%s: %.0f%% identical where aligned; using %s seeds", informant, index.identity, index.seeds)
            self.sequences[informant] = sequences

            def search(number: int) -> None:
                index.search(self._fasta(self.batches[number]), self._file(informant, number))

            for done, _ in enumerate(in_order(search, range(len(self.batches)), threads), 1):
                report(f"aligning {informant}", done, len(self.batches))

    def merge(self, number: int, covered: Counter[str]) -> bytes:
        """The MAF blocks of one batch. Adds each informant's aligned bases to `covered`."""
        found: dict[str, dict[int, list[Pairwise]]] = {
            informant: read_pairwise(self._file(informant, number), [f"{informant}.{name}" for name in sequences])
            for informant, sequences in self.sequences.items()
        }
        blocks: list[bytes] = []
        for query, window in enumerate(self.batches[number]):
            source, length = f"{self.target}.{window.sequence}", self.dataset.lengths[window.sequence]
            alignments = {informant: by_query.get(query, []) for informant, by_query in found.items()}
            blocks += merged_blocks(source, length, window, self._letters(window), alignments, covered)
        return b"".join(blocks)

    def _file(self, informant: str, number: int) -> Path:
        return self.scratch / f"{list(self.sequences).index(informant)}-{number}.maf"

    def _letters(self, span: Span) -> np.ndarray:
        region = self.dataset.region([span])
        return LETTERS[region.bases] | region.masked * np.uint8(ord("a") - ord("A"))

    def _fasta(self, spans: Batch) -> bytes:
        records = (self._letters(span).tobytes() for span in spans)
        return b"".join(b">%d\n%b\n" % record for record in enumerate(records))

    def _sample(self) -> Batch:
        """Stretches spread evenly over the genome."""
        names, lengths = list(self.dataset.lengths), np.array(list(self.dataset.lengths.values()))
        firsts = lengths.cumsum() - lengths
        places = np.arange(0, lengths.sum(), max(lengths.sum() // _SAMPLES, _SAMPLE_LENGTH))
        owners = np.searchsorted(firsts, places, "right") - 1
        starts = np.maximum(np.minimum(places - firsts[owners], lengths[owners] - _SAMPLE_LENGTH), 0)
        return tuple(
            Span(names[owner], start, min(start + _SAMPLE_LENGTH, int(lengths[owner])))
            for owner, start in zip(owners.tolist(), starts.tolist(), strict=True)
        )


def _copy_numbered(path: FilePath, copy: Path) -> list[str]:
    """Write the sequences plainly, each named by its place in the list returned."""
    names: list[str] = []
    letters = bytes(LETTERS[min(code & BASE_BITS, N)] for code in range(256))
    with copy.open("wb") as stream:
        for piece in read_fasta(Source(path)):
            if isinstance(piece, str):
                stream.write(b">%d\n" % len(names))
                names.append(piece)
            else:
                stream.write(piece.translate(letters) + b"\n")
    if not names:
        raise InputError("there is no sequence in this file", path)
    return names
