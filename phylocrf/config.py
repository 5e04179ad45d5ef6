"""Settings: what YAML may say, and what the presets say where it is silent."""

from collections.abc import Mapping
from os import PathLike
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from phylocrf.errors import InputError
from phylocrf.formats.yaml import convert, read_yaml
from phylocrf.genome.genetic_code import GeneticCode

Preset = Literal["phylocrf", "linear-chain", "phylohmm", "ghmm"]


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
    kept_signals: bool | None = None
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
    def code(self) -> GeneticCode:
        return GeneticCode.from_ncbi(self.genetic_code)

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
    settings = convert(given | ({"preset": preset} if preset else {}), Settings)
    allowed = _PRESET_FEATURES["phylohmm"] if settings.generative else _ALL
    chosen = {name: on for name, on in msgspec.structs.asdict(settings.features).items() if on is not None}
    if barred := [name for name, on in chosen.items() if on and name not in allowed]:
        raise InputError(f"the {settings.preset} preset is generative and cannot use {', '.join(barred)}")
    features = Features(**{name: name in _PRESET_FEATURES[settings.preset] for name in _ALL} | chosen)
    train_weights = not settings.generative if settings.train_weights is None else settings.train_weights
    if settings.latent_phylogeny and not (train_weights and features.phylogeny):
        raise InputError("latent_phylogeny needs train_weights and the phylogeny feature")
    return msgspec.structs.replace(settings, features=features, train_weights=train_weights)
