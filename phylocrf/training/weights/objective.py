"""Conditional maximum likelihood, given an annotation that may be wrong here and there.

The loss is log Z(all parses) - log Z(parses as the annotation sees them). In the second sum a parse pays for each site
where it contradicts the annotation, which bounds the pull of a wrong gene. Isoforms and unknown stretches cost
nothing, so they are summed over.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from phylocrf.grammar.segments import SLOTS
from phylocrf.model.weight_sets import Weights
from phylocrf.parallel import in_order
from phylocrf.training.weights.feature_matrix import FeatureMatrix

Further = Callable[[FeatureMatrix, np.ndarray], np.ndarray]
"""The gradient by a feature's own parameters, from how much more all parses use each row than the annotation's do."""


@dataclass(frozen=True)
class LossSettings:
    """How the annotation is to be read."""

    margin: float = 0.0
    """The head start of each wrong site among all parses, which makes the right ones win by more."""
    contradiction: float = 4.0
    """The price of a wrong or a missed site. The lower it is, the sooner the model gives up on a gene."""


class Likelihood:
    """The loss as a function of the weights of `names`. Every other feature has weight 0."""

    def __init__(
        self, matrices: Sequence[FeatureMatrix], slot_columns: dict[str, np.ndarray], names: Sequence[str], threads: int
    ) -> None:
        self.matrices, self.names, self.threads = matrices, names, threads
        self.genes = sum(len(matrix.example.genes) for matrix in matrices)
        index = {name: column for column, name in enumerate(names)}
        self._columns = {
            part.names: np.array([index.get(name, len(names)) for name in part.names])
            for matrix in matrices
            for part in matrix.parts
        }
        self._slot_columns = np.array([column for column, name in enumerate(names) if name in slot_columns], int)
        self._slot_values = np.array([slot_columns[name] for name in names if name in slot_columns]).reshape(-1, SLOTS)

    def __call__(
        self, weights: np.ndarray, loss_settings: LossSettings, further: Further | None = None
    ) -> tuple[float, np.ndarray]:
        """The loss and its gradient, which goes on with the sum of `further` over the matrices."""
        slot_scores = self.slot_scores(weights)

        def one(matrix: FeatureMatrix) -> tuple[float, np.ndarray]:
            free, held = self._offset(matrix, self.scores(matrix, weights), loss_settings)
            everything, annotated = (matrix.graph.lattice.posterior(scores, slot_scores) for scores in (free, held))
            surplus = matrix.graph.by_row(everything.nodes - annotated.nodes)
            gradient = self._totals(matrix, surplus, everything.slots - annotated.slots)
            # A constant, so that a perfect parse loses about 0.
            rewards = (loss_settings.contradiction + loss_settings.margin) * np.count_nonzero(matrix.agreement.required)
            if further:
                gradient = np.append(gradient, further(matrix, surplus))
            return everything.log_z - annotated.log_z + rewards, gradient

        losses, gradients = zip(*in_order(one, self.matrices, self.threads), strict=True)
        return sum(losses), np.sum(gradients, axis=0)

    def vector(self, weights: Weights) -> np.ndarray:
        return np.array([weights.get(name, 0.0) for name in self.names])

    def slot_scores(self, weights: np.ndarray) -> np.ndarray:
        return weights[self._slot_columns] @ self._slot_values

    def scores(self, matrix: FeatureMatrix, weights: np.ndarray) -> np.ndarray:
        """Of each of the graph's rows."""
        padded, scores = np.append(weights, 0), np.zeros(len(matrix.graph))
        for part in matrix.parts:
            scores[part.rows] += padded[self._columns[part.names]] @ part.values
        return scores

    def curvature(self, weights: np.ndarray, loss_settings: LossSettings, samples: int = 4) -> np.ndarray:
        """Roughly the Hessian: the covariance of the features over so many sampled parses of each example."""
        slot_scores = self.slot_scores(weights)

        def one(matrix: FeatureMatrix) -> np.ndarray:
            graph, random = matrix.graph, np.random.default_rng(0)
            free, _ = self._offset(matrix, self.scores(matrix, weights), loss_settings)
            everything = graph.lattice.posterior(free, slot_scores)
            rows, slots = np.zeros((samples, len(graph))), np.zeros((samples, SLOTS))
            for sample in range(samples):
                path = everything.sample(random)
                rows[sample, graph.rows[graph.lattice.targets[path]]] = 1
                slots[sample] = np.bincount(graph.lattice.slots[path], minlength=SLOTS)
            totals = self._totals(matrix, rows.T, slots.T)
            totals -= totals.mean(axis=1, keepdims=True)
            return totals @ totals.T / (samples - 1)

        return np.sum(list(in_order(one, self.matrices, self.threads)), axis=0)

    @staticmethod
    def _offset(
        matrix: FeatureMatrix, scores: np.ndarray, loss_settings: LossSettings
    ) -> tuple[np.ndarray, np.ndarray]:
        """The node scores among all parses, and as the annotation sees them."""
        flags, rows = matrix.agreement, matrix.graph.rows
        errors = flags.wrong.astype(float) - flags.required
        return (scores + loss_settings.margin * errors)[rows], (scores - loss_settings.contradiction * errors)[rows]

    def _totals(self, matrix: FeatureMatrix, rows: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """Each feature's sum, given how much each row and each slot is used."""
        totals = np.zeros((len(self.names) + 1, *rows.shape[1:]))
        for part in matrix.parts:
            np.add.at(totals, self._columns[part.names], part.values @ rows[part.rows])
        totals[self._slot_columns] += self._slot_values @ slots
        return totals[:-1]
