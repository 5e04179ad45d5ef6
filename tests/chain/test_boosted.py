import pickle
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from scipy import sparse
from scipy.special import logsumexp

from phylocrf.chain import BoostedCRF, ChainCRF, boosted
from phylocrf.chain.estimator import offsets_of, split
from tests.chain.cases import GAPPY, X, Y, assert_decodes_as, assert_loss, noisy
from tests.reference import chains as reference

needs_trees = pytest.mark.skipif(not find_spec("lightgbm"), reason="needs LightGBM")


def exclusive_or(seed):
    """Runs of five. The label is whether two noisy features have the same sign, so neither says anything alone."""
    random = np.random.default_rng(seed)
    y = [random.integers(2, size=4).repeat(5) for _ in range(60)]
    signs = random.choice([-1, 1], (60, 20, 1))
    return list(signs * np.dstack([np.ones((60, 20)), 2 * np.array(y) - 1]) + random.normal(0, 0.6, (60, 20, 2))), y


@pytest.mark.parametrize("y", [Y, GAPPY], ids=["labelled", "gappy"])
def test_the_functional_gradient_equals_listing_the_labellings(y):
    random, offsets = np.random.default_rng(0), offsets_of(y)
    potentials = {"features": random.normal(size=(offsets[-1], 3)), "transitions": random.normal(size=(3, 3))}
    listings = [reference.crf(potentials, x) for x in split(np.eye(offsets[-1]), offsets)]

    def loss(at):
        excess, _ = boosted._loss(offsets, np.concatenate(y), 3)(at["features"], at["transitions"])
        return excess.score, {"features": excess.emissions, "transitions": excess.transitions}

    each = zip(listings, y, strict=True)
    assert_loss(loss, potentials, sum(listing.log_z - logsumexp(listing.agreeing(labels)) for listing, labels in each))


@needs_trees
@pytest.mark.parametrize("y", [Y, GAPPY], ids=["labelled", "gappy"])
def test_the_fitted_model_equals_listing_the_labellings(y):
    model = BoostedCRF(rounds=5, min_leaf=1).fit(X, y)
    listings = [reference.boosted(model, x) for x in X]
    assert model.trees_.current_iteration() == 5
    assert_decodes_as(model, X, listings)
    each = zip(listings, y, strict=True)
    assert model.loss_ == pytest.approx(sum(one.log_z - logsumexp(one.agreeing(labels)) for one, labels in each))


@needs_trees
def test_trees_learn_what_a_linear_chain_cannot():
    train, test = exclusive_or(0), exclusive_or(1)
    assert ChainCRF().fit(*train).score(*test) < 0.6
    assert BoostedCRF(rounds=20, leaves=8, feature_share=1).fit(*train).score(*test) > 0.9


@needs_trees
def test_a_step_that_overshoots_is_dropped():
    y = [np.repeat([0, 1, 0], 200)]
    x = noisy(y, 2, 1)
    model = BoostedCRF(rounds=20, learning_rate=30).fit(x, y)
    assert 0 < model.trees_.current_iteration() < 20
    assert (np.diff(model.history_) <= 1e-9).all()
    trellis = model._trellis_of(x)
    assert model.loss_ == pytest.approx(trellis.log_z() - trellis.counts_of(y[0]).score)
    assert model.score(noisy(y, 2, 1, seed=1), y) > 0.9


@needs_trees
@pytest.mark.parametrize("labels", [[7] * 50, [0] * 40 + [1] * 10], ids=["one label", "two labels"])
def test_features_that_allow_no_split_still_give_a_model(labels):
    model = BoostedCRF(rounds=3).fit([np.ones((50, 2))], [labels])
    assert model.predict([np.ones((3, 2))])[0].tolist() == labels[:3]


@needs_trees
@pytest.mark.filterwarnings("error")
def test_sparse_features_other_label_numbers_and_pickling_give_the_same_model():
    x, y = exclusive_or(0)
    thin = [sparse.csr_array(each) for each in x]
    other = pickle.loads(pickle.dumps(BoostedCRF(rounds=3).fit(thin, [5 + 2 * labels for labels in y])))
    dense = BoostedCRF(rounds=3).fit(x, y)
    assert np.array_equal(other.predict(thin), 5 + 2 * np.array(dense.predict(x)))
    assert np.array(other.predict_marginals(thin)) == pytest.approx(np.array(dense.predict_marginals(x)))


@needs_trees
def test_scikit_learn_can_search_the_settings():
    model = BoostedCRF(rounds=10, feature_share=1)
    search = pytest.importorskip("sklearn.model_selection").GridSearchCV(model, {"leaves": [2, 8]}, cv=2)
    assert search.fit(*exclusive_or(0)).best_params_ == {"leaves": 8}


def test_without_lightgbm_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(ImportError, match=r"phylocrf\[boost\]"):
        BoostedCRF().fit(X, Y)


@pytest.mark.parametrize("name", ["rounds", "learning_rate", "leaves", "min_leaf", "feature_share", "c2"])
def test_a_negative_setting_is_refused(name):
    with pytest.raises(ValueError, match=name):
        BoostedCRF(**{name: -1}).fit(X, Y)
