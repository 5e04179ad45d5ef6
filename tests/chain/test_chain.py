import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import logsumexp

from phylocrf.chain import HMM, MEMM, BayesianChainCRF, ChainCRF, SemiCRF
from phylocrf.chain.estimator import joined_features
from phylocrf.chain.weights import flat, shaped
from tests.chain.cases import GAPPY, X, Y, assert_decodes_as, assert_loss, noisy, with_random_weights
from tests.reference import chains as reference

CASINO = HMM.from_probabilities([2 / 3, 1 / 3], [[0.95, 0.05], [0.1, 0.9]], [[1 / 6] * 6, [0.1] * 5 + [0.5]])


def random_hmm(states, symbols, seed=0):
    random = np.random.default_rng(seed)
    start, *transitions = random.dirichlet(np.ones(states), states + 1)
    return HMM.from_probabilities(start, transitions, random.dirichlet(np.ones(symbols), states), pseudocount=0)


def test_hmm_equals_listing_the_paths():
    one_way = HMM.from_probabilities([1, 0], [[0.7, 0.3], [0, 1]], [[0.5, 0.3, 0.2], [0, 0.1, 0.9]])
    sequences = [np.array(symbols) for symbols in ([0, 2, 0, 1, 2, 2], [1], [2, 1])]
    for model in (random_hmm(3, 3), one_way):
        listings = [reference.hmm(model, symbols) for symbols in sequences]
        assert model.log_likelihood(sequences) == pytest.approx(sum(listing.log_z for listing in listings))
        for listing in listings:
            listing.marginals = np.pad(listing.marginals, ((0, 0), (0, len(model.start_) - listing.marginals.shape[1])))
        assert_decodes_as(model, sequences, listings)
        model.set_params(decoding="posterior")
        assert np.array_equal(model.predict(sequences)[0], listings[0].marginals.argmax(axis=1))


@pytest.mark.parametrize("states", [5, 17], ids=["unrolled", "looped"])
def test_viterbi_equals_listing_the_paths(states):
    model, sequences = random_hmm(states, 3), [np.array(symbols) for symbols in ([0, 2, 1], [1], [2, 0])]
    for path, symbols in zip(model.predict(sequences), sequences, strict=True):
        assert np.array_equal(path, reference.hmm(model, symbols).best)


@pytest.mark.parametrize("states", [2, 5, 50])
def test_hmm_agrees_with_hmmlearn(states):
    ours = random_hmm(states, 6).set_params(iterations=3)
    theirs = pytest.importorskip("hmmlearn.hmm").CategoricalHMM(states, init_params="", n_iter=3, tol=-np.inf)
    theirs.startprob_, theirs.transmat_, theirs.emissionprob_ = ours.start_, ours.transitions_, ours.emissions_
    sequences = [ours.sample(length, length)[0] for length in (3000, 1, 700)]
    joined = np.concatenate(sequences)[:, None], [3000, 1, 700]
    ours.fit(sequences), theirs.fit(*joined)
    assert ours.transitions_ == pytest.approx(theirs.transmat_)
    assert ours.emissions_ == pytest.approx(theirs.emissionprob_)
    assert ours.log_likelihood(sequences) == pytest.approx(theirs.score(*joined))
    # Paths that take the same steps in another order tie, so their scores are compared.
    best = ours._trellis_of(sequences).counts_of(np.concatenate(ours.predict(sequences)))
    assert best.score == pytest.approx(theirs.decode(*joined)[0], abs=1e-7)
    assert np.concatenate(ours.predict_marginals(sequences)) == pytest.approx(theirs.predict_proba(*joined), abs=1e-9)


@pytest.mark.parametrize("labelled", [True, False])
def test_the_dishonest_casino_is_recovered(labelled):
    rolls, dice = CASINO.sample(100_000, 0)
    model = HMM().fit([rolls], [dice] if labelled else None)
    order = np.argsort(model.emissions_[:, 5])
    assert model.emissions_[order] == pytest.approx(CASINO.emissions_, abs=0.02)
    assert model.transitions_[order][:, order] == pytest.approx(CASINO.transitions_, abs=0.02)
    assert (np.diff(model.history_) > -1e-3).all()


def test_viterbi_training_ends_at_the_counts_of_its_own_paths():
    rolls = [CASINO.sample(2000, seed)[0] for seed in range(3)]
    model = HMM.from_probabilities(CASINO.start_, CASINO.transitions_, CASINO.emissions_, training="viterbi").fit(rolls)
    assert 2 < len(model.history_) < model.iterations
    assert model.emissions_ == pytest.approx(HMM().fit(rolls, model.predict(rolls)).emissions_)


def test_a_long_one_way_chain_neither_overflows_nor_gains_transitions():
    model = HMM.from_probabilities([1, 0], [[0.5, 0.5], [0, 1]], [[0.9, 0.1], [0.2, 0.8]])
    symbols = [np.repeat([0, 1], [100, 20_000])]
    assert model.predict_marginals(symbols)[0][[0, 50, 150, -1], 1] == pytest.approx([0, 0, 1, 1], abs=1e-9)
    assert model.fit(symbols).transitions_[1, 0] == 0


def test_an_impossible_sequence_has_no_labelling():
    model = HMM.from_probabilities([1], [[1]], [[1, 0]])
    assert model.log_likelihood([[0, 1]]) == -np.inf
    for method in (model.predict, model.predict_marginals):
        with pytest.raises(ValueError, match="no chance"):
            method([[0, 1]])


@pytest.mark.parametrize("y", [Y, GAPPY], ids=["labelled", "gappy"])
@pytest.mark.parametrize("loss", ["likelihood", "margin"])
@pytest.mark.parametrize(("order", "hidden"), [(1, 1), (2, 1), (3, 1), (1, 2)])
def test_chain_crf_equals_listing_the_labellings(order, hidden, loss, y):
    model = with_random_weights(ChainCRF(order=order, hidden_states=hidden, loss=loss), y)
    listings = [reference.crf(model.weights_, x, hidden) for x in X]
    assert_decodes_as(model, X, listings)
    expected = 0
    for listing, labels in zip(listings, y, strict=True):
        if loss == "likelihood":
            expected += listing.log_z - logsumexp(listing.agreeing(labels))
        else:
            errors = ((listing.labellings != labels) & (labels >= 0)).sum(axis=1)
            expected += (listing.scores + errors).max() - listing.agreeing(labels).max()
    assert_loss(model._loss(*joined_features(X), np.concatenate(y)), model.weights_, expected)


def test_memm_equals_listing_the_labellings():
    model = with_random_weights(MEMM())
    listings = [reference.memm(model.weights_, x) for x in X]
    assert_decodes_as(model, X, listings)
    expected = -sum(listing.agreeing(labels)[0] for listing, labels in zip(listings, Y, strict=True))
    assert_loss(model._loss(*joined_features(X), np.concatenate(Y)), model.weights_, expected)


def peak(x, starts, ends):
    return np.array([x[start:end].max(axis=0) for start, end in zip(starts, ends, strict=True)])


def test_semi_crf_equals_listing_the_segmentations():
    model = with_random_weights(SemiCRF(max_length=2, segment_features=peak))
    listings = [reference.semi(model.weights_, x, peak) for x in X]
    assert_decodes_as(model, X, listings)
    true = [[(0, 2, 0), (2, 3, 0), (3, 4, 2)], [(0, 1, 1)], [(0, 1, 2), (1, 2, 1)], [(0, 2, 1), (2, 3, 0), (3, 5, 2)]]
    scores = [reference.semi_score(model.weights_, x, segments, peak) for x, segments in zip(X, true, strict=True)]
    loss = model._segments(X, *joined_features(X)).loss(np.concatenate(Y))
    assert_loss(loss, model.weights_, sum(listing.log_z for listing in listings) - sum(scores))


def test_the_memm_has_label_bias_and_the_crf_has_none():
    """Both words begin with r. Each later state has one way on, so the MEMM must take it whatever the letter is."""
    rib, rob = np.eye(4)[[0, 1, 3]], np.eye(4)[[0, 2, 3]]
    random = np.random.default_rng(0)
    labels = [[0, 1, 4]] * 300 + [[2, 3, 4]] * 100
    words = [rib if (each[0] == 0) == (random.random() < 0.9) else rob for each in labels]
    memm, crf = (model.fit(words, labels) for model in (MEMM(c2=0.01), ChainCRF(c2=0.01)))
    assert crf.predict([rob])[0].tolist() == [2, 3, 4]
    assert memm.predict([rob])[0].tolist() == [0, 1, 4]
    assert memm.predict_marginals([rob])[0][0, 2] == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize(
    "model", [ChainCRF(c2=0.1, order=2), ChainCRF(c2=0.1, hidden_states=2), SemiCRF(c2=0.1, max_length=4)], ids=repr
)
def test_richer_models_learn_what_a_first_order_chain_cannot(model):
    """Runs of exactly two: one label before says nothing of the next."""
    y = [(np.arange(20) + seed) // 2 % 2 for seed in range(200)]
    x = noisy(y, 2, 1)
    assert ChainCRF().fit(x[:100], y[:100]).score(x[100:], y[100:]) < 0.8
    assert model.fit(x[:100], y[:100]).score(x[100:], y[100:]) > 0.9


@pytest.mark.parametrize("loss", ["likelihood", "margin"])
def test_both_solvers_reach_the_same_loss(loss):
    y = [CASINO.sample(20, seed)[1] for seed in range(200)]
    lbfgs, sgd = (ChainCRF(loss=loss, solver=solver).fit(noisy(y, 2, 1), y) for solver in ("lbfgs", "sgd"))
    assert sgd.loss_ == pytest.approx(lbfgs.loss_, rel=0.03)
    assert lbfgs.score(noisy(y, 2, 1, seed=1), y) > 0.85


@pytest.mark.parametrize("model", [ChainCRF(), MEMM(), SemiCRF(), BayesianChainCRF()], ids=lambda m: type(m).__name__)
@pytest.mark.parametrize("padding", [0, 1001])
def test_sparse_features_and_other_label_numbers_give_the_same_model(model, padding):
    dense = replace(model, tolerance=1e-12).fit(X, Y)
    padding *= not isinstance(model, BayesianChainCRF)
    thin = [sparse.csr_matrix(np.pad(x, ((0, 0), (0, padding)))) for x in X]
    other = pickle.loads(pickle.dumps(replace(model, tolerance=1e-12).fit(thin, [5 + 2 * labels for labels in Y])))
    assert other.loss_ == pytest.approx(dense.loss_)
    assert np.array_equal(np.concatenate(other.predict(thin)), 5 + 2 * np.concatenate(dense.predict(X)))


def test_the_laplace_approximation_has_the_listed_curvature():
    model = BayesianChainCRF(c2=0.5, samples=4000).fit(X, Y)
    size = len(flat(model.weights_))
    hessian = np.eye(size)
    for x in X:
        counts = np.array([reference.crf(shaped(unit, model.weights_), x).scores for unit in np.eye(size)])
        listing = reference.crf(model.weights_, x)
        hessian += np.cov(counts, aweights=np.exp(listing.scores - listing.log_z), bias=True)
    covariance = np.linalg.inv(hessian)
    assert flat(model.standard_errors_) == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-4)
    draws = np.random.default_rng(1).multivariate_normal(flat(model.weights_), covariance, 2000)
    averaged = np.mean([reference.crf(shaped(draw, model.weights_), 2 * X[2]).marginals for draw in draws], axis=0)
    assert model.predict_marginals([2 * X[2]])[0] == pytest.approx(averaged, abs=0.03)
    assert abs(reference.crf(model.weights_, 2 * X[2]).marginals - averaged).max() > 0.06


def test_chain_crf_reaches_the_loss_of_crfsuite(tmp_path):
    trainer = pytest.importorskip("pycrfsuite").Trainer(verbose=False)
    y = [random_hmm(4, 2).sample(8, seed)[1] for seed in range(100)]
    x = noisy(y, 4, 0.7)
    for features, labels in zip(x, y, strict=True):
        trainer.append([dict(zip("abcd", row, strict=True)) for row in features.tolist()], list(map(str, labels)))
    everything = {"feature.possible_states": True, "feature.possible_transitions": True, "feature.minfreq": -1e9}
    trainer.set_params({"c2": 2.0, **everything})
    trainer.train(str(tmp_path / "model"))
    assert ChainCRF(c2=2.0).fit(x, y).loss_ == pytest.approx(trainer.logparser.last_iteration["loss"], rel=1e-4)


def test_handwriting_is_read_as_well_as_by_crfsuite(shared):
    data = np.load(shared / "data/handwriting/letters.npz")
    cuts, folds = np.cumsum(data["lengths"])[:-1], data["folds"]
    words = np.split(np.pad(data["pixels"], ((0, 0), (0, 1)), constant_values=1), cuts), np.split(data["letters"], cuts)
    train, test = ([[part[i] for i in np.flatnonzero(kept)] for part in words] for kept in (folds > 0, folds == 0))
    model = ChainCRF(c2=1.0).fit(*train)
    assert model.loss_ == pytest.approx(17_636.8, rel=1e-3)
    assert model.score(*test) == pytest.approx(0.879, abs=0.002)


def test_scikit_learn_can_search_the_settings():
    search = pytest.importorskip("sklearn.model_selection").GridSearchCV(ChainCRF(), {"order": [1, 2]}, cv=2)
    y = [(np.arange(12) + seed) // 2 % 2 for seed in range(40)]
    assert search.fit(noisy(y, 2, 1), y).best_params_ == {"order": 2}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ChainCRF().fit([], []), "at least one position"),
        (lambda: ChainCRF().fit(X[0], Y[0]), "shape .length, features."),
        (lambda: ChainCRF().fit(X, Y[::-1]), "one label for each position"),
        (lambda: ChainCRF().fit(X, [labels + 0.5 for labels in Y]), "integers"),
        (lambda: ChainCRF().fit([x * np.nan for x in X], Y), "nan"),
        (lambda: ChainCRF(solver="adam").fit(X, Y), "'lbfgs' or 'sgd'"),
        (lambda: ChainCRF(order=30).fit(X, Y), "exceed"),
        (lambda: ChainCRF().fit(X, Y).predict([np.ones((3, 5))]), "shape .length, 2."),
        (lambda: MEMM().fit(X, GAPPY), "needs every label"),
        (lambda: BayesianChainCRF(loss="margin").fit(X, Y), "likelihood"),
        (lambda: BayesianChainCRF(samples=0).fit(X, Y), "samples"),
        (lambda: ChainCRF(c2=-1, solver="sgd").fit(X, Y), "c2"),
        (lambda: MEMM(c2=-0.1).fit(X, Y), "c2"),
        (lambda: SemiCRF(c2=-0.1).fit(X, Y), "c2"),
        (lambda: HMM(pseudocount=-1).fit(Y), "pseudocount"),
        (lambda: HMM(states=0).fit(Y), "states"),
        (lambda: HMM(warm_start=True).fit([[0, 1]]).fit([[0, 2]]), "2 symbols"),
        (lambda: CASINO.predict([[0, 6]]), "6 symbols"),
        (lambda: HMM().fit(X), "one integer"),
        (lambda: HMM(states=2).fit(Y, Y), "from 0 to 1"),
        (lambda: HMM.from_probabilities([0.5], [[1]], [[1]]), "add up to 1"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
