"""Predicting the genes of a whole genome: windows are parsed side by side, and stitched in order."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from threadpoolctl import threadpool_limits

from phylocrf.dataset import Dataset, Paths
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath
from phylocrf.genome import windows
from phylocrf.genome.region import Span
from phylocrf.model.decoding import Decoding
from phylocrf.model.gene_model import GeneModel
from phylocrf.parallel import Progress, in_order, usable_cores
from phylocrf.prediction import workers
from phylocrf.prediction.inputs import check_inputs, open_inputs
from phylocrf.prediction.result import Prediction
from phylocrf.prediction.stitching import stitch
from phylocrf.prediction.window_calls import Call, WindowCalls


def predict(
    model: GeneModel,
    genome: FilePath | None = None,
    alignment: Paths = (),
    *,
    tree: Any = None,
    target: str | None = None,
    evidence: Paths = (),
    **options: Any,
) -> Prediction:
    """Predict genes from files. With `tree` or `target`, the model is borrowed for other species than its own.

    `options` are those of `predict_dataset`.
    """
    with open_inputs(model, genome, alignment, tree, target, evidence) as (fitting, dataset):
        return predict_dataset(fitting, dataset, **options)


def predict_dataset(
    model: GeneModel,
    dataset: Dataset,
    *,
    regions: str | Span | Iterable[str | Span] | None = None,
    decode: Literal["viterbi", "posterior"] | None = None,
    min_probability: float = 0.0,
    isoforms: bool = False,
    posteriors: bool = False,
    prefix: str = "g",
    threads: int | None = None,
    scheduler: str | None = None,
    work_dir: FilePath | None = None,
    progress: Progress | None = None,
) -> Prediction:
    """Predict genes on inputs that are already open. docs/commands.md explains the options."""
    check_inputs(model, dataset)
    if not 0 <= min_probability <= 1:
        raise InputError(f"the minimum probability must be from 0 to 1, not {min_probability}")
    decoding = Decoding(decode or Decoding.method, isoforms=isoforms, coding_probability=posteriors)
    asked = [regions] if isinstance(regions, str | Span) else regions or ()
    wanted = windows.by_sequence(windows.resolve(region, dataset.lengths) for region in asked) or None
    batches = list(windows.batches(dataset.lengths, wanted))
    threads = threads or usable_cores()
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1, "blas"))
        parse_region: workers.RegionParser = partial(workers.parse_region, model, decoding)
        if scheduler:
            parse_region, remote_threads = stack.enter_context(workers.cluster(scheduler, model, decoding))
            threads = max(threads, 2 * remote_threads)  # these only wait, and each worker has its next task at hand
        parse: workers.BatchParser = partial(_parse_batch, parse_region, dataset, model.informants)
        if work_dir:
            parse = workers.resuming(parse, work_dir, [model.fingerprint, dataset.fingerprint, decoding])
        # Closing it stops the threads, before the inputs that they read are closed.
        stretches = stack.enter_context(closing(_parse_all(parse, batches, threads, progress)))
        stitched = stitch(stretches, lambda bridge: parse((bridge,))[0], dataset.lengths)
        # Improbable genes still show where windows may not be joined, so they are left out only now.
        kept = (_probable(stretch, min_probability) for stretch in (_within(stitched, wanted) if wanted else stitched))
        return Prediction(_named(kept, prefix), dataset.lengths, model.code)


def _parse_batch(
    parse_region: workers.RegionParser, dataset: Dataset, informants: Sequence[str], batch: windows.Batch
) -> list[WindowCalls]:
    """Sequences are parsed together only if they have the same inputs, for those choose the model's weights."""
    alike = defaultdict(list)
    for span in batch:
        alike[dataset.inputs(span.sequence)].append(span)
    groups = (parse_region(dataset.region(spans, informants), inputs) for inputs, spans in alike.items())
    parsed = {stretch.span: stretch for group in groups for stretch in group}
    return [parsed[span] for span in batch]


def _parse_all(
    parse: workers.BatchParser, batches: Sequence[windows.Batch], threads: int, progress: Progress | None
) -> Generator[WindowCalls, None, None]:
    for done, stretches in enumerate(in_order(parse, batches, threads), 1):
        if progress:
            progress("predicting", done, len(batches))
        yield from stretches


def _within(stretches: Iterable[WindowCalls], wanted: Mapping[str, Sequence[Span]]) -> Iterator[WindowCalls]:
    """The wanted bases. Each gene that overlaps them is kept whole, and comes once."""
    for stretch in stretches:
        calls = stretch.calls
        for span in wanted[stretch.span.sequence]:
            start, end = max(span.start, stretch.span.start), min(span.end, stretch.span.end)
            if start < end:
                here = [call for call in calls if call.gene.start < end and start < call.gene.end]
                calls = [call for call in calls if call.gene.start >= end]
                yield stretch.part(start, end)._replace(calls=here)


def _probable(stretch: WindowCalls, min_probability: float) -> WindowCalls:
    if not min_probability:
        return stretch
    calls = []
    for gene, coding_sequences in stretch.calls:
        pairs = zip(gene.transcripts, coding_sequences, strict=True)
        if kept := [pair for pair in pairs if (pair[0].score or 0) >= min_probability]:
            transcripts, coding_sequences = zip(*kept, strict=True)
            calls.append(Call(replace(gene, transcripts=transcripts), coding_sequences))
    return stretch._replace(calls=calls)


def _named(stretches: Iterable[WindowCalls], prefix: str) -> Iterator[WindowCalls]:
    count = 0
    for stretch in stretches:
        for index, (gene, coding_sequences) in enumerate(stretch.calls):
            name = f"{prefix}{count + index + 1}"
            transcripts = tuple(replace(t, name=f"{name}.t{rank}") for rank, t in enumerate(gene.transcripts, 1))
            stretch.calls[index] = Call(replace(gene, name=name, transcripts=transcripts), coding_sequences)
        count += len(stretch.calls)
        yield stretch
