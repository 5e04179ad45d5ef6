"""Conditional maximum likelihood, given an annotation that may be incomplete and here and there wrong.

The loss is log Z(all parses) - log Z(parses as the annotation sees them). In the second sum a parse pays for each site
where it contradicts an annotated gene, which bounds the pull of a wrong one, and pays -log(1 - completeness) for each
gene that the annotation lacks. Isoforms and unknown stretches cost nothing, so they are summed over.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import os

from phylocrf.crf.lattice import Posterior
from phylocrf.parallel import in_order
from phylocrf.scoring import Weights
from phylocrf.segments import SLOTS
from phylocrf.training.design import Design

CONTRADICTION = float(os.environ.get("K", 5.0))
"""The price of a wrong or a missed site. A wrong start is both, so the model may overrule it at odds of exp(10)."""


@dataclass(frozen=True)
class Belief:
    """How the annotation is to be read."""

    missing: float
    """The log-price, -log(1 - completeness), of a gene that it lacks; infinite if it is taken to be complete."""
    margin: float = 0.0
    """The head start of each wrong site among all parses, which makes the right ones win by more."""

    @property
    def complete(self) -> bool:
        return self.missing == np.inf


class Likelihood:
    """The loss as a function of the weights of `names`. Every other feature has weight 0."""

    def __init__(
        self, designs: Sequence[Design], slot_columns: dict[str, np.ndarray], names: Sequence[str], threads: int
    ) -> None:
        self.designs, self.names, self.threads = designs, names, threads
        self.genes = sum(len(design.example.genes) for design in designs)
        index = {name: column for column, name in enumerate(names)}
        self._columns = {
            part.names: np.array([index.get(name, len(names)) for name in part.names])
            for design in designs
            for part in design.parts
        }
        self._slot_columns = np.array([column for column, name in enumerate(names) if name in slot_columns], int)
        self._slot_values = np.array([slot_columns[name] for name in names if name in slot_columns]).reshape(-1, SLOTS)

    def __call__(self, weights: np.ndarray, belief: Belief) -> tuple[float, np.ndarray, float]:
        """The loss, its gradient, and the expected number of genes that the annotation lacks."""
        slot_scores = self.slot_scores(weights)

        def one(design: Design) -> tuple[float, np.ndarray, np.ndarray, float]:
            free, held = self.posteriors(design, self.scores(design, weights), slot_scores, belief)
            surplus = design.graph.by_row(free.nodes - held.nodes)
            lacking = held.nodes @ design.agreement.novel_ends[design.graph.rows] / 2
            rewards = (CONTRADICTION + belief.margin) * np.count_nonzero(design.agreement.required)
            return free.log_z - held.log_z + rewards, self._totals(design, surplus), free.slots - held.slots, lacking

        loss, gradient, slots, lacking = (
            np.sum(part, axis=0) for part in zip(*in_order(one, self.designs, self.threads), strict=True)
        )
        gradient[self._slot_columns] += self._slot_values @ slots
        return float(loss), gradient, float(lacking)

    def vector(self, weights: Weights) -> np.ndarray:
        return np.array([weights.get(name, 0.0) for name in self.names])

    def slot_scores(self, weights: np.ndarray) -> np.ndarray:
        return weights[self._slot_columns] @ self._slot_values

    def scores(self, design: Design, weights: np.ndarray) -> np.ndarray:
        """Of each of the graph's rows."""
        padded, scores = np.append(weights, 0), np.zeros(len(design.graph))
        for part in design.parts:
            scores[part.rows] += padded[self._columns[part.names]] @ part.values
        return scores

    @staticmethod
    def posteriors(
        design: Design, scores: np.ndarray, slot_scores: np.ndarray, belief: Belief
    ) -> tuple[Posterior, Posterior]:
        """Over all parses, and over them as the annotation sees them."""
        flags, graph, complete = design.agreement, design.graph, belief.complete
        errors = (flags.wrong | flags.novel & complete).astype(float) - flags.required
        prices = CONTRADICTION * errors + (0 if complete else belief.missing / 2 * flags.novel_ends)
        free, held = scores + belief.margin * errors, scores - prices
        return graph.lattice.posterior(free[graph.rows], slot_scores), graph.lattice.posterior(
            held[graph.rows], slot_scores
        )

    def curvature(self, weights: np.ndarray, belief: Belief) -> np.ndarray:
        """The Hessian of the first log Z: the covariance of the features, here over a few sampled parses."""
        slot_scores = self.slot_scores(weights)
        samples = max(4, 3 * len(weights) // len(self.designs))

        def one(design: Design) -> np.ndarray:
            free, graph = self.posteriors(design, self.scores(design, weights), slot_scores, belief)[0], design.graph
            random = np.random.default_rng(0)
            rows, slots = np.zeros((samples, len(graph))), np.zeros((samples, SLOTS))
            for sample in range(samples):
                path = free.sample(random)
                rows[sample, graph.rows[graph.lattice.targets[path]]] = 1
                slots[sample] = np.bincount(graph.lattice.slots[path], minlength=SLOTS)
            totals = self._totals(design, rows.T)
            totals[self._slot_columns] += self._slot_values @ slots.T
            totals -= totals.mean(axis=1, keepdims=True)
            return totals @ totals.T / (samples - 1)

        return np.sum(list(in_order(one, self.designs, self.threads)), axis=0)

    def _totals(self, design: Design, uses: np.ndarray) -> np.ndarray:
        """Each feature's sum over the rows, given how much each row is used."""
        totals = np.zeros((len(self.names) + 1, *uses.shape[1:]))
        for part in design.parts:
            np.add.at(totals, self._columns[part.names], part.values @ uses[part.rows])
        return totals[:-1]
