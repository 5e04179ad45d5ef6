"""What stays the same throughout one training run."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import msgspec

from phylocrf.config import Settings, load_settings
from phylocrf.dataset import Dataset
from phylocrf.dataset.species_tree import fitted_relatives
from phylocrf.errors import InputError
from phylocrf.formats.names import listing
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.region import ALIGNMENT, MASK
from phylocrf.model.pretrained import Pretrained
from phylocrf.parallel import Progress, Result, Task, in_order
from phylocrf.phylogeny.informants import InformantTree
from phylocrf.sensors.sensor import FAMILIES

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingContext:
    settings: Settings
    pretrained: Pretrained
    relatives: InformantTree | None
    tracks: Mapping[str, str]
    """The kind of each track of evidence."""
    force: bool = False
    threads: int = 1
    progress: Progress | None = None

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        settings: Settings,
        pretrained: Pretrained,
        force: bool = False,
        threads: int = 1,
        progress: Progress | None = None,
    ) -> Self:
        """With those of the dataset's informants and tracks that the settings have features for."""
        read = {family.reads for name, family in FAMILIES.items() if settings.uses(name)}
        asked = dataset.informants if settings.informants is None else settings.informants
        wanted = asked if ALIGNMENT in read else ()
        if unknown := [name for name in wanted if name not in dataset.informants]:
            present = listing(dataset.informants)
            raise InputError(f"the informants {listing(unknown)} are not in the alignment, which has {present}")
        informants = [name for name in dataset.informants if name in wanted]
        relatives = (
            fitted_relatives(dataset, informants, settings.substitution_model, settings.rates) if informants else None
        )
        for name in (name for name, kind in dataset.tracks.items() if kind and kind not in read):
            log.warning("these settings have no feature for the evidence track %s, so it is not used", name)
        tracks = {name: kind for name, kind in dataset.tracks.items() if kind and kind in read}
        return cls(settings, pretrained, relatives, tracks, force, threads, progress)

    @cached_property
    def code(self) -> GeneticCode:
        return self.settings.code

    @property
    def informants(self) -> tuple[str, ...]:
        return self.relatives.species[1:] if self.relatives else ()

    @property
    def inputs(self) -> frozenset[str]:
        """The optional inputs that may be used, where a sequence has them."""
        usable = {ALIGNMENT: bool(self.relatives), MASK: self.settings.uses("mask")}
        return frozenset(self.tracks).union(name for name in usable if usable[name])

    @property
    def uses_network(self) -> bool:
        return self.settings.uses("pretrained") and self.pretrained.network.suits(self.code)

    @property
    def is_usual(self) -> bool:
        """Whether the model has all the families that the usual weights count on."""
        return self.settings == self.for_labelling().settings

    def for_labelling(self) -> Self:
        """Genes are labelled by the usual model, whatever model is then trained on them."""
        settings = self.settings
        optional = {
            name: settings.uses(name)
            for name, family in FAMILIES.items()
            if family.reads == MASK or not family.on_by_default
        }
        features = optional | {"pretrained": settings.uses("pretrained") or settings.generative}
        usual = {"preset": "phylocrf", "train_weights": True, "latent_phylogeny": False, "features": features}
        return replace(self, settings=load_settings(msgspec.to_builtins(settings) | usual))

    def each(self, stage: str, work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
        """Work on the threads, with progress."""
        for _, result in zip(self.counted(stage, tasks), in_order(work, tasks, self.threads), strict=True):
            yield result

    def counted(self, stage: str, tasks: Sequence[Task]) -> Iterator[Task]:
        """The tasks, with progress."""
        for done in range(len(tasks) + 1):
            if self.progress:
                self.progress(stage, done, len(tasks))
            yield from tasks[done : done + 1]
