"""The example that ships with the package."""

import logging
import shutil
from pathlib import Path

from phylocrf.formats.files import FilePath, atomic
from phylocrf.parallel import Progress
from phylocrf.report.comparison import Comparison
from phylocrf.workflows.cache import make_folder
from phylocrf.workflows.experiment import run_experiment

log = logging.getLogger(__name__)

_PACKAGE = Path(__file__).parent
# A wheel holds these folders inside the package, and a checkout holds them beside it.
_HOME = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
_FOLDERS = ("alignments", "configs", "trees")


def run_example(
    folder: FilePath, *, overwrite: bool = False, threads: int | None = None, progress: Progress | None = None
) -> Comparison:
    """Copy the example into `folder`, and compare the presets on it. The results go to `folder/results`."""
    copy_example(folder, overwrite=overwrite)
    return run_experiment(
        Path(folder, "configs", "comparison.yaml"),
        Path(folder, "results"),
        overwrite=overwrite,
        threads=threads,
        progress=progress,
    )


def copy_example(folder: FilePath, *, overwrite: bool = False) -> None:
    """A file that is already there is left as it is."""
    for source in (path for name in _FOLDERS for path in (_HOME / name).rglob("*") if path.is_file()):
        copy = Path(folder, source.relative_to(_HOME))
        if overwrite or not copy.exists():
            make_folder(copy.parent)
            with atomic(copy) as draft:
                shutil.copyfile(source, draft)
        elif copy.read_bytes() != source.read_bytes():
            log.warning("%s differs from the example's file, and is kept: --overwrite restores it", copy)
