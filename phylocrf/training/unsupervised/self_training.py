"""Label a genome that has no annotation: seed, then decode and refit on the confident genes until they settle."""

import logging
from collections.abc import Sequence

from phylocrf.errors import InputError
from phylocrf.genome.genes import Interval
from phylocrf.genome.region import ALIGNMENT
from phylocrf.grammar.strand import both_strands
from phylocrf.model.scoring import SCREEN
from phylocrf.training.context import TrainingContext
from phylocrf.training.data.blocks import FOLDS, Block
from phylocrf.training.data.completeness import filled_in
from phylocrf.training.data.examples import Example, richest, without_overlaps
from phylocrf.training.sensors.crossfit import CrossFit, fit_sensors
from phylocrf.training.unsupervised.repeats import Copies
from phylocrf.training.unsupervised.seeds import long_frames, usual_lengths, usual_signals
from phylocrf.training.weights.priors import usual_weight
from phylocrf.training.weights.screening import screen

logger = logging.getLogger(__name__)

_FEWEST_GENES = 40
_MOST_ROUNDS = 8
_SETTLED = 0.95  # the share of the exons that a round leaves as they were
_SAMPLE_SEEDS = 600  # the rounds before the last need only the blocks that hold so many seeds


def label_itself(context: TrainingContext, blocks: Sequence[Block]) -> list[Example]:
    """Confident genes are known, doubtful ones unknown, and the rest is intergenic, as are high-copy genes."""
    copies = Copies(both_strands(block.region(), context.code, None) for block in blocks)

    def seeded(number: int) -> Example:
        block = blocks[number]
        frames = long_frames(both_strands(block.region(), context.code, context.relatives), ALIGNMENT in block.inputs)
        return Example(block, without_overlaps(gene for gene in frames if not copies.is_high(number, gene))[0])

    def relabelled(fitted: CrossFit, numbers: Sequence[int], introns_known: bool = True) -> list[Example]:
        blank = [Example(blocks[number], ()) for number in numbers]
        screened = screen(context, fitted, blank, {frozenset(): _weights(fitted, blank, introns_known)})
        labelled = [
            filled_in(example, [gene for gene in own.genes if not copies.is_high(number, gene)])
            for number, example, own in zip(numbers, blank, screened, strict=True)
        ]
        return _enough(labelled, "confident genes")

    seeds = _enough(
        list(context.each("seeding", seeded, range(len(blocks)))), "open reading frames that look like genes"
    )
    fitted = fit_sensors(context, seeds)
    for name, usual in (("signals", usual_signals(fitted.final.signals)), ("lengths", usual_lengths())):
        fitted = fitted.with_sensor(name, usual, [usual] * FOLDS)
    sample = richest(seeds, _SAMPLE_SEEDS)
    examples, rounds, kept = relabelled(fitted, sample, introns_known=False), 1, 0.0
    while rounds < _MOST_ROUNDS and kept < _SETTLED:
        following = relabelled(fit_sensors(context, examples), sample)
        share = len(_exons(examples) & _exons(following)) / len(_exons(following))
        if share < kept:
            break  # The model has begun to follow its own mistakes.
        examples, rounds, kept = following, rounds + 1, share
    seed_count = sum(len(own.genes) for own in seeds)
    logger.info("self-training from %d seeds: round %d kept %.0f%% of the exons", seed_count, rounds, 100 * kept)
    return relabelled(fit_sensors(context, examples), range(len(blocks)))


def _weights(fitted: CrossFit, examples: Sequence[Example], introns_known: bool) -> dict[str, float]:
    names = [*fitted.final.slot_columns(SCREEN)]
    for example in {example.block.inputs: example for example in examples}.values():
        names += [name for _, _, own, _ in fitted.features(example).terms(SCREEN) for name in own]
    return {name: usual_weight(name) for name in names if introns_known or name != "content.intron"}


def _exons(examples: Sequence[Example]) -> set[tuple[int, Interval]]:
    genes = ((number, gene) for number, example in enumerate(examples) for gene in example.genes)
    return {(number, exon) for number, gene in genes for exon in gene.transcripts[0].exons}


def _enough(examples: list[Example], what: str) -> list[Example]:
    if (count := sum(len(own.genes) for own in examples)) < _FEWEST_GENES:
        raise InputError(
            f"too little signal to train without an annotation: {count} {what}, where {_FEWEST_GENES} are needed. "
            "Give more sequence, or some known genes with --genes"
        )
    return examples
