"""Predicting the genes of a whole genome: windows are parsed side by side, and stitched in order."""

import hashlib
import logging
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from copy import copy
from functools import partial
from typing import Any, Literal

from threadpoolctl import threadpool_limits

from phylocrf.dataset import BySpecies, Dataset, Paths
from phylocrf.dataset.homology.naming import with_homologs
from phylocrf.dataset.homology.track import HomologTrack
from phylocrf.dataset.repeats import WithRepeats
from phylocrf.dataset.store import SLAB, Store
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath
from phylocrf.formats.genes.features import Submission
from phylocrf.formats.genes.write import check_locus_tag
from phylocrf.genome import windows
from phylocrf.genome.genes import Gene
from phylocrf.genome.region import Span
from phylocrf.model.decoding import Decoding
from phylocrf.model.file import encode_model
from phylocrf.model.gene_model import GeneModel
from phylocrf.parallel import Progress, usable_cores
from phylocrf.prediction import workers
from phylocrf.prediction.inputs import check_inputs, open_inputs
from phylocrf.prediction.kept import Kept
from phylocrf.prediction.naming import numbered, renamed
from phylocrf.prediction.organelles import nuclear_sequences
from phylocrf.prediction.previous import Previous
from phylocrf.prediction.result import Prediction
from phylocrf.prediction.selection import probable, wanted_spans, within
from phylocrf.prediction.sieve import Sieve
from phylocrf.prediction.stitching import stitch
from phylocrf.prediction.suitability import suited
from phylocrf.prediction.window_calls import WindowCalls, spelled

log = logging.getLogger(__name__)

FILE_OPTIONS = ("keep", "previous", "repeats")
"""The options of `predict_dataset` that name a file to read."""


def predict(
    model: GeneModel,
    genome: FilePath | None = None,
    alignment: Paths = (),
    *,
    tree: Any = None,
    target: str | None = None,
    evidence: Paths = (),
    informant_genes: BySpecies = None,
    **options: Any,
) -> Prediction:
    """Predict the genes of a genome from its files.

    Parameters
    ----------
    model
        What `train` or `Model.load` gave.
    genome
        The target, as FASTA. It may be left out if the alignment holds 99% of it.
    alignment
        One or several MAF files of the target and its informants.
    tree, target
        With these, the model is borrowed for other species than those of training.
    evidence
        One or several files of evidence, under the names that they had in training.
    informant_genes
        The annotated genes of informants, each a file by its species name.
    **options
        Those of `predict_dataset`.

    Returns
    -------
    Prediction
        The genes, in the genome's order.

    Raises
    ------
    InputError
        If an input cannot be read, or does not fit the model.
    """
    threads = options.get("threads")
    with open_inputs(model, genome, alignment, tree, target, evidence, informant_genes, threads) as (fitting, dataset):
        return predict_dataset(fitting, dataset, **options)


def predict_dataset(
    model: GeneModel,
    dataset: Dataset,
    *,
    regions: str | Span | Iterable[str | Span] | None = None,
    decode: Literal["viterbi", "posterior"] | None = None,
    min_probability: float = 0.0,
    isoforms: bool = False,
    utrs: bool = True,
    posteriors: bool = False,
    prefix: str = "g",
    min_protein_length: int = Decoding.min_protein_length,
    filter_transposons: bool = True,
    repeats: FilePath | None = None,
    keep: FilePath | None = None,
    previous: FilePath | None = None,
    locus_tag: str | None = None,
    organism: str | None = None,
    force: bool = False,
    threads: int | None = None,
    scheduler: str | None = None,
    work_dir: FilePath | None = None,
    progress: Progress | None = None,
) -> Prediction:
    """Predict genes on inputs that are already open.

    Parameters
    ----------
    model
        It takes from the dataset the informants and tracks that it was trained with.
    dataset
        The open inputs.
    regions
        Only the genes that overlap these, each "SEQ" or "SEQ:A-B".
    decode
        "posterior", the default, gives the parse with the likeliest exons, and "viterbi" the likeliest parse.
    min_probability
        Transcripts with a lower score are left out.
    isoforms
        Add other likely transcripts of each gene. Those that long reads show are always given.
    utrs
        Add the untranslated regions that reads or transcripts show.
    posteriors
        Keep each base's coding probability.
    prefix
        Genes are named this and a number.
    min_protein_length
        Shorter proteins are left out, unless evidence supports them.
    filter_transposons
        Set aside the genes of transposons and processed pseudogenes, which are then in the prediction's `transposons`.
    repeats
        RepeatMasker's .out, GFF or BED, in place of a soft mask. Its classes tell transposons.
    keep
        A file of genes that come out unchanged. No predicted gene holds or crosses their coding bases.
    previous
        An earlier annotation of this assembly. Genes that match it keep its IDs.
    locus_tag, organism
        The registered prefix, without which no feature table or flat file is written, and the name for flat files.
    force
        Go on even if the model does not fit the genome, and predict on organelles too.
    threads
        By default, all the cores that the process may use. The genes do not depend on it.
    scheduler
        The address of a dask scheduler to send the work to.
    work_dir
        A folder that keeps finished windows, so that a killed run resumes.
    progress
        Is called with a stage's name, how much of it is done, and of how much.

    Returns
    -------
    Prediction
        The genes, in the genome's order.

    Raises
    ------
    InputError
        If an option is out of range, or the model does not fit the inputs.
    """
    check_inputs(model, dataset)
    if not 0 <= min_probability <= 1:
        raise InputError(f"the minimum probability must be from 0 to 1, not {min_probability}")
    check_locus_tag((), locus_tag)
    dataset = WithRepeats(dataset, repeats) if repeats else dataset
    sieve = Sieve(model, dataset)
    kept = Kept.read(keep, dataset, model.code) if keep else None
    taken, reserved = (kept.coding(), kept.identifiers) if kept else (None, frozenset())
    earlier = Previous.read(previous, dataset.lengths, reserved, prefix) if previous else None
    decoding = Decoding(
        decode or Decoding.method,
        isoforms=isoforms,
        utrs=utrs,
        coding_probability=posteriors,
        min_protein_length=min_protein_length,
    )
    wanted = wanted_spans(regions, dataset.lengths)
    lengths = dataset.lengths if wanted is not None else nuclear_sequences(dataset, model.code, force)
    batches = list(windows.batches(lengths, wanted, 1 + len(model.informants)))
    threads = threads or usable_cores()
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1, "blas"))
        model = suited(model, dataset, force)
        parse_region: workers.RegionParser = partial(workers.parse_region, model, decoding)
        under_way = threads
        if scheduler:
            parse_region, remote_threads = stack.enter_context(workers.cluster(scheduler, model, decoding))
            under_way = max(threads, 2 * remote_threads)  # these only wait, and each worker has its next task at hand
        parse: workers.BatchParser = partial(workers.parse_batch, parse_region, dataset, model.informants, taken)
        if work_dir:
            run = [hashlib.sha256(encode_model(model)).hexdigest(), dataset.fingerprint, decoding]
            parse = workers.resuming(parse, work_dir, [*run, taken and taken.digest()])
        # Closing it stops the threads, before the inputs that they read are closed.
        parsed = stack.enter_context(closing(workers.parse_all(parse, batches, under_way, progress)))
        stitched = stitch(parsed, lambda bridge: parse((bridge,))[0], dataset.lengths)
        # Improbable genes still show where windows may not be joined, so they are left out only now.
        found: Iterable[WindowCalls] = (
            probable(window, min_probability) for window in (within(stitched, wanted) if wanted else stitched)
        )
        homologs = [track for name, track in dataset.homologs.items() if name in model.tracks]
        found = sieve.sift(found, kept.calls if kept else (), threads) if filter_transposons else found
        found = kept.among(found, dataset.lengths) if kept else found
        name = earlier.rename if earlier else partial(numbered, prefix=prefix, reserved=reserved)
        prediction = Prediction(
            renamed(found, lambda genes: name(_described(genes, homologs))),
            dataset.lengths,
            model.code,
            [*dataset.paths, *model.trained_from, *model.loaded_from, *filter(None, (keep, previous))],
            transposons=sieve.set_aside,
            kept=kept,
            previous=earlier,
            submission=_submission(locus_tag, organism, dataset, model) if locus_tag else None,
        )
    if sieve.set_aside:
        log.info("set aside %s", sieve)
    if earlier:
        log.info("against %s: %s", previous, earlier)
    return prediction


def _described(genes: Iterable[Gene], homologs: Sequence[HomologTrack]) -> Iterator[Gene]:
    """Only kept genes have a name yet, and they stay as they are."""
    return (with_homologs(gene, homologs) if homologs and not gene.name else gene for gene in genes)


def _submission(locus_tag: str, organism: str | None, dataset: Dataset, model: GeneModel) -> Submission:
    """It has a copy of the bases, since a prediction outlives its inputs."""
    genome = copy(dataset.genome)
    genome.store = Store()
    weakref.finalize(genome, genome.store.close)
    for number, chunk in enumerate(dataset.genome.store.chunks(0, genome.size)):
        genome.store.write(number * SLAB, chunk)
    code = model.settings.genetic_code or 1
    return Submission(locus_tag, lambda span: spelled(genome.bases(span)), code, organism or Submission.organism)
