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
