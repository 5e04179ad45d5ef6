"""Train the screen, and put the training data through it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phylocrf.decoding import Decoding, decode
from phylocrf.genes import Gene
from phylocrf.scoring import SCREEN, Scorer, Weights
from phylocrf.sites import Sites
from phylocrf.training.design import Design
from phylocrf.training.examples import Example, richest
from phylocrf.training.run import Run
from phylocrf.training.sensors import CrossFit

# The screen has few weights and a large lattice, so it is trained on a sample.
_ENOUGH_BASES, _ENOUGH_GENES = 2_000_000, 300


@dataclass(frozen=True)
class Screened:
    """The sites of an example that pass, and what the screen's features make of them."""

    sites: tuple[Sites, Sites]
    probabilities: tuple[np.ndarray, np.ndarray]
    genes: list[Gene]


def screen_designs(run: Run, fitted: CrossFit, examples: Sequence[Example]) -> list[Design]:
    def design(example: Example) -> Design:
        reading = fitted.reading(example)
        return Design.of(example, reading, reading.candidates(example.block.cuts), SCREEN)

    chosen = [examples[index] for index in richest(examples, _ENOUGH_GENES, _ENOUGH_BASES)]
    return list(run.each("listing candidates", design, chosen))


def screen(
    run: Run, fitted: CrossFit, examples: Sequence[Example], screens: dict[frozenset[str], Weights]
) -> list[Screened]:
    """A site stays if it passes any screen that the example has the inputs for. The first of those scores it."""

    def one(example: Example) -> Screened:
        reading = fitted.reading(example)
        candidates = reading.candidates(example.block.cuts)
        scorers = [
            Scorer(reading.sensors, SCREEN, own) for inputs, own in screens.items() if inputs <= example.block.inputs
        ]
        passing = np.any([scorer.passes(reading, candidates) for scorer in scorers], axis=0)
        graph = reading.survivors(candidates, passing, SCREEN)
        scores = scorers[0].node_scores(reading, graph), scorers[0].slot_scores
        probabilities = graph.by_strand(graph.by_row(graph.lattice.posterior(*scores).nodes))
        return Screened(graph.sites, probabilities, decode(graph, *scores, Decoding()).genes)

    return list(run.each("screening", one, examples))
