"""Label sequence whose genes are not known: predict, refit the sensors on the confident genes, and predict again."""

import logging
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from phylocrf.errors import InputError
from phylocrf.genome.genes import Gene, Interval
from phylocrf.genome.region import ALIGNMENT
from phylocrf.grammar.paths import GenePaths
from phylocrf.grammar.strand import both_strands
from phylocrf.model.decoding import Decoding, likeliest_exons
from phylocrf.model.libraries import AGREEMENT, CODING_KINDS, measure_recall
from phylocrf.model.pretrained import START
from phylocrf.model.scoring import FINAL, Scorer
from phylocrf.training.context import TrainingContext
from phylocrf.training.data.blocks import Block
from phylocrf.training.data.copies import Repeats
from phylocrf.training.data.examples import Example, Screened, count_genes, without_overlaps
from phylocrf.training.sensors.crossfit import CrossFit, first_sensors, fit_sensors
from phylocrf.training.sensors.networks import fit_site_networks
from phylocrf.training.unsupervised.seeds import long_frames
from phylocrf.training.weights.priors import UsualWeights, usual_weights
from phylocrf.training.weights.screening import screen
from phylocrf.training.weights.traits import trust

log = logging.getLogger(__name__)

_FEWEST_SEEDS = 40
_QUICK_ROUNDS = 3  # without the network, so many rounds with no site networks come first
_ROUNDS = 2
_SETTLED = 0.5  # the last round must leave this share of the exons as they were
# Predicted genes whose exons are on average this likely teach the sensors. Most shorter ones are fragments or chance.
_CONFIDENT, _SHORTEST = 0.5, 300
# Whatever a parse with so low a threshold calls a gene is not taught as intergenic.
_POSSIBLE = 0.1


class SelfTraining:
    """On examples that hold the known genes, if there are any."""

    def __init__(self, context: TrainingContext, examples: Sequence[Example]) -> None:
        self.context, self.examples = context, examples
        self._repeats = Repeats((example.block.bases() for example in examples), context.threads)
        fitted = first_sensors(context) if context.uses_network else self._seeded_sensors()
        self.first_genes = self._predict(fitted, [example.without(context.tracks) for example in examples])
        """For each example, the genes and then all that may be genes, by a model that has learned no preferences."""

    def drop_unsound_tracks(self) -> list[str]:
        """Go on without the tracks of genes that the first genes give no trust, and return their names."""
        if not set(self.context.tracks.values()) & set(CODING_KINDS):
            return []
        pairs = zip(self.examples, self.first_genes, strict=True)
        recalls = measure_recall((example.block.region(), genes) for example, (genes, _) in pairs)
        unsound = [track for track, recall in recalls.items() if AGREEMENT in recall and not trust(recall)]
        tracks = {track: kind for track, kind in self.context.tracks.items() if track not in unsound}
        self.context = replace(self.context, tracks=tracks)
        self.examples = [example.without(unsound) for example in self.examples]
        return unsound

    def labelled(self, closed: int = 0) -> list[Example]:
        """Confident genes join the known ones, but for the first `closed` examples. Doubtful ones become unknown."""
        context, labelled = self.context, self._filled_in(self.first_genes, closed)
        for _ in range(0 if context.uses_network else _QUICK_ROUNDS):
            labelled = self._filled_in(self._predict(fit_sensors(context, _enough(labelled)), labelled), closed)
        before = labelled
        for _ in range(_ROUNDS):
            fitted, usual, screened = fit_all_sensors(context, labelled)
            if fitted.table == START:
                return labelled
            before, labelled = labelled, self._filled_in(predict(context, fitted, usual, labelled, screened), closed)
        kept = len(_exons(before) & _exons(labelled)) / max(len(_exons(labelled)), 1)
        log.info("self-training found %s confident genes", f"{count_genes(labelled) - count_genes(self.examples):,}")
        if kept < _SETTLED and not context.force:
            raise InputError(
                f"self-training does not settle: its last round kept only {kept:.0%} of the exons. Give known genes, "
                "proteins or RNA-seq, or go on with --force"
            )
        return labelled

    def _seeded_sensors(self) -> CrossFit:
        """Content from the known genes and long open reading frames, with the pooled signals and lengths."""
        context = self.context

        def seeded(number: int) -> Example:
            example = self.examples[number]
            strands = both_strands(example.block.region(), context.code, context.relatives)
            frames = long_frames(strands, ALIGNMENT in example.block.inputs)
            new = (gene for gene in frames if not (example.annotates(gene) or self._repeats.is_high_copy(number, gene)))
            return replace(example, genes=without_overlaps((*example.genes, *new))[0])

        seeds = self.examples
        if count_genes(seeds) < _FEWEST_SEEDS:
            seeds = list(context.each("seeding", seeded, range(len(seeds))))
        fitted = fit_sensors(context, seeds if count_genes(self.examples) else _enough(seeds))
        fitted = fitted.with_sensor("signals", context.pretrained.signals)
        return fitted.with_sensor("lengths", context.pretrained.lengths)

    def _predict(self, fitted: CrossFit, examples: Sequence[Example]) -> list[tuple[list[Gene], list[Gene]]]:
        usual = usual_weights(self.context, fitted, examples)
        return predict(self.context, fitted, usual, examples, screen(self.context, fitted, usual, examples))

    def _filled_in(self, predictions: Sequence[tuple[list[Gene], list[Gene]]], closed: int) -> list[Example]:
        """High-copy genes are taken for transposons, and count as intergenic."""

        def filled(number: int) -> Example:
            genes, possible = (
                [gene for gene in some if not self._repeats.is_high_copy(number, gene)] for some in predictions[number]
            )
            example = self.examples[number]
            return replace(filled_in(example, genes, possible), cut_ends=tuple(_cut_ends(example.block, genes)))

        return [*self.examples[:closed], *map(filled, range(closed, len(self.examples)))]


def fit_all_sensors(
    context: TrainingContext, examples: Sequence[Example], lenient: bool = False
) -> tuple[CrossFit, UsualWeights, list[Screened]]:
    """The sensors, the usual weights for them, and the sites of each example that pass the screen."""
    fitted = fit_sensors(context, examples)
    screened = screen(context, fitted, usual_weights(context, fitted, examples), examples, lenient)
    fitted = fit_site_networks(context, fitted, examples, screened)
    return fitted, usual_weights(context, fitted, examples), screened


def predict(
    context: TrainingContext,
    fitted: CrossFit,
    usual: UsualWeights,
    examples: Sequence[Example],
    screened: Sequence[Screened],
) -> list[tuple[list[Gene], list[Gene]]]:
    """For each example, by sensors that have not seen it: its genes, and all that may be genes."""

    def one(index: int) -> tuple[list[Gene], list[Gene]]:
        features = fitted.features(examples[index])
        graph = features.graph(screened[index].sites, FINAL)
        scorer = Scorer(features.sensors, FINAL, usual.given(examples[index].block.inputs).final)
        paths = GenePaths(graph, graph.lattice.posterior(scorer.node_scores(features, graph), scorer.slot_scores))
        return paths.genes_on(likeliest_exons(paths, Decoding.threshold)), paths.genes_on(
            likeliest_exons(paths, _POSSIBLE)
        )

    return list(context.each("labelling", one, range(len(examples))))


def filled_in(example: Example, predicted: Sequence[Gene], possible: Sequence[Gene] = ()) -> Example:
    new = [gene for gene in predicted if _is_confident(gene) and not (example.annotates(gene) or example.doubts(gene))]
    filled = replace(example, genes=tuple(sorted((*example.genes, *new), key=lambda gene: gene.start)))
    spans = {(gene.start, gene.end) for gene in (*predicted, *possible)}.difference(filled.gene_spans)
    return replace(filled, unknown=(*example.unknown, *sorted(spans)))


def _cut_ends(block: Block, genes: Sequence[Gene]) -> Iterator[bool]:
    starts = [gene.start for gene in genes]
    for span, offset in block.origins():
        inside = genes[bisect_left(starts, span.start + offset) : bisect_left(starts, span.end + offset)]
        for side, is_end in ((0, span.start == 0), (-1, span.end == block.dataset.lengths[span.sequence])):
            if is_end and inside:
                yield inside[side].transcripts[0].open_ends[side]


def _is_confident(gene: Gene) -> bool:
    best = gene.transcripts[0]
    return not best.partial and best.coding_length >= _SHORTEST and bool(np.mean(best.exon_posteriors) > _CONFIDENT)


def _exons(examples: Sequence[Example]) -> set[tuple[int, Interval]]:
    genes = ((number, gene) for number, example in enumerate(examples) for gene in example.genes)
    return {(number, exon) for number, gene in genes for exon in gene.transcripts[0].exons}


def _enough(examples: Sequence[Example]) -> Sequence[Example]:
    if (count := count_genes(examples)) < _FEWEST_SEEDS:
        raise InputError(
            f"too little signal to train without the pretrained network: {count} likely genes, where {_FEWEST_SEEDS} "
            "are needed. Give more sequence, or known genes with --genes"
        )
    return examples
