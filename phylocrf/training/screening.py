"""Train the screen, and put the training data through it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from phylocrf.decoding import Decoding, decode
from phylocrf.genes import Gene
from phylocrf.region import MASK
from phylocrf.scoring import SCREEN, Scorer, Weights
from phylocrf.sites import Sites
from phylocrf.training.design import Design
from phylocrf.training.examples import Example, richest
from phylocrf.training.objective import Belief
from phylocrf.training.run import Run
from phylocrf.training.sensors import CrossFit
from phylocrf.training.weights import fit_weights, likelihood_of

# The screen has few weights and a large lattice, so it is trained on a sample.
_ENOUGH_BASES, _ENOUGH_GENES = 3_000_000, 300

Screens = Mapping[frozenset[str], Weights]
"""By the inputs that each needs, the best informed first. None needs the mask."""


@dataclass(frozen=True)
class Screened:
    """The sites of an example that pass, and what the screen's features make of them."""

    sites: tuple[Sites, Sites]
    marginals: tuple[np.ndarray, np.ndarray]
    genes: list[Gene]


def fit_screens(
    run: Run, fitted: CrossFit, examples: Sequence[Example], situations: Iterable[frozenset[str]], belief: Belief
) -> Screens:
    def design(index: int) -> Design:
        reading = fitted.reading(examples[index])
        return Design.of(examples[index], reading, reading.candidates(examples[index].block.cuts), SCREEN)

    designs = list(run.each("listing candidates", design, richest(examples, _ENOUGH_GENES, _ENOUGH_BASES)))
    screens = {}
    for inputs in run.counted("fitting the screen", list(dict.fromkeys(own - {MASK} for own in situations))):
        likelihood = likelihood_of(run, fitted.final, designs, SCREEN, inputs)
        screens[inputs] = fit_weights(run, likelihood, belief, rounds=2)
    return screens


def screen(run: Run, fitted: CrossFit, examples: Sequence[Example], screens: Screens) -> list[Screened]:
    """A site stays if it passes any screen that the example has the inputs for. The first of those finds the genes."""

    def one(example: Example) -> Screened:
        reading = fitted.reading(example)
        candidates = reading.candidates(example.block.cuts)
        scorers = [Scorer(reading.sensors, SCREEN, screens[own]) for own in screens if own <= example.block.inputs]
        passing = np.any([scorer.passes(reading, candidates) for scorer in scorers], axis=0)
        graph = reading.survivors(candidates, passing, SCREEN)
        scores = scorers[0].node_scores(reading, graph), scorers[0].slot_scores
        marginals = graph.by_strand(graph.by_row(graph.lattice.posterior(*scores).nodes))
        return Screened(graph.sites, marginals, decode(graph, *scores, Decoding()).genes)

    return list(run.each("screening", one, examples))
