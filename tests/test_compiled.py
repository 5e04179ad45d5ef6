import subprocess
import sys

from numba import config

from phylocrf.compiled import kernel


def double(value):
    return 2 * value


def test_a_cache_that_is_cut_short_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    assert kernel(double)(1) == 2
    for pattern in "*.nbi", "*.nbc":
        (path,) = tmp_path.rglob(pattern)
        path.write_bytes(path.read_bytes()[:40])
        assert kernel(double)(2) == 4


def test_a_new_process_runs_cached_kernels_without_loading_the_compiler():
    script = (
        "import sys; from phylocrf.chain import HMM;"
        "print(HMM.from_probabilities([1], [[1]], [[1]]).predict([[0]])[0][0], 'numba.np.npyimpl' in sys.modules)"
    )
    outputs = [subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)]
    assert outputs[1] == "0 False\n"
