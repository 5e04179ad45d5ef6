"""From the model's raw posteriors to the probability of matching an annotated isoform, by beta calibration.

That is a logistic regression on logit p, -log(1 - p) and 1, and for a transcript also on the log of its number of
exons and on whether it is partial. With no weights it leaves p as it is.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from phylocrf.genome.genes import Transcript
from phylocrf.model.weight_sets import Weights
from phylocrf.sensors.sequence.classifier import logistic

Level = Literal["transcript", "exon"]


def calibrated(weights: Weights, level: Level, transcripts: Sequence[Transcript]) -> list[float]:
    """The score of each transcript, or of each of their exons."""
    names, regressors = _regressors(level, transcripts)
    return logistic(regressors[:, 0] + regressors @ [weights.get(name, 0) for name in names]).tolist()


def fit_calibration(level: Level, transcripts: Sequence[Transcript], right: np.ndarray) -> dict[str, float]:
    """By Newton's method, with a unit Gaussian prior."""
    names, regressors = _regressors(level, transcripts)
    weights = np.zeros(len(names))
    for _ in range(25):
        fitted = logistic(regressors[:, 0] + regressors @ weights)
        hessian = regressors.T * (fitted * (1 - fitted)) @ regressors + np.eye(len(weights))
        step = np.linalg.solve(hessian, regressors.T @ (fitted - right) + weights)
        weights -= step / max(np.abs(step).max(), 1)  # a full step may overshoot where the posteriors are far off
    return dict(zip(names, weights.tolist(), strict=True))


def _regressors(level: Level, transcripts: Sequence[Transcript]) -> tuple[list[str], np.ndarray]:
    if level == "exon":
        raw, further = [posterior for transcript in transcripts for posterior in transcript.exon_posteriors], {}
    else:
        raw = [transcript.posterior or 0 for transcript in transcripts]
        further = {
            "exons": np.log([len(transcript.exons) for transcript in transcripts]),
            "partial": np.array([transcript.partial for transcript in transcripts], float),
        }
    bounded = np.clip(raw, 1e-6, 1 - 1e-4)
    columns = {
        "logit": np.log(bounded / (1 - bounded)),
        "tail": -np.log1p(-bounded),
        "constant": np.ones(len(raw)),
    } | further
    return [f"{level}.{name}" for name in columns], np.column_stack(list(columns.values()))
