"""What each species teaches the tables of weights: its true genes, as scored by sensors that trained themselves."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from phylocrf.config import load_settings
from phylocrf.genome.region import ALIGNMENT, MASK
from phylocrf.model.libraries import measure_recall
from phylocrf.model.pretrained import START, Pretrained, Traits
from phylocrf.model.scoring import FINAL, SCREEN
from phylocrf.model.weight_sets import WeightSet
from phylocrf.sensors.sensor import FAMILIES, FitOptions
from phylocrf.training.context import TrainingContext
from phylocrf.training.data.blocks import Block, make_blocks
from phylocrf.training.data.examples import Example, count_genes, label_blocks
from phylocrf.training.data.sample import pieces
from phylocrf.training.pretraining.corpus import Species
from phylocrf.training.sensors.crossfit import CrossFit, first_sensors
from phylocrf.training.unsupervised.self_training import SelfTraining, fit_all_sensors
from phylocrf.training.weights.feature_matrix import FeatureMatrix
from phylocrf.training.weights.fit import likelihood_of
from phylocrf.training.weights.objective import Likelihood
from phylocrf.training.weights.priors import usual_weights
from phylocrf.training.weights.screening import feature_matrices, screen
from phylocrf.training.weights.traits import alignment_traits, genome_traits, track_traits

# The screen has few weights and a large lattice, so it learns from so many genes or bases of each species.
_SCREEN_GENES, _SCREEN_BASES = 50, 700_000


@dataclass(frozen=True)
class Lesson:
    table: str
    species: str
    traits: Traits
    screen: Likelihood
    final: Likelihood
    base: WeightSet
    """What the table's weights are added to."""


class Teacher:
    """One species."""

    def __init__(self, species: Species, weight_genes: int, threads: int) -> None:
        self.species, self.threads = species, threads
        dataset = species.dataset
        first, more = (
            make_blocks(dataset, dataset.informants, pieces(spans, 400_000), frozenset({ALIGNMENT, MASK}))
            for spans in species.sample(weight_genes)
        )
        self.blocks = [*first, *more]
        self.truth = label_blocks(first, species.genes, load_settings().code)[0]

    def start(self, pretrained: Pretrained) -> Lesson:
        context = self._context(pretrained, informants=[])
        return self._lesson(START, context, first_sensors(context), self.truth, {"constant": 1})

    def genome(self, pretrained: Pretrained) -> Iterator[Lesson]:
        """For the base weights, with the network and without."""
        context = self._context(pretrained, informants=[])
        labelled = self._self_labelled(context)
        fitted = fit_all_sensors(context, labelled)[0]
        if fitted.table == START:
            return
        yield self._lesson(fitted.table, context, fitted, labelled, genome_traits(fitted.final, labelled))
        context = self._context(pretrained, informants=[], features={"pretrained": False})
        fitted = fit_all_sensors(context, labelled)[0]
        yield self._lesson(fitted.table, context, fitted, labelled, genome_traits(fitted.final, labelled))

    def inputs(self, pretrained: Pretrained, stack: ExitStack) -> Iterator[Lesson]:
        """For the alignment, whole and with one informant alone, and for each library."""
        context = self._context(pretrained)
        labelled = self._self_labelled(context)
        fitted = fit_all_sensors(context, labelled)[0]
        if context.relatives:
            yield self._lesson(ALIGNMENT, context, fitted, labelled, alignment_traits(fitted.final), ALIGNMENT)
        if context.relatives and len(context.informants) > 1:
            middle = context.relatives.outwards()[len(context.informants) // 2, 0]
            alone = self._context(pretrained, informants=[context.informants[middle]])
            relabelled = _within(alone, labelled)
            refitted = fit_all_sensors(alone, relabelled)[0]
            yield self._lesson(ALIGNMENT, alone, refitted, relabelled, alignment_traits(refitted.final), ALIGNMENT)
        for dataset in self.species.libraries(stack, self.threads):
            for track, kind in dataset.tracks.items():
                informed, with_track = fitted, replace(context, tracks={track: kind})
                for family in (family for family in FAMILIES.values() if family.reads == kind):
                    informed = informed.with_sensor(
                        f"{family.family}:{track}", family.fit([], FitOptions(context.code, None, track=track))
                    )
                examples = [
                    replace(
                        example, block=replace(example.block, dataset=dataset, inputs=example.block.inputs | {track})
                    )
                    for example in labelled
                ]
                recall = measure_recall((example.block.region(), example.genes) for example in examples).get(track, {})
                yield self._lesson(
                    kind, with_track, informed, examples, track_traits(kind, recall, fitted.final), track
                )

    def _context(self, pretrained: Pretrained, **config: object) -> TrainingContext:
        return TrainingContext.of(self.species.dataset, load_settings(config), pretrained, True, self.threads)

    def _self_labelled(self, context: TrainingContext) -> list[Example]:
        return SelfTraining(context, _within(context, [Example(block, ()) for block in self.blocks])).labelled()

    def _lesson(
        self,
        table: str,
        context: TrainingContext,
        fitted: CrossFit,
        labelled: Sequence[Example],
        traits: Traits,
        added: str = "",
    ) -> Lesson:
        """A correction for the input `added` goes on the base weights, and for a track on those of the other inputs."""
        given = frozenset({added, *(fitted.inputs if added in context.tracks else ())}) - {""}
        truth = [
            replace(true, block=replace(example.block, inputs=given))
            for true, example in zip(self.truth, labelled, strict=False)
            if example.block.inputs >= given or not given
        ]
        usual = usual_weights(context, fitted, labelled)
        matrices = feature_matrices(context, fitted, truth, screen(context, fitted, usual, truth))
        candidates = []
        for example in _richest(truth):
            features = fitted.features(example)
            candidates.append(FeatureMatrix.of(example, features, features.candidates(example.block.cuts), SCREEN))
        return Lesson(
            table,
            self.species.name,
            traits,
            likelihood_of(context, fitted.final, candidates, SCREEN, given),
            likelihood_of(context, fitted.final, matrices, FINAL, given),
            usual.given(given - {added}) if added else WeightSet(),
        )


def _within(context: TrainingContext, examples: Sequence[Example]) -> list[Example]:
    """With the context's informants and inputs alone."""

    def narrowed(block: Block) -> Block:
        return replace(block, informants=context.informants, inputs=block.inputs & context.inputs)

    return [replace(example, block=narrowed(example.block)) for example in examples]


def _richest(examples: Sequence[Example]) -> list[Example]:
    chosen: list[Example] = []
    for example in sorted(examples, key=lambda example: -len(example.genes) / len(example.block)):
        if count_genes(chosen) < _SCREEN_GENES and sum(len(other.block) for other in chosen) < _SCREEN_BASES:
            chosen.append(example)
    return chosen
