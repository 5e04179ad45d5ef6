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
    """Copy out the example, and compare the presets on it.

    Parameters
    ----------
    folder : path
        Where to copy it. The results go to its subfolder `results`.
    overwrite : bool, optional
        Also replace files that phylocrf did not make, or that have been changed since.
    threads : int, optional
        By default, all the cores that the process may use.
    progress : callable, optional
        Called with (stage, done, total).

    Returns
    -------
    Comparison
        Each model's genes and scores. Print it for a table.

    Raises
    ------
    InputError
        If an input is faulty, another run is using the folder, or a file there must not be replaced.
    """
    copy_example(folder, overwrite=overwrite)
    return run_experiment(
        Path(folder, "configs", "comparison.yaml"),
        Path(folder, "results"),
        overwrite=overwrite,
        threads=threads,
        progress=progress,
    )


def copy_example(folder: FilePath, *, overwrite: bool = False) -> None:
    """Copy the example's alignments, experiments and tree into a folder.

    Parameters
    ----------
    folder : path
        It is made if it is missing.
    overwrite : bool, optional
        Replace files that are already there. By default they are kept, with a warning if they differ.

    Raises
    ------
    InputError
        If a file cannot be written.
    """
    for source in (path for name in _FOLDERS for path in (_HOME / name).rglob("*") if path.is_file()):
        copy = Path(folder, source.relative_to(_HOME))
        if overwrite or not copy.exists():
            make_folder(copy.parent)
            with atomic(copy) as draft:
                shutil.copyfile(source, draft)
        elif copy.read_bytes() != source.read_bytes():
            log.warning("%s differs from the example's file, and is kept: --overwrite restores it", copy)
