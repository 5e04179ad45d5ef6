"""Pretraining: the network and the usual weights, learned once from many annotated genomes."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from phylocrf.dataset import Paths, as_paths
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, atomic, check_outputs
from phylocrf.genome.genetic_code import STANDARD_CODE
from phylocrf.grammar.strand import both_strands
from phylocrf.model.pretrained import Pretrained, WeightTable
from phylocrf.parallel import usable_cores
from phylocrf.sensors.sensor import FitOptions
from phylocrf.sensors.sequence.pretrained import PretrainedNetwork
from phylocrf.sensors.sequence.signals import Signals
from phylocrf.training.pretraining.corpus import Species, open_corpus
from phylocrf.training.pretraining.lessons import Lesson, Teacher
from phylocrf.training.pretraining.tables import fit_table
from phylocrf.training.pretraining.windows import LabelledGenome
from phylocrf.training.sensors.crossfit import fit_lengths

log = logging.getLogger(__name__)

# The genes that each species gives to the weights: equal shares of the first number, within the bounds that follow.
_WEIGHT_GENES, _FEWEST, _MOST = 7500, 200, 700


def pretrain(
    genomes: Paths,
    output: FilePath,
    *,
    inputs: Paths = (),
    start: FilePath | None = None,
    from_scratch: bool = False,
    held_out: Collection[str] = (),
    minutes: float = 60,
    threads: int | None = None,
) -> None:
    """Train the network and the usual weights on annotated genomes, for `train` and `annotate` to start from.

    Parameters
    ----------
    genomes
        Folders that each hold a `genome.fa` and a `genes.gff3`, or folders of such folders.
    output
        The file to write. While the network trains, it is rewritten every few minutes as a checkpoint.
    inputs
        More such folders, with an `alignment.maf` or a folder `evidence/`. They teach only the weights of those inputs.
    start
        An earlier output to go on from. By default, the file that ships with the package.
    from_scratch
        Start from nothing.
    held_out
        The names of folders that the network is not to see, so that the weights learn its worth on a new species.
    minutes
        How long to train the network. With 0 it stays as it is, and PyTorch is not needed.
    threads
        By default, all the cores that the process may use.

    Raises
    ------
    InputError
        If a folder is not as described, or PyTorch is needed and missing.
    """
    if minutes < 0 or (from_scratch and (start or not minutes)):
        raise InputError("the minutes cannot be negative; from scratch they must be above 0, and there is no start")
    check_outputs(
        [output],
        [start, *(path for folder in (*as_paths(genomes), *as_paths(inputs)) for path in Path(folder).rglob("*"))],
    )
    previous, threads = Pretrained.load(start), threads or usable_cores()

    def save(pretrained: Pretrained) -> None:
        with atomic(output) as draft:
            draft.write_bytes(pretrained.encode())

    with ExitStack() as stack:
        corpus = open_corpus(as_paths(genomes), held_out, stack)
        teachers = make_teachers(corpus, threads)
        seen_before = () if from_scratch else previous.species
        names = tuple(dict.fromkeys([*seen_before, *(species.name for species in corpus)]))
        pretrained = replace(previous, species=names)
        if from_scratch:
            pretrained = replace(with_pooled_sensors(pretrained, teachers), tables={})
        if minutes:
            pretrained = _with_network(pretrained, corpus, from_scratch, minutes, threads, save)
        stack.enter_context(threadpool_limits(1, "blas"))
        others = make_teachers(open_corpus(as_paths(inputs), None, stack), threads)
        # The sensors that the weights are fitted to need weights to train themselves.
        for _ in range(2 if from_scratch else 1):
            pretrained, _ = with_tables(pretrained, teachers, others, stack, None if from_scratch else previous.tables)
        save(pretrained)


def make_teachers(corpus: Sequence[Species], threads: int) -> list[Teacher]:
    genes = min(max(_WEIGHT_GENES // max(len(corpus), 1), _FEWEST), _MOST)
    teachers = [Teacher(species, genes, threads) for species in corpus]
    if corpus and not any(teacher.truth for teacher in teachers):
        raise InputError(
            "no sequence is left to fit the weights on: give genomes of several sequences, or hold one out"
        )
    return [teacher for teacher in teachers if teacher.truth]


def with_pooled_sensors(pretrained: Pretrained, teachers: Sequence[Teacher]) -> Pretrained:
    truth = [example for teacher in teachers for example in teacher.truth]
    tallies = [
        Signals.tally(strand, example.labels(strand, side))
        for example in truth
        for side, strand in enumerate(both_strands(example.block.region(), STANDARD_CODE, None))
    ]
    return replace(
        pretrained, signals=Signals.fit(tallies, FitOptions(STANDARD_CODE, None)), lengths=fit_lengths(truth)
    )


def with_tables(
    pretrained: Pretrained,
    teachers: Sequence[Teacher],
    others: Sequence[Teacher],
    stack: ExitStack,
    priors: Mapping[str, WeightTable] | None = None,
) -> tuple[Pretrained, list[Lesson]]:
    """Each stage's tables serve the self-training of the next. Also returns all that they were fitted to."""
    stages: list[Callable[[Pretrained], Iterable[Lesson]]] = [
        lambda latest: (teacher.start(latest) for teacher in teachers),
        lambda latest: (lesson for teacher in teachers for lesson in teacher.genome(latest)),
        lambda latest: (lesson for teacher in others for lesson in teacher.inputs(latest, stack)),
    ]
    taught: list[Lesson] = []
    for stage in stages:
        lessons = list(stage(pretrained))
        pretrained, taught = refitted(pretrained, lessons, priors or {}), [*taught, *lessons]
    return pretrained, taught


def refitted(pretrained: Pretrained, lessons: Iterable[Lesson], priors: Mapping[str, WeightTable]) -> Pretrained:
    by_table = defaultdict(list)
    for lesson in lessons:
        by_table[lesson.table].append(lesson)
    tables = {name: fit_table(some, priors.get(name, WeightTable())) for name, some in by_table.items()}
    return replace(pretrained, tables=pretrained.tables | tables)


def _with_network(
    pretrained: Pretrained,
    corpus: Sequence[Species],
    from_scratch: bool,
    minutes: float,
    threads: int,
    save: Callable[[Pretrained], None],
) -> Pretrained:
    try:
        import torch

        from phylocrf.training.pretraining.network import train_network
    except ImportError:
        raise InputError('training the network needs PyTorch: install phylocrf with its extra, ".[pretrain]"') from None
    torch.set_num_threads(threads)
    genomes = [
        LabelledGenome.of(species.dataset, species.genes, species.seen, STANDARD_CODE)
        for species in corpus
        if species.seen
    ]
    genomes = [genome for genome in genomes if len(genome.signals)]
    if not genomes:
        raise InputError("no usable gene is left for the network to learn from")

    def with_parameters(parameters: dict[str, np.ndarray]) -> Pretrained:
        return replace(pretrained, network=PretrainedNetwork(parameters))

    start = None if from_scratch else pretrained.network.parameters
    return with_parameters(
        train_network(genomes, start, 60 * minutes, lambda parameters: save(with_parameters(parameters)))
    )
