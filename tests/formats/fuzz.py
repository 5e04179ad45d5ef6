"""Fuzz one reader with atheris: python -m tests.formats.fuzz READER [libFuzzer options].

Kernels check their bounds here. An input that raises anything but InputError, takes 10 s or needs 2 GB ends the run.
"""

import logging
import os
import sys
import tempfile
import warnings
from pathlib import Path

import atheris

WITH_KERNELS = [
    "phylocrf.compiled",
    "phylocrf.formats.maf",
    "phylocrf.formats.evidence.sam",
    "phylocrf.dataset.alignment",
]
"""numba cannot compile instrumented code."""


def main(name, *options):
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=scratch)
        import numba  # noqa: F401 (before instrumenting, and after its settings)

        with atheris.instrument_imports(include=["phylocrf"], exclude=WITH_KERNELS):
            from tests.formats.readers import READERS, Reader
        if name not in READERS:
            sys.exit(f"choose one of {', '.join(READERS)}")
        logging.disable()
        reader = Reader(name, Path(scratch))
        reader.read(reader.valid)
        warnings.simplefilter("error", RuntimeWarning)
        corpus = Path(scratch, "corpus")
        corpus.mkdir()
        (corpus / "valid").write_bytes(reader.valid)
        limits = ["-runs=100000", "-seed=1", "-timeout=10", "-rss_limit_mb=2048", "-max_len=2000"]
        atheris.Setup([sys.argv[0], str(corpus), *limits, *options], reader.survive)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:] or [""])
