"""The two-state PhyloHMM: conserved columns evolve like neutral ones, only more slowly."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from phylocrf.chain.trellis import Trellis
from phylocrf.compiled import kernel
from phylocrf.genome.region import BASE_BITS, GAP, N, Region
from phylocrf.phylogeny.columns import distinct_columns
from phylocrf.phylogeny.pruning import Pruning
from phylocrf.phylogeny.substitution import SubstitutionModel
from phylocrf.phylogeny.tree import Tree

CONSERVED, NEUTRAL = 0, 1

# Baum-Welch stops when a step gains less log-likelihood than this for each column.
_ITERATIONS, _TOLERANCE = 200, 1e-7
# A rate's step is Newton's, on the log scale, from the likelihood this far to either side; and at most so long.
_NUDGE, _LONGEST_STEP = 0.01, 0.5
# Where the data hold no conservation, the two states would otherwise become one, or change places.
_RHO_RANGE = (0.01, 0.9)


class Observed(NamedTuple):
    """A region's columns, as the PhyloHMM sees them."""

    patterns: np.ndarray
    rows: np.ndarray
    """int32 (length,): each column's pattern; or one past the last, where no informant has a base or a gap."""

    @classmethod
    def of(cls, region: Region) -> Self:
        patterns, rows = distinct_columns(region.bases, region.informants)
        return cls(patterns, np.where(_is_aligned(region.informants), rows, np.int32(len(patterns))))


@dataclass(frozen=True)
class PhyloHMM:
    tree: Tree
    species: tuple[str, ...]
    neutral: SubstitutionModel
    rho: float = 0.3
    """The conserved rate over the neutral one."""
    mu: float = 1 / 45
    """The probability of leaving a conserved element."""
    nu: float = 1 / 400
    """The probability of entering one."""

    def trellis(self, observed: Observed) -> Trellis:
        return self._trellis(observed, self._log_likelihoods(observed, np.array([self.rho, 1])))

    def fitted(self, observed: Observed, *, rho: bool, neutral_rate: bool, transitions: bool) -> Self:
        """After Baum-Welch on the parameters that are named."""
        model, before = self, -np.inf
        nudges = np.exp([0, -_NUDGE, _NUDGE] if rho or neutral_rate else [0])
        for _ in range(_ITERATIONS):
            logs = model._log_likelihoods(observed, np.outer(nudges, [model.rho, 1]).ravel())
            counts = model._trellis(observed, logs[:, :2]).expected()
            if abs(counts.score - before) < _TOLERANCE * len(observed.rows):
                break
            before = counts.score
            if transitions:
                steps = (counts.transitions + 1) / (counts.transitions + 1).sum(axis=1, keepdims=True)
                model = replace(model, mu=steps[CONSERVED, NEUTRAL], nu=steps[NEUTRAL, CONSERVED])
            if rho or neutral_rate:
                expected = (counts.emissions[:-1].T @ logs).reshape(2, 3, 2).diagonal(axis1=0, axis2=2)
                if neutral_rate:
                    step = _newton_step(expected[:, NEUTRAL] if rho else expected.sum(axis=1))
                    model = replace(model, neutral=model.neutral.scaled(step), rho=model.rho / (step if rho else 1))
                if rho:
                    model = replace(model, rho=np.clip(model.rho * _newton_step(expected[:, CONSERVED]), *_RHO_RANGE))
        return model

    def _log_likelihoods(self, observed: Observed, rates: np.ndarray) -> np.ndarray:
        return Pruning(self.tree, self.species, [self.neutral.scaled(rate) for rate in rates]).joint(observed.patterns)

    def _trellis(self, observed: Observed, logs: np.ndarray) -> Trellis:
        """A column with no informant is never conserved, or elements would run on through whatever is not aligned."""
        start = np.log([self.nu, self.mu]) - np.log(self.mu + self.nu)
        transitions = np.log([[1 - self.mu, self.mu], [self.nu, 1 - self.nu]])
        emissions = np.vstack([logs, [-np.inf, 0]])
        return Trellis(start, transitions, emissions, np.array([0, len(observed.rows)]), observed.rows)


@kernel
def _is_aligned(informants: np.ndarray) -> np.ndarray:
    """Whether any of the rows has a base or a gap in each column."""
    aligned = np.zeros(informants.shape[1], np.bool_)
    for informant in informants:
        for at in range(len(informant)):
            base = informant[at] & BASE_BITS
            aligned[at] |= (base < N) | (base == GAP)
    return aligned


def _newton_step(scores: np.ndarray) -> float:
    """The factor that takes a rate to the top of the parabola through its score and those of its two nudges."""
    here, below, above = scores
    step = _NUDGE * (above - below) / 2 / max(2 * here - above - below, 1e-9)
    return float(np.exp(np.clip(step, -_LONGEST_STEP, _LONGEST_STEP)))
