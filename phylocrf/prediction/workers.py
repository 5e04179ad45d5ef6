"""Where a batch of windows is parsed: in this process, on a dask cluster, or not at all if an earlier run kept it."""

import hashlib
import logging
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from phylocrf import __version__
from phylocrf.decoding import Decoding
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, atomic
from phylocrf.genes import Transcript
from phylocrf.prediction.stretch import Call, Stretch, pack, quantised, unpack
from phylocrf.region import Region
from phylocrf.usable import coding_bases
from phylocrf.windows import Batch

if TYPE_CHECKING:
    from phylocrf.model import Model

log = logging.getLogger(__name__)

RegionParser = Callable[[Region, frozenset[str]], list[Stretch]]
"""A region and the names of the inputs that it has, to one stretch for each of its spans."""
BatchParser = Callable[[Batch], list[Stretch]]

_LETTERS = bytes.maketrans(bytes(range(5)), b"ACGTN")
_CONNECT_SECONDS = 15


def parse_region(model: "Model", decoding: Decoding, region: Region, inputs: frozenset[str]) -> list[Stretch]:
    parse = model.parse(region, inputs, decoding)
    coding = b"" if parse.coding is None else quantised(parse.coding)
    stretches, shifts = {}, {}
    for span, (start, end) in zip(region.spans, region.pieces.tolist(), strict=True):
        stretches[span.sequence] = Stretch(span, [], coding[2 * start : 2 * end])
        shifts[span.sequence] = start - span.start
    for gene in parse.genes:
        spliced = tuple(_spliced(transcript, region.bases, shifts[gene.sequence]) for transcript in gene.transcripts)
        stretches[gene.sequence].calls.append(Call(gene, spliced))
    return list(stretches.values())


def _spliced(transcript: Transcript, bases: np.ndarray, shift: int) -> str:
    return coding_bases(transcript, bases[transcript.start + shift :]).tobytes().translate(_LETTERS).decode()


@contextmanager
def cluster(address: str, model: "Model", decoding: Decoding) -> Iterator[tuple[RegionParser, int]]:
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

        def parse(region: Region, inputs: frozenset[str]) -> list[Stretch]:
            try:
                return unpack(client.submit(_parse_packed, shared, decoding, region, inputs, pure=False).result())
            except KilledWorker:
                problem = f"each worker that took a window of {region.spans[0].sequence} died; give them more memory"
                raise InputError(problem) from None

        yield parse, sum(client.nthreads().values())


def _received(model: "Model", version: str) -> "Model":
    if version != __version__:
        raise InputError(f"a worker has phylocrf {__version__}, and this is {version}: install the same on all")
    return model


def _parse_packed(model: "Model", decoding: Decoding, region: Region, inputs: frozenset[str]) -> bytes:
    return pack(parse_region(model, decoding, region, inputs))


def resuming(parse: BatchParser, work_dir: FilePath, run: object) -> BatchParser:
    """Keeps each batch's result in a file that is named for the batch and for `run`: all else that it depends on."""
    folder = Path(work_dir, _digest([__version__, run]))
    folder.mkdir(parents=True, exist_ok=True)

    def resumed(batch: Batch) -> list[Stretch]:
        path = folder / _digest(batch)
        try:
            return unpack(path.read_bytes())
        except (FileNotFoundError, zlib.error):  # not done yet, or lost with the machine
            stretches = parse(batch)
        with atomic(path) as temporary:
            temporary.write_bytes(pack(stretches))
        return stretches

    return resumed


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:32]
