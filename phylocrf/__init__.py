"""Comparative gene prediction with a phylogenetic conditional random field.

Each name is imported when it is first used, so that a command pays only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from phylocrf.version import __version__

if TYPE_CHECKING:
    from phylocrf.config import Settings
    from phylocrf.dataset.species_tree import build_tree
    from phylocrf.errors import InputError
    from phylocrf.evaluation import evaluate
    from phylocrf.example import run_example
    from phylocrf.genome.genes import Gene, Transcript
    from phylocrf.prediction import Prediction, predict
    from phylocrf.predictor import Model
    from phylocrf.training import train
    from phylocrf.training.pretraining import pretrain
    from phylocrf.workflows.aligner import align
    from phylocrf.workflows.annotate import annotate
    from phylocrf.workflows.check import check
    from phylocrf.workflows.clade import annotate_clade
    from phylocrf.workflows.conservation import conserve
    from phylocrf.workflows.experiment import run_experiment
    from phylocrf.workflows.plot import plot

_MODULES = {
    "Gene": "genome.genes",
    "InputError": "errors",
    "Model": "predictor",
    "Prediction": "prediction",
    "Settings": "config",
    "Transcript": "genome.genes",
    "align": "workflows.aligner",
    "annotate": "workflows.annotate",
    "annotate_clade": "workflows.clade",
    "build_tree": "dataset.species_tree",
    "check": "workflows.check",
    "conserve": "workflows.conservation",
    "evaluate": "evaluation",
    "plot": "workflows.plot",
    "predict": "prediction",
    "pretrain": "training.pretraining",
    "run_example": "example",
    "run_experiment": "workflows.experiment",
    "train": "training",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_MODULES]
