"""The chain models beside CRFsuite and hmmlearn, on one core: `python -m benchmarks.chain --data DIR`."""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pycrfsuite
from hmmlearn.hmm import CategoricalHMM
from threadpoolctl import threadpool_limits

from benchmarks.measure import table
from phylocrf.chain import HMM, MEMM, BayesianChainCRF, BoostedCRF, ChainCRF, HierarchicalCRF, SemiCRF

Words = tuple[list[np.ndarray], list[np.ndarray]]

MODELS = {
    "ChainCRF()": ChainCRF(),
    'ChainCRF(solver="sgd")': ChainCRF(solver="sgd"),
    'ChainCRF(loss="margin", solver="sgd")': ChainCRF(loss="margin", solver="sgd"),
    "ChainCRF(order=2)": ChainCRF(order=2),
    "ChainCRF(hidden_states=2)": ChainCRF(hidden_states=2),
    "MEMM()": MEMM(),
    "BoostedCRF()": BoostedCRF(),
}
WORDS_PER_LINE = 5


def seconds(call: Callable[[], object]) -> float:
    started = time.process_time()
    call()
    return time.process_time() - started


def handwriting(data: Path) -> tuple[Words, Words]:
    """Folds 1 to 9, and fold 0, with a constant feature."""
    letters = np.load(data / "handwriting" / "letters.npz")
    cuts, folds = np.cumsum(letters["lengths"])[:-1], letters["folds"]
    x = np.split(np.pad(letters["pixels"], ((0, 0), (0, 1)), constant_values=1), cuts)
    y = np.split(letters["letters"], cuts)
    train, test = np.flatnonzero(folds > 0), np.flatnonzero(folds == 0)
    return ([x[i] for i in train], [y[i] for i in train]), ([x[i] for i in test], [y[i] for i in test])


def crfsuite(train: Words, test: Words) -> list[object]:
    """Only training is timed, not the loading of its items."""

    def items(word: np.ndarray) -> list[list[str]]:
        return [list(map(str, np.flatnonzero(letter))) for letter in word]

    trainer, tagger = pycrfsuite.Trainer(verbose=False), pycrfsuite.Tagger()
    for word, labels in zip(*train, strict=True):
        trainer.append(items(word), list(map(str, labels)))
    trainer.set_params({"c2": 1.0, "feature.possible_states": True, "feature.possible_transitions": True})
    with tempfile.NamedTemporaryFile() as model:
        spent = seconds(lambda: trainer.train(model.name))
        tagger.open(model.name)
        right = np.concatenate([tagger.tag(items(word)) for word in test[0]]).astype(int) == np.concatenate(test[1])
    return ["CRFsuite", spent, f"{trainer.logparser.last_iteration['loss']:,.1f}", 100 * right.mean()]


def crf_rows(train: Words, test: Words) -> Iterator[list[object]]:
    yield crfsuite(train, test)
    for name, model in MODELS.items():
        model.fit(train[0][:3], train[1][:3])  # loads the kernels
        yield [name, seconds(partial(model.fit, *train)), f"{model.loss_:,.1f}", 100 * model.score(*test)]


def few_words(train: Words, test: Words) -> Iterator[list[object]]:
    """The slower models, beside the plain one."""
    for model in (ChainCRF(), BayesianChainCRF(), SemiCRF(max_length=2)):
        spent = seconds(partial(model.fit, train[0][::30], train[1][::30]))
        right = np.concatenate(model.predict_marginals(test[0]))[np.concatenate(test[1])[:, None] == model.classes_]
        yield [type(model).__name__, spent, -np.log(right).mean(), 100 * model.score(*test)]


def lines(words: Words, vocabulary: list[bytes]) -> Words:
    """The words shuffled and run together without spaces. A position's labels are its word's number and its letter."""
    x, y = words
    y = [np.column_stack([np.full(len(word), vocabulary.index(word.tobytes())), word]) for word in y]
    groups = np.array_split(np.random.default_rng(0).permutation(len(x)), len(x) // WORDS_PER_LINE)
    return [np.vstack([x[i] for i in line]) for line in groups], [np.vstack([y[i] for i in line]) for line in groups]


def line_rows(train: Words, test: Words, c2: float) -> Iterator[list[object]]:
    """The two-level model, beside flat chains over each level and over the pairs of labels."""
    vocabulary = sorted({word.tobytes() for word in train[1] + test[1]})
    (x, y), (test_x, test_y) = lines((train[0][::30], train[1][::30]), vocabulary), lines(test, vocabulary)
    shape, truth = (len(vocabulary), 26), np.vstack(test_y)

    def each_level() -> np.ndarray:
        models = [ChainCRF(c2).fit(x, [labels[:, level] for labels in y]) for level in range(2)]
        return np.column_stack([np.concatenate(model.predict(test_x)) for model in models])

    def pairs() -> np.ndarray:
        model = ChainCRF(c2).fit(x, [np.ravel_multi_index(labels.T, shape) for labels in y])
        return np.column_stack(np.unravel_index(np.concatenate(model.predict(test_x)), shape))

    for name, read in {
        "A ChainCRF for each level": each_level,
        "One ChainCRF over the pairs": pairs,
        "HierarchicalCRF": lambda: np.vstack(HierarchicalCRF(c2).fit(x, y).predict(test_x)),
    }.items():
        started = time.process_time()
        right = 100 * (read() == truth).mean(axis=0)
        yield [name, c2, time.process_time() - started, *right]


def hmms(states: int) -> tuple[HMM, list[CategoricalHMM]]:
    """One random model over six symbols: ours, and hmmlearn's two implementations."""
    random = np.random.default_rng(0)
    start, *transitions = random.dirichlet(np.ones(states), states + 1)
    parts = start, np.array(transitions), random.dirichlet(np.ones(6), states)
    theirs = [
        CategoricalHMM(states, init_params="", n_iter=10, tol=-np.inf, implementation=kind)
        for kind in ("log", "scaling")
    ]
    for model in theirs:
        model.startprob_, model.transmat_, model.emissionprob_ = parts
    return HMM.from_probabilities(*parts, iterations=10, tolerance=-1, pseudocount=0), theirs


def hmm_row(method: str, states: int, sequences: int, length: int, repeats: int) -> list[object]:
    """The least time of `repeats` calls, taken in turns so that a busy machine slows both alike."""
    ours, theirs = hmms(states)
    symbols = ours.sample(sequences * length, 0)[0]
    ours.predict([symbols[:9]]), ours.log_likelihood([symbols[:9]])  # loads the kernels
    calls = [partial(getattr(ours, method), np.split(symbols, sequences))]
    calls += [partial(getattr(model, method), symbols[:, None], np.full(sequences, length)) for model in theirs]
    spent, *peers = np.min([[seconds(call) for call in calls] for _ in range(repeats)], axis=0)
    return [states, f"{sequences:,} of {length:,}", f"{spent:.4f}", f"{min(peers):.4f}", min(peers) / spent]


def hmm_rows() -> Iterator[list[object]]:
    for states, symbols in ((2, 1_000_000), (5, 500_000), (20, 100_000), (100, 10_000)):
        for length in (symbols, 20):
            yield ["Viterbi", *hmm_row("predict", states, symbols // length, length, repeats=3)]
    for states, symbols in ((2, 1_000_000), (50, 30_000)):
        yield ["Baum-Welch, 10 steps", *hmm_row("fit", states, 1, symbols, repeats=1)]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.chain", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the folder that holds handwriting/")
    words = handwriting(parser.parse_args().data)
    with threadpool_limits(1):
        table("HMM", ["Task", "States", "Sequences", "CPU s", "hmmlearn, CPU s", "Times as fast"], hmm_rows())
        table("Handwriting", ["Model", "Training, CPU s", "Loss", "Letters right, %"], crf_rows(*words))
        table(
            "A thirtieth of the handwriting",
            ["Model", "Training, CPU s", "Log loss per letter", "Letters right, %"],
            few_words(*words),
        )
        rows = (row for c2 in (1.0, 0.01) for row in line_rows(*words, c2))
        table("Lines of words", ["Model", "c2", "CPU s", "Word right, %", "Letter right, %"], rows)


if __name__ == "__main__":
    main()
