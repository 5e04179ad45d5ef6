import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.special import logsumexp

from phylocrf.chain import ChainCRF, HierarchicalCRF
from phylocrf.chain.estimator import joined_features
from tests.chain.cases import GAPPY, X, Y, assert_loss, noisy, with_random_weights
from tests.reference import chains as reference


def both_levels(segments, positions):
    return [np.column_stack(levels) for levels in zip(segments, positions, strict=True)]


LABELLED = both_levels([[0, 0, 1, 1], [0], [1, 0], [0, 0, 1, 1, 1]], Y)
PARTLY = both_levels([[0, 0, -1, 1], [-1], [1, 0], [0, -1, 1, 1, 1]], GAPPY)


def spelled(lines, seed):
    """Lines of four words. The words have the same letters, in different orders."""
    words = np.array([[0, 1, 2, 3], [3, 2, 1, 0], [1, 3, 0, 2], [2, 0, 3, 1], [0, 2, 1, 3], [1, 0, 3, 2]])
    chosen = np.random.default_rng(seed).integers(len(words), size=(lines, 4))
    letters = words[chosen].reshape(lines, -1)
    return noisy(letters, 4, 0.5, seed), both_levels(chosen.repeat(4, axis=1), letters)


@pytest.mark.parametrize("y", [LABELLED, PARTLY], ids=["labelled", "partly"])
def test_it_equals_listing_the_labellings(y):
    model, expected = with_random_weights(HierarchicalCRF(), y), 0
    assert len(model.pairs_) < 6
    for x, labels, best, marginals in zip(X, y, model.predict(X), model.predict_marginals(X), strict=True):
        listing = reference.hierarchical(model.weights_, model.pairs_, x)
        assert np.array_equal(best, model.pairs_[listing.best])
        assert marginals[:, *model.pairs_.T] == pytest.approx(listing.marginals)
        assert marginals.sum(axis=(1, 2)) == pytest.approx(1)
        agreeing = ((model.pairs_[listing.labellings] == labels) | (labels == -1)).all(axis=(1, 2))
        expected += listing.log_z - logsumexp(listing.scores[agreeing])
    assert_loss(model._loss(*joined_features(X), *np.vstack(y).T), model.weights_, expected)


def test_a_label_seen_only_beside_a_missing_one_pairs_with_all():
    model = HierarchicalCRF().fit([X[0]], [[[0, 0], [0, 0], [1, -1], [-1, 1]]])
    assert model.pairs_.tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]


def test_it_beats_flat_chains_on_few_examples():
    (x, y), (test_x, test_y) = spelled(10, 0), spelled(100, 1)

    def flat_chain(code):
        """Its label is `code` times the pair of labels."""
        return ChainCRF().fit(x, [labels @ code for labels in y]).score(test_x, np.array(test_y) @ code)

    right = np.vstack(HierarchicalCRF().fit(x, y).predict(test_x)) == np.vstack(test_y)
    assert right[:, 0].mean() > flat_chain([1, 0]) + 0.05
    assert right[:, 1].mean() > flat_chain([0, 1]) + 0.05
    assert right.all(axis=1).mean() > flat_chain([4, 1]) + 0.05


def test_the_score_counts_the_known_labels_of_both_levels():
    model = HierarchicalCRF().fit(X, LABELLED)
    labels = model.predict(X[:1])[0]
    labels[0, 0], labels[1, 1] = -1, 9
    assert model.score(X[:1], [labels]) == 6 / 7


def test_sparse_features_other_label_numbers_and_pickling_give_the_same_model():
    thin, dense = [sparse.csr_array(x) for x in X], HierarchicalCRF().fit(X, LABELLED)
    other = pickle.loads(pickle.dumps(HierarchicalCRF().fit(thin, [5 + 2 * labels for labels in LABELLED])))
    assert other.loss_ == pytest.approx(dense.loss_)
    assert np.array_equal(np.vstack(other.predict(thin)), 5 + 2 * np.vstack(dense.predict(X)))


def test_scikit_learn_can_search_the_settings():
    search = pytest.importorskip("sklearn.model_selection").GridSearchCV(HierarchicalCRF(), {"c2": [1000, 1]}, cv=2)
    assert search.fit(*spelled(20, 0)).best_params_ == {"c2": 1}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HierarchicalCRF().fit(X, Y), "shape .length, 2."),
        (lambda: HierarchicalCRF().fit(X, LABELLED[::-1]), "one label for each position"),
        (lambda: HierarchicalCRF(c2=-1).fit(X, LABELLED), "c2"),
        (lambda: HierarchicalCRF().fit([np.ones((300, 1))], [np.arange(600).reshape(-1, 2)]), "exceed"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
