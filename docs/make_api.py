"""Write api.md, the reference for the Python API, from the docstrings."""

import inspect
from collections.abc import Iterator
from pathlib import Path

import phylocrf
from phylocrf.dataset import Dataset
from phylocrf.example import copy_example
from phylocrf.prediction import predict_dataset

PAGE = Path(__file__).with_name("api.md")
_HEAD = "# Python reference\n\nMade from the docstrings. [Commands](commands.md) has examples.\n"
_METHODS = {
    "Model": ("predict", "save", "load", "describe", "named_weights"),
    "Prediction": ("write", "proteins", "coding_sequences", "coding_probability"),
    "dataset.Dataset": ("open", "close"),
}


def public() -> Iterator[tuple[str, object]]:
    names = {name: getattr(phylocrf, name) for name in sorted(phylocrf.__all__, key=str.lower)}
    names |= {
        "dataset.Dataset": Dataset,
        "example.copy_example": copy_example,
        "prediction.predict_dataset": predict_dataset,
    }
    for name, value in names.items():
        yield name, value
        yield from ((f"{name}.{method}", getattr(value, method)) for method in _METHODS.get(name, ()))


def page() -> str:
    return _HEAD + "".join(
        f"\n## phylocrf.{name}\n\n```text\n{_call(name, value)}{inspect.getdoc(value)}\n```\n"
        for name, value in public()
    )


def _call(name: str, value: object) -> str:
    if inspect.isclass(value):
        return ""
    signature = inspect.signature(value)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for key, parameter in signature.parameters.items()
        if key != "self"
    ]
    return f"{name.rpartition('.')[2]}{inspect.Signature(parameters)}\n\n"


if __name__ == "__main__":
    PAGE.write_text(page())
