"""Where a batch of windows is parsed: in this process, on a dask cluster, or not at all if an earlier run kept it."""

import hashlib
import logging
import zlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec

from phylocrf.dataset import Dataset
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, atomic
from phylocrf.genome.genes import Gene
from phylocrf.genome.intervals import Cover
from phylocrf.genome.region import Region, Span
from phylocrf.genome.windows import Batch
from phylocrf.model.decoding import Decoding
from phylocrf.model.gene_model import GeneModel
from phylocrf.parallel import Progress, in_order
from phylocrf.prediction.fragments import without_fragments
from phylocrf.prediction.kept import clear_of
from phylocrf.prediction.transcripts import whole_transcripts
from phylocrf.prediction.window_calls import Call, WindowCalls, pack, quantised, spliced, unpack
from phylocrf.version import __version__

log = logging.getLogger(__name__)

RegionParser = Callable[[Region, frozenset[str]], list[WindowCalls]]
"""A region and the names of the inputs that it has, to one stretch for each of its spans."""
BatchParser = Callable[[Batch], list[WindowCalls]]

_CONNECT_SECONDS = 15


def parse_region(model: GeneModel, decoding: Decoding, region: Region, inputs: frozenset[str]) -> list[WindowCalls]:
    parse = model.parse(region, inputs, decoding)
    coding = b"" if parse.coding is None else quantised(parse.coding)
    starts, ends = region.pieces.T.tolist()
    windows = [
        WindowCalls(span, [], coding[2 * a : 2 * b]) for span, a, b in zip(region.spans, starts, ends, strict=True)
    ]
    genes = list(without_fragments(parse.genes, region, decoding.min_protein_length))
    genes = whole_transcripts(genes, model, region, inputs, decoding)
    if region.kept is not None:
        genes = sorted(clear_of(genes, region.kept), key=lambda gene: gene.start)
    for gene in genes:
        piece = bisect_right(starts, gene.start) - 1
        span = region.spans[piece]
        moved = tuple(transcript.moved(span.sequence, span.start - starts[piece]) for transcript in gene.transcripts)
        letters = tuple(spliced(transcript, region.bases[transcript.start :]) for transcript in gene.transcripts)
        windows[piece].calls.append(Call(Gene("", moved), letters))
    return windows


def parse_batch(
    parse_region: RegionParser,
    dataset: Dataset,
    informants: Sequence[str],
    kept: Cover | None,
    batch: Batch,
) -> list[WindowCalls]:
    """Sequences are parsed together only if they have the same inputs, for those choose the model's weights."""
    alike = defaultdict(list)
    for span in batch:
        alike[dataset.inputs(span.sequence)].append(span)
    parsed: dict[Span, WindowCalls] = {}
    for inputs, spans in alike.items():
        region = dataset.region(spans, informants)
        region = replace(region, kept=kept.of(region) if kept else None, memo=dataset.genome.memo.read_only())
        parsed |= {window.span: window for window in parse_region(region, inputs)}
    return [parsed[span] for span in batch]


def parse_all(
    parse: BatchParser, batches: Sequence[Batch], threads: int, progress: Progress | None
) -> Generator[WindowCalls, None, None]:
    for done, parsed in enumerate(in_order(parse, batches, threads), 1):
        if progress:
            progress("predicting", done, len(batches))
        yield from parsed


@contextmanager
def cluster(address: str, model: GeneModel, decoding: Decoding) -> Iterator[tuple[RegionParser, int]]:
    """A parser that sends each region to a dask cluster and waits for it, and the number of threads there."""
    try:
        import dask
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError('--scheduler needs dask: install phylocrf with its cluster extra, ".[cluster]"') from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a dask scheduler at {address}: {error}") from None
    # Regions travel inside their tasks, so that the scheduler can send one again when its worker dies.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "4GB"}):
        if not client.nthreads():
            log.info("waiting for a worker to join %s", address)
        client.wait_for_workers(1)
        shared = client.submit(_received, model, __version__, pure=False)

        def parse(region: Region, inputs: frozenset[str]) -> list[WindowCalls]:
            region = replace(region, memo=None)
            try:
                return unpack(client.submit(_parse_packed, shared, decoding, region, inputs, pure=False).result())
            except KilledWorker:
                problem = f"each worker that took a window of {region.spans[0].sequence} died; give them more memory"
                raise InputError(problem) from None

        yield parse, sum(client.nthreads().values())


def _received(model: GeneModel, version: str) -> GeneModel:
    if version != __version__:
        raise InputError(f"a worker has phylocrf {__version__}, and this is {version}: install the same on all")
    return model


def _parse_packed(model: GeneModel, decoding: Decoding, region: Region, inputs: frozenset[str]) -> bytes:
    return pack(parse_region(model, decoding, region, inputs))


def resuming(parse: BatchParser, work_dir: FilePath, run: object) -> BatchParser:
    """Keeps each batch's result in a file that is named for the batch and for `run`: all else that it depends on."""
    folder = Path(work_dir, _digest([__version__, run]))
    folder.mkdir(parents=True, exist_ok=True)

    def resumed(batch: Batch) -> list[WindowCalls]:
        path = folder / _digest(batch)
        try:
            return unpack(path.read_bytes())
        except (FileNotFoundError, zlib.error):  # not done yet, or lost with the machine
            windows = parse(batch)
        with atomic(path) as temporary:
            temporary.write_bytes(pack(windows))
        return windows

    return resumed


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:32]
