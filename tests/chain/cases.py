"""Small sequences, and the checks against brute force that the models' tests share."""

from dataclasses import replace

import numpy as np
import pytest

from phylocrf.chain.weights import flat, shaped

X = [np.random.default_rng(length).normal(size=(length, 2)) for length in (4, 1, 2, 5)]
Y = [np.array(labels) for labels in ([0, 0, 0, 2], [1], [2, 1], [1, 1, 0, 2, 2])]
GAPPY = [np.array(labels) for labels in ([0, -1, 0, 2], [-1], [2, 1], [-1, 1, 0, -1, -1])]


def with_random_weights(model, y=Y):
    model = replace(model, iterations=1).fit(X, y)
    model.weights_ = shaped(np.random.default_rng(0).normal(size=len(flat(model.weights_))), model.weights_)
    return model


def assert_decodes_as(model, sequences, listings):
    for best, marginals, listing in zip(
        model.predict(sequences), model.predict_marginals(sequences), listings, strict=True
    ):
        assert marginals == pytest.approx(listing.marginals)
        hidden = getattr(model, "hidden_states", 1) > 1 and model.loss == "likelihood"
        assert np.array_equal(best, listing.marginals.argmax(axis=1) if hidden else listing.best)


def assert_loss(loss, weights, expected):
    value, gradient = loss(weights)
    assert value == pytest.approx(expected)
    nudges = 1e-6 * np.eye(len(point := flat(weights)))
    slopes = [
        (loss(shaped(point + nudge, weights))[0] - loss(shaped(point - nudge, weights))[0]) / 2e-6 for nudge in nudges
    ]
    assert flat(gradient) == pytest.approx(slopes, abs=1e-6)


def noisy(labels, width, noise, seed=0):
    random = np.random.default_rng(seed)
    return [np.eye(width)[each] + random.normal(0, noise, (len(each), width)) for each in labels]
