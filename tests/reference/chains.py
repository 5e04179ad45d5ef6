"""Chain models by listing every labelling."""

from itertools import groupby, pairwise, product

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


def boosted(model, x):
    """The trees are walked one by one, from LightGBM's description of them."""
    width = len(model.classes_)
    scores = np.zeros((len(x), width))
    for (number, tree), at in product(enumerate(model.trees_.dump_model()["tree_info"]), range(len(x))):
        node = tree["tree_structure"]
        while "leaf_value" not in node:
            node = node["left_child" if x[at, node["split_feature"]] <= node["threshold"] else "right_child"]
        scores[at, number % width] += node["leaf_value"]
    return crf({"features": scores, "transitions": model.transitions_}, np.eye(len(x)))


def hierarchical(weights, pairs, x):
    """A label of the listing is a row of `pairs`."""

    def score(states):
        total, before, at = 0, None, 0
        for segment, run in groupby(pairs[states], key=lambda pair: pair[0]):
            labels = [label for _, label in run]
            total += 0 if before is None else weights["segment_transitions"][before, segment]
            total += weights["first"][segment, labels[0]] + weights["last"][segment, labels[-1]]
            for step in pairwise(labels):
                total += weights["transitions"][step] + weights["inner_transitions"][segment][step]
            for label in labels:
                total += x[at] @ (weights["segment_features"][:, segment] + weights["features"][:, label])
                at += 1
            before = segment
        return total

    return Listing((states, score(states)) for states in _all(len(pairs), len(x)))


def _all(labels, length):
    return np.array(list(product(range(labels), repeat=length)))
