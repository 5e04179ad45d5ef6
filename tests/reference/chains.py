"""Chain models by listing every labelling."""

from itertools import product

import numpy as np
from scipy.special import log_softmax, logsumexp


class Listing:
    """From (labels, score) pairs. The same labels may come more than once."""

    def __init__(self, scored):
        labellings, scores = zip(*scored, strict=True)
        self.labellings, self.scores = np.array(labellings), np.array(scores)
        self.log_z = logsumexp(self.scores)
        self.best = self.labellings[self.scores.argmax()]
        is_label = self.labellings[..., None] == np.arange(self.labellings.max() + 1)
        self.marginals = np.tensordot(np.exp(self.scores - self.log_z), is_label, 1)

    def agreeing(self, labels):
        return self.scores[((self.labellings == labels) | (labels == -1)).all(axis=1)]


def hmm(model, symbols):
    def score(states):
        steps = model.transitions_[states[:-1], states[1:]].prod()
        return model.start_[states[0]] * steps * model.emissions_[states, symbols].prod()

    with np.errstate(divide="ignore"):
        return Listing((states, np.log(score(states))) for states in _all(len(model.start_), len(symbols)))


def crf(weights, x, hidden_states=1):
    def score(states):
        total = (x @ weights["features"])[range(len(x)), states].sum()
        for table in (table for name, table in weights.items() if name != "features"):
            total += sum(table[tuple(states[at : at + table.ndim])] for at in range(len(x) - table.ndim + 1))
        return total

    return Listing((states // hidden_states, score(states)) for states in _all(weights["features"].shape[1], len(x)))


def memm(weights, x):
    def score(labels):
        steps = log_softmax(x @ weights["features"] + weights["transitions"][[-1, *labels[:-1]]], axis=1)
        return steps[range(len(x)), labels].sum()

    return Listing((labels, score(labels)) for labels in _all(weights["features"].shape[1], len(x)))


def semi_score(weights, x, segments, segment_features):
    """`segments` are (start, end, label)."""
    total, before = 0, None
    for start, end, label in segments:
        row = x[start:end].sum(axis=0) @ weights["features"] + x[start] @ weights["first"]
        row += x[end - 1] @ weights["last"] + weights["lengths"][end - start - 1]
        row += segment_features(x, [start], [end])[0] @ weights["segments"]
        total += row[label] + (0 if before is None else weights["transitions"][before, label])
        before = label
    return total


def semi(weights, x, segment_features):
    longest, width = weights["lengths"].shape

    def segmentations(start):
        if start == len(x):
            yield []
        for end, label in product(range(start + 1, min(start + longest, len(x)) + 1), range(width)):
            yield from ([(start, end, label), *rest] for rest in segmentations(end))

    return Listing(
        (
            [label for start, end, label in each for _ in range(start, end)],
            semi_score(weights, x, each, segment_features),
        )
        for each in segmentations(0)
    )


def _all(labels, length):
    return np.array(list(product(range(labels), repeat=length)))
