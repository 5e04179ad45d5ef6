"""Settings: what YAML may say, and what the presets say where it is silent."""

import difflib
import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from phylocrf.errors import InputError

Preset = Literal["phylocrf", "linear-chain", "phylohmm", "ghmm"]
Parsed = TypeVar("Parsed")


class Features(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One switch for each family of features. None leaves it to the preset."""

    content: bool | None = None
    signals: bool | None = None
    lengths: bool | None = None
    phylogeny: bool | None = None
    codons: bool | None = None
    gaps: bool | None = None
    mask: bool | None = None
    flanks: bool | None = None
    branch_point: bool | None = None
    sites: bool | None = None
    aligned_sites: bool | None = None
    junctions: bool | None = None
    coverage: bool | None = None
    predictions: bool | None = None
    numbers: bool | None = None


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How a model is trained. docs/settings.md explains each key."""

    preset: Preset = "phylocrf"
    features: Features = Features()
    train_weights: bool | None = None
    genetic_code: int = 1
    substitution_model: Literal["JC69", "K80", "HKY85", "GTR"] = "HKY85"
    rates: Annotated[int, Meta(ge=1, le=8)] = 3
    latent_phylogeny: bool = False
    margin: Annotated[float, Meta(ge=0, le=10)] = 2.0
    prior_width: Annotated[float, Meta(gt=0, le=1000)] = 1.0
    informants: tuple[str, ...] | None = None
    max_genes: Annotated[int, Meta(ge=1)] | None = None

    @property
    def generative(self) -> bool:
        """Whether only log-probabilities may serve as features."""
        return self.preset in ("phylohmm", "ghmm")


_ALL = set(Features.__struct_fields__)
_PRESET_FEATURES = {
    "phylocrf": _ALL,
    "linear-chain": _ALL - {"lengths"},
    "phylohmm": {"content", "signals", "lengths", "phylogeny"},
    "ghmm": {"content", "signals", "lengths"},
}

Config = str | PathLike[str] | Mapping[str, Any] | Settings | None


def load_settings(config: Config = None, preset: str | None = None) -> Settings:
    """Settings with every blank filled in from the preset. `preset` overrides the one in `config`."""
    if isinstance(config, str | PathLike):
        config = read_yaml(config, Settings)
    given = msgspec.to_builtins(config) if isinstance(config, Settings) else dict(config or {})
    settings = _convert(given | ({"preset": preset} if preset else {}), Settings)
    allowed = _PRESET_FEATURES["phylohmm"] if settings.generative else _ALL
    chosen = {name: on for name, on in msgspec.structs.asdict(settings.features).items() if on is not None}
    if barred := [name for name, on in chosen.items() if on and name not in allowed]:
        raise InputError(f"the {settings.preset} preset is generative and cannot use {', '.join(barred)}")
    features = Features(**{name: name in _PRESET_FEATURES[settings.preset] for name in _ALL} | chosen)
    train_weights = not settings.generative if settings.train_weights is None else settings.train_weights
    return msgspec.structs.replace(settings, features=features, train_weights=train_weights)


def read_yaml(path: str | PathLike[str], shape: type[Parsed]) -> Parsed:
    """A YAML file as a msgspec type. A mistake is reported with its line."""
    import yaml

    try:
        source = Path(path).read_bytes()
        data, document = yaml.safe_load(source), yaml.compose(source, yaml.SafeLoader)
    except OSError as error:
        raise InputError(error.strerror or "cannot be read", path) from None
    except yaml.MarkedYAMLError as error:
        raise InputError(
            f"not YAML: {error.problem}", path, error.problem_mark and error.problem_mark.line + 1
        ) from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise InputError("not a YAML file", path) from None
    _refuse_repeated_keys(document, path, set())
    return _convert({} if data is None else data, shape, path, document)


def _refuse_repeated_keys(node: Any, path: str | PathLike[str], visited: set[int]) -> None:
    """PyYAML would silently keep the last value."""
    if node is None or node.id != "mapping" or id(node) in visited:
        return
    visited.add(id(node))
    keys = set()
    for key, value in node.value:
        if key.value in keys:
            raise InputError(f"the key {key.value} is repeated", path, key.start_mark.line + 1)
        keys.add(key.value)
        _refuse_repeated_keys(value, path, visited)


def _convert(data: Any, shape: type[Parsed], path: str | PathLike[str] | None = None, document: Any = None) -> Parsed:
    try:
        return msgspec.convert(data, shape, strict=False)
    except msgspec.ValidationError:
        keys, problem = _find_mistake(data, shape)
    line = None
    for key in keys if document else ():
        for name, document in document.value if document.id == "mapping" else ():  # noqa: B020
            if name.value == key:
                line = name.start_mark.line + 1
                break
    raise InputError(f"{'.'.join(keys)}: {problem}" if keys else problem, path, line)


def _find_mistake(data: Any, shape: Any) -> tuple[list[str], str]:
    """The keys that lead to the first part of `data` that does not fit, and what is wrong with it."""
    try:
        msgspec.convert(data, shape, strict=False)
        return [], ""
    except msgspec.ValidationError as error:
        problem = re.sub(r" - at `.*`$", "", str(error))
    options = [shape, *getattr(shape, "__args__", ())]
    for key, value in data.items() if isinstance(data, dict) else ():
        if struct := next((option for option in options if hasattr(option, "__struct_fields__")), None):
            if getattr(shape, "__origin__", None) is dict:
                inner = struct
            else:
                known = {field.encode_name: field.type for field in msgspec.structs.fields(struct)}
                if key not in known:
                    close = difflib.get_close_matches(str(key), known, n=1)
                    advice = f"did you mean {close[0]}?" if close else f"the keys here are {', '.join(known)}"
                    return [str(key)], f"unknown key; {advice}"
                inner = known[key]
        elif getattr(shape, "__origin__", None) is dict:
            inner = shape.__args__[1]
        else:
            break
        keys, inner_problem = _find_mistake(value, inner)
        if inner_problem:
            return [str(key), *keys], inner_problem
    if getattr(shape, "__origin__", None) is Literal:
        problem = f"expected one of {', '.join(shape.__args__)}, not {data}"
    return [], problem
