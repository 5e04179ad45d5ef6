"""Settings: what YAML may say, and what the presets say where it is silent."""

from collections.abc import Mapping
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from msgspec import Meta

from phylocrf.errors import InputError
from phylocrf.formats.yaml import convert, read_yaml
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.sensors.registry import families

Preset = Literal["phylocrf", "linear-chain", "phylohmm", "ghmm"]


_FAMILIES = {name: family for name, family in families().items() if name != "latent"}  # that has a key of its own

if TYPE_CHECKING:
    Features = Any
else:
    Features = msgspec.defstruct(
        "Features",
        [(name, bool | None, None) for name in _FAMILIES],
        module=__name__,
        frozen=True,
        forbid_unknown_fields=True,
    )
    """One switch for each family of features. None leaves it to the preset."""


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How a model is trained. docs/settings.md explains each key."""

    preset: Preset = "phylocrf"
    features: Features = Features()
    train_weights: bool | None = None
    genetic_code: int | None = None
    """None leaves it to the genome."""
    substitution_model: Literal["JC69", "K80", "HKY85", "GTR"] = "HKY85"
    rates: Annotated[int, Meta(ge=1, le=8)] = 3
    latent_phylogeny: bool = False
    margin: Annotated[float, Meta(ge=0, le=10)] = 2.0
    prior_width: Annotated[float, Meta(gt=0, le=1000)] = 1.0
    informants: tuple[str, ...] | None = None
    max_genes: Annotated[int, Meta(ge=1)] | None = None

    @property
    def code(self) -> GeneticCode:
        return GeneticCode.from_ncbi(1 if self.genetic_code is None else self.genetic_code)

    def uses(self, family: str) -> bool:
        return bool(getattr(self.features, family, False))

    @property
    def generative(self) -> bool:
        """Whether only log-probabilities may serve as features."""
        return self.preset in ("phylohmm", "ghmm")


_ALL = set(_FAMILIES)
_USUAL = {name for name, family in _FAMILIES.items() if family.on_by_default}
_PRESET_FEATURES = {
    "phylocrf": _USUAL,
    "linear-chain": _USUAL - {"lengths"},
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
