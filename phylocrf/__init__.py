"""Comparative gene prediction with a phylogenetic conditional random field.

Each name is imported when it is first used, so that a command pays only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from phylocrf.aligner import align
    from phylocrf.annotation import annotate
    from phylocrf.checking import check
    from phylocrf.config import Settings
    from phylocrf.conservation import conserve
    from phylocrf.errors import InputError
    from phylocrf.evaluation import evaluate
    from phylocrf.example import run_example
    from phylocrf.experiment import run_experiment
    from phylocrf.genes import Gene, Transcript
    from phylocrf.model import Model
    from phylocrf.prediction import Prediction, predict
    from phylocrf.report.plot import plot
    from phylocrf.species_tree import build_tree
    from phylocrf.training import train

__version__ = "0.2.0"

_MODULES = {
    "Gene": "genes",
    "InputError": "errors",
    "Model": "model",
    "Prediction": "prediction",
    "Settings": "config",
    "Transcript": "genes",
    "align": "aligner",
    "annotate": "annotation",
    "build_tree": "species_tree",
    "check": "checking",
    "conserve": "conservation",
    "evaluate": "evaluation",
    "plot": "report.plot",
    "predict": "prediction",
    "run_example": "example",
    "run_experiment": "experiment",
    "train": "training",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_MODULES]
