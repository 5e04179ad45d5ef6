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
from phylocrf.chain import HMM, MEMM, BayesianChainCRF, ChainCRF, SemiCRF

Words = tuple[list[np.ndarray], list[np.ndarray]]

MODELS = {
    "ChainCRF()": ChainCRF(),
    'ChainCRF(solver="sgd")': ChainCRF(solver="sgd"),
    'ChainCRF(loss="margin", solver="sgd")': ChainCRF(loss="margin", solver="sgd"),
    "ChainCRF(order=2)": ChainCRF(order=2),
    "ChainCRF(hidden_states=2)": ChainCRF(hidden_states=2),
    "MEMM()": MEMM(),
}


def seconds(call: Callable[[], object]) -> float:
    started = time.process_time()
    call()
    return time.process_time() - started


def handwriting(data: Path) -> tuple[Words, Words]:
    """Folds 1 to 9, and fold 0, with a constant feature."""
    letters = np.load(data / "handwriting" / "letters.npz")
    cuts, folds = np.cumsum(letters["lengths"])[:-1], letters["folds"]
    x, y = (
        np.split(np.pad(letters["pixels"], ((0, 0), (0, 1)), constant_values=1), cuts),
        np.split(letters["letters"], cuts),
    )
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


def hmm_rows(states: int, length: int) -> Iterator[list[object]]:
    random = np.random.default_rng(0)
    start, *transitions = random.dirichlet(np.ones(states), states + 1)
    parts = start, np.array(transitions), random.dirichlet(np.ones(6), states)
    ours = HMM.from_probabilities(*parts, iterations=10, tolerance=-1, pseudocount=0)
    symbols = ours.sample(length, 0)[0]
    theirs = [
        CategoricalHMM(states, init_params="", n_iter=10, tol=-np.inf, implementation=kind)
        for kind in ("log", "scaling")
    ]
    for model in theirs:
        model.startprob_, model.transmat_, model.emissionprob_ = parts
    ours.predict([symbols[:9]]), ours.log_likelihood([symbols[:9]])
    for task, method in (("Viterbi", "predict"), ("Baum-Welch, 10 steps", "fit")):
        spent = seconds(partial(getattr(ours, method), [symbols]))
        peer = min(seconds(partial(getattr(model, method), symbols[:, None])) for model in theirs)
        yield [task, states, f"{length:,}", f"{spent:.3f}", f"{peer:.3f}", peer / spent]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.chain", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the folder that holds handwriting/")
    words = handwriting(parser.parse_args().data)
    with threadpool_limits(1):
        rows = (row for size in ((2, 1_000_000), (50, 30_000)) for row in hmm_rows(*size))
        table("HMM", ["Task", "States", "Symbols", "CPU s", "hmmlearn, CPU s", "Times as fast"], rows)
        table("Handwriting", ["Model", "Training, CPU s", "Loss", "Letters right, %"], crf_rows(*words))
        table(
            "A thirtieth of the handwriting",
            ["Model", "Training, CPU s", "Log loss per letter", "Letters right, %"],
            few_words(*words),
        )


if __name__ == "__main__":
    main()
