"""The one place that sets how kernels are compiled. A kernel takes and returns only arrays and numbers."""

import os
import pickle
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that loops vectorise. Infinities keep their meaning: -inf is the score of the impossible.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


class _Cache(FunctionCache):
    """Compiles again when a file of the cache is cut short, as after a crash or a full disk."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import all that it needs to compile. Compiled code needs only the runtime.
        rtsys.initialize(target_context)
        try:
            with self._guard_against_spurious_io_errors():
                return self._load_overload(sig, target_context)
        except (EOFError, pickle.UnpicklingError):
            self.flush()
            return None


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and release the GIL while running."""
    compiled: Any = numba.njit(nogil=True, error_model="numpy", fastmath=_FAST_MATH)(function)
    try:
        compiled._cache = _Cache(function)
    except RuntimeError:  # numba can write neither beside the package nor in the home folder
        setattr(numba.config, "CACHE_DIR", str(_private_folder()))  # noqa: B010
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def _private_folder() -> Path:
    """The cache holds code, so it must be where no other user can write."""
    folder = Path(tempfile.gettempdir(), f"phylocrf-kernels-{os.getuid()}")
    folder.mkdir(0o700, exist_ok=True)
    status = folder.lstat()
    return folder if status.st_uid == os.getuid() and not status.st_mode & 0o077 else Path(tempfile.mkdtemp())
