"""YAML into msgspec types. A mistake is reported with its keys, its line and, for a misspelling, a suggestion."""

import difflib
import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import msgspec

from phylocrf.errors import InputError

Parsed = TypeVar("Parsed")


def read_yaml(path: str | PathLike[str], shape: type[Parsed]) -> Parsed:
    import yaml

    try:
        source = Path(path).read_bytes()
        data, document = yaml.safe_load(source), yaml.compose(source, yaml.SafeLoader)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", path) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise InputError(f"not YAML: {error.problem}", path, line) from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise InputError("not a YAML file", path) from None
    _refuse_repeated_keys(document, path, set())
    return convert({} if data is None else data, shape, path, document)


def convert(data: Any, shape: type[Parsed], path: str | PathLike[str] | None = None, document: Any = None) -> Parsed:
    """`document` is the YAML node that the data came from, if any."""
    keys, problem = _find_mistake(data, shape)
    if problem:
        raise InputError(f"{'.'.join(keys)}: {problem}" if keys else problem, path, _line_of(keys, document))
    return msgspec.convert(data, shape, strict=False)


def _find_mistake(data: Any, shape: Any) -> tuple[list[str], str]:
    """The keys that lead to the first part of `data` that does not fit, and what is wrong with it, or ""."""
    try:
        msgspec.convert(data, shape, strict=False)
        return [], ""
    except msgspec.ValidationError as error:
        problem = re.sub(r" - at `.*`$", "", str(error))
    if get_origin(shape) is Literal:
        return [], f"expected one of {', '.join(get_args(shape))}, not {data}"
    known = _shapes_by_key(data, shape) if isinstance(data, dict) else {}
    for key in data if known else ():
        if key not in known:
            close = difflib.get_close_matches(str(key), known, n=1)
            advice = f"did you mean {close[0]}?" if close else f"the keys here are {', '.join(known)}"
            return [str(key)], f"unknown key; {advice}"
        keys, inner_problem = _find_mistake(data[key], known[key])
        if inner_problem:
            return [str(key), *keys], inner_problem
    return [], problem


def _shapes_by_key(data: dict[str, Any], shape: Any) -> dict[str, Any]:
    if get_origin(shape) is dict:
        return dict.fromkeys(data, get_args(shape)[1])
    structs = (option for option in (shape, *get_args(shape)) if hasattr(option, "__struct_fields__"))
    return {field.encode_name: field.type for struct in structs for field in msgspec.structs.fields(struct)}


def _line_of(keys: Sequence[str], node: Any) -> int | None:
    for key, value in _pairs(node) if keys else ():
        if key.value == keys[0]:
            return _line_of(keys[1:], value) or key.start_mark.line + 1
    return None


def _refuse_repeated_keys(node: Any, path: str | PathLike[str], visited: set[int]) -> None:
    """PyYAML would silently keep the last value."""
    visited.add(id(node))
    keys = set()
    for key, value in _pairs(node):
        if key.value in keys:
            raise InputError(f"the key {key.value} is repeated", path, key.start_mark.line + 1)
        keys.add(key.value)
        if id(value) not in visited:
            _refuse_repeated_keys(value, path, visited)


def _pairs(node: Any) -> list[tuple[Any, Any]]:
    return node.value if node and node.id == "mapping" else []
