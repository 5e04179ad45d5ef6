import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of benchmark data and real sample files, which is not part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs ../shared")
    return folder


@pytest.fixture(scope="session")
def program():
    """Looks up an outside program, and skips the test where it is missing."""
    return lambda name: shutil.which(name) or pytest.skip(f"needs {name}")
