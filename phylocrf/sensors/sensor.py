"""What a family of features must offer, and what it may learn from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from fnmatch import fnmatchcase
from typing import Any, ClassVar, Self

import numpy as np

from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.grammar.sites import SiteKind
from phylocrf.grammar.strand import Strand
from phylocrf.phylogeny.informants import InformantTree
from phylocrf.sensors.terms import Term


class Label(IntEnum):
    CODON_1 = 0
    CODON_2 = 1
    CODON_3 = 2
    INTRON = 3
    INTERGENIC = 4
    UNKNOWN = 5
    """Also within a gene of the other strand."""


@dataclass(frozen=True)
class Labels:
    """What the annotation says of one strand."""

    bases: np.ndarray
    """uint8: each base's Label."""
    sites: dict[SiteKind, np.ndarray]
    """The positions of the true signals."""


@dataclass(frozen=True)
class FitOptions:
    """What `Sensor.fit` may need besides its tallies."""

    code: GeneticCode
    relatives: InformantTree | None
    substitution_model: str = "HKY85"
    rates: int = 3
    generative: bool = False
    track: str = ""


FAMILIES: dict[str, type["Sensor"]] = {}
"""By name. A class enters itself as it is defined, and `registry` imports them all."""


@dataclass(frozen=True)
class Sensor:
    """A family of features. Its fields are arrays, numbers and such dataclasses, and are saved with the model."""

    family: ClassVar[str]
    """Its name in the settings and in model files. A feature's full name is `family.feature`."""
    reads: ClassVar[str] = ""
    """The optional input that it needs: ALIGNMENT, MASK, or for a TrackSensor a kind of evidence."""
    priors: ClassVar[Mapping[str, tuple[float, float]]]
    """The mean and standard deviation of each weight, by the first pattern that fits the feature's name.

    They hold wherever pretraining has learned no better. Sums over bases treat neighbours as independent, so their
    weights are well below the generative 1.
    """
    on_by_default: ClassVar[bool] = True
    tallied: ClassVar[bool] = True
    """Whether it learns by `tally` and `fit`. If not, a stage of training makes it."""
    screens: ClassVar[bool] = True
    """Whether it is cheap enough to score every candidate site. If not, it sees only those that pass the screen."""
    cross_fitted: ClassVar[bool] = False
    """Whether it has so many parameters that its weights must be trained on data that it has not seen."""
    log_odds: ClassVar[tuple[str, ...]] = ()
    """The features that are log-odds against intergenic sequence, and so make a generative model at weight 1.

    There introns share the intergenic model: at full weight, one of their own turns whole isochores into introns.
    """

    def __init_subclass__(cls) -> None:
        if "family" in vars(cls):
            FAMILIES[cls.family] = cls

    @classmethod
    def prior(cls, feature: str) -> tuple[float, float]:
        return next(prior for pattern, prior in cls.priors.items() if fnmatchcase(feature, pattern))

    @property
    def needs(self) -> str:
        """The name of the optional input that it reads, if any."""
        return self.reads

    @classmethod
    def tally(cls, strand: Strand, labels: Labels) -> Any:
        """Whatever `fit` needs of one annotated strand."""

    @classmethod
    def fit(cls, tallies: Sequence[Any], options: FitOptions) -> Self:
        return cls()

    def terms(self, strand: Strand) -> Iterable[Term]:
        raise NotImplementedError


@dataclass(frozen=True)
class TrackSensor(Sensor):
    """A family that is fitted and weighted anew for each track of evidence. Its sensors are named `family:track`."""

    track: str

    @property
    def needs(self) -> str:
        return self.track

    @classmethod
    def fit(cls, tallies: Sequence[Any], options: FitOptions) -> Self:
        return cls(options.track)
