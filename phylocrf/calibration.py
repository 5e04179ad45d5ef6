"""From the model's raw posteriors to the probability of matching an annotated isoform."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from phylocrf.genes import Transcript

UNCHANGED = (1.0, 0.0, 0.0)


@dataclass(frozen=True)
class Calibration:
    """Two logistic regressions on `regressors`. They default to the raw posterior."""

    transcripts: tuple[float, ...] = UNCHANGED
    exons: tuple[float, ...] = UNCHANGED

    def scored(self, transcript: Transcript) -> Transcript:
        whole, exons = regressors(transcript)
        return replace(
            transcript,
            score=logistic(whole @ self.transcripts).item(),
            exon_scores=tuple(logistic(exons @ self.exons).tolist()),
        )


def regressors(transcript: Transcript) -> tuple[np.ndarray, np.ndarray]:
    """Rows of (logit p, -log(1 - p), 1), which is beta calibration: one for the transcript and one for each exon."""
    raw = np.clip([transcript.posterior or 0, *transcript.exon_posteriors], 1e-6, 1 - 1e-4)
    rows = np.column_stack([np.log(raw / (1 - raw)), -np.log1p(-raw), np.ones(len(raw))])
    return rows[:1], rows[1:]


def logistic(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def fit_regression(rows: Sequence[np.ndarray], right: Sequence[bool]) -> tuple[float, ...]:
    """By Newton's method, with a unit Gaussian prior about no change."""
    design, weights = np.vstack([np.empty((0, 3)), *rows]), np.zeros(3)
    for _ in range(25):
        fitted = logistic(design @ weights)
        gradient = design.T @ (fitted - right) + weights - UNCHANGED
        weights -= np.linalg.solve(design.T * (fitted * (1 - fitted)) @ design + np.eye(3), gradient)
    return tuple(weights.tolist())
