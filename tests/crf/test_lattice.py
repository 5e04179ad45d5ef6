import numpy as np
import pytest
from scipy.special import logsumexp

from phylocrf.crf.lattice import Lattice
from phylocrf.crf.optimiser import minimise
from tests.reference.paths import all_paths, path_score


def random_lattice(seed):
    """Some nodes are dead ends, some cannot be reached, and one slot is impossible."""
    random = np.random.default_rng(seed)
    sources = [
        [node - 1, *random.integers(node, size=random.integers(3))] if node != 4 else [] for node in range(1, 11)
    ]
    sources[-1].append(0)
    offsets = np.cumsum([0, 0, *map(len, sources)]).astype(np.int32)
    flat = np.array([source for some in sources for source in some], np.int32)
    slots = np.append(random.integers(6, size=len(flat) - 1), 0).astype(np.int32)
    return Lattice(offsets, flat, slots), random.normal(size=11), np.append(random.normal(size=5), -np.inf)


@pytest.mark.parametrize("seed", range(20))
def test_inference_equals_listing_the_paths(seed):
    lattice, *scores = random_lattice(seed)
    paths = all_paths(lattice)
    totals = np.array([path_score(lattice, path, *scores) for path in paths])
    probabilities = np.exp(totals - logsumexp(totals))
    uses = np.array([np.isin(np.arange(len(lattice.sources)), path) for path in paths])
    visits = np.array([np.isin(np.arange(len(lattice)), [0, *lattice.targets[path]]) for path in paths])

    posterior = lattice.posterior(*scores)
    assert posterior.log_z == pytest.approx(logsumexp(totals))
    assert posterior.edges == pytest.approx(probabilities @ uses)
    assert posterior.nodes == pytest.approx(probabilities @ visits)
    assert posterior.slots == pytest.approx(np.bincount(lattice.slots, probabilities @ uses, 6))
    best = lattice.best_path(*scores)
    assert path_score(lattice, best, *scores) == pytest.approx(totals.max())
    assert posterior.probability(best) == pytest.approx(probabilities.max())
    through = np.where(visits, totals[:, None], -np.inf).max(axis=0)
    for limit in (0.01, 0.5, 2, 100):
        assert (lattice.near_best(*scores, limit) == (totals.max() - through < limit)).all()


def test_samples_follow_the_marginals():
    lattice, *scores = random_lattice(3)
    posterior, random = lattice.posterior(*scores), np.random.default_rng(0)
    drawn = np.concatenate([posterior.sample(random) for _ in range(4000)])
    assert np.bincount(drawn, minlength=len(lattice.sources)) / 4000 == pytest.approx(posterior.edges, abs=0.03)


@pytest.mark.parametrize("shape", [None, np.diag, np.asarray])
def test_curvature_does_not_move_the_minimum(shape):
    hessian, best = np.array([[100.0, 9], [9, 1]]), np.array([1.0, -2])

    def objective(point):
        return (point - best) @ hessian @ (point - best) / 2, hessian @ (point - best)

    found, _ = minimise(objective, np.zeros(2), iterations=100, tolerance=1e-14, curvature=shape and shape(hessian))
    assert found == pytest.approx(best, abs=1e-3)
