"""A trained model: its sensors, and weights for each combination of inputs that a sequence may come with."""

import hashlib
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from io import BytesIO
from itertools import islice
from typing import Any, Self

import msgspec
import numpy as np

from phylocrf.config import Settings
from phylocrf.dataset import Dataset
from phylocrf.dataset.species_tree import fitted_relatives
from phylocrf.formats.files import FilePath, atomic
from phylocrf.genome.genes import Gene
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.region import ALIGNMENT, MASK, Region
from phylocrf.model.calibration import Calibration
from phylocrf.model.decoding import Decoding, Parse, decode
from phylocrf.model.file import read_archive, write_archive
from phylocrf.model.scoring import FINAL, SCREEN, RegionFeatures, Scorer, Sensors
from phylocrf.phylogeny.tree import Tree
from phylocrf.sensors.comparative.phylogeny import LatentPhylogeny, Phylogeny
from phylocrf.sensors.registry import FAMILIES
from phylocrf.version import __version__

_LACKING_TRACK = 0.4  # what a track that the weights expect in vain costs, against the gain of one that they use


@dataclass(frozen=True)
class WeightSet:
    """The weights for sequences that come with these optional inputs."""

    inputs: tuple[str, ...]
    screen: dict[str, float]
    final: dict[str, float]
    calibration: Calibration

    def suits(self, given: frozenset[str]) -> tuple[bool, bool, float, bool]:
        """Higher is better. Weights may expect a track that is not there, rather than waste those that are."""
        used, lacking = given.intersection(self.inputs), set(self.inputs) - given
        tracks = len(used - {ALIGNMENT, MASK}) - _LACKING_TRACK * len(lacking)
        return lacking.isdisjoint({ALIGNMENT, MASK}), ALIGNMENT in used, tracks, MASK in used


@dataclass(frozen=True)
class Provenance:
    """What a model was trained on."""

    bases: int
    sequences: int
    genes: int
    unusable: dict[str, int]
    """Annotated genes that were treated as unknown, by reason."""
    completeness: float | None
    """The share of the genes that the annotation was judged to hold. None if the model trained itself."""
    version: str = __version__


@dataclass(frozen=True, eq=False, repr=False)
class GeneModel:
    settings: Settings
    target: str | None
    tracks: dict[str, str]
    """The kind of each track of evidence that it was trained with."""
    provenance: Provenance
    situations: tuple[WeightSet, ...]
    """The best informed first. The last needs no optional input."""
    sensors: Sensors

    @property
    def code(self) -> GeneticCode:
        return self.sensors.code

    @property
    def tree(self) -> Tree | None:
        return self.sensors.relatives.tree if self.sensors.relatives else None

    @property
    def informants(self) -> tuple[str, ...]:
        return self.sensors.relatives.species[1:] if self.sensors.relatives else ()

    def parse(self, region: Region, inputs: frozenset[str], decoding: Decoding) -> Parse:
        """The genes of a region that has these inputs, in the coordinates of its sequences."""
        inputs -= region.blank_inputs()  # as where an alignment covers only part of a chromosome
        situation = max(self.situations, key=lambda own: own.suits(inputs))
        features = RegionFeatures(region, self.sensors.given(inputs.intersection(situation.inputs)))
        screen, final = self._scorers[situation.inputs]
        candidates = features.candidates()
        graph = features.survivors(candidates, screen.passes(features, candidates))
        parse = decode(graph, final.node_scores(features, graph), final.slot_scores, decoding)
        return replace(parse, genes=list(self._finished(parse.genes, region, situation.calibration)))

    def coding_scores(self, region: Region) -> np.ndarray:
        """(strands, frames, bases): the phylogenetic log-odds of each base being coding, or 0 without that feature."""
        sensor = self.sensors.families.get("phylogeny")
        if not isinstance(sensor, Phylogeny):
            return np.zeros((2, 3, len(region)), np.float32)
        plus, minus = (sensor.by_frame(strand) for strand in RegionFeatures(region, self.sensors).strands)
        return np.array([plus, minus[:, ::-1]], np.float32)

    def borrowed(self, dataset: Dataset) -> Self:
        """The model for the dataset's species. If they are not its own, their branch lengths are fitted anew."""
        own = dataset.target == self.target and set(dataset.informants) <= set(self.tree.species if self.tree else ())
        if own or not (self.informants and dataset.informants):
            return self
        relatives = fitted_relatives(dataset, dataset.informants, self.settings.substitution_model, self.settings.rates)
        families = {
            name: replace(sensor, branch_weights=None) if isinstance(sensor, LatentPhylogeny) else sensor
            for name, sensor in self.sensors.families.items()
        }
        return replace(self, target=dataset.target, sensors=Sensors(self.code, relatives, families))

    def named_weights(self) -> dict[str, float]:
        """The weights that apply when every input is there."""
        return dict(self.situations[0].final)

    def describe(self) -> str:
        """What `phylocrf inspect` prints."""
        trained, groups = self.provenance, ("+".join(own.inputs) or "genome alone" for own in self.situations)
        if trained.completeness is None:
            annotation = "none: the model trained itself"
        else:
            annotation = f"judged to hold {trained.completeness:.0%} of the genes"
        facts = {
            "made by": f"phylocrf {trained.version}",
            "trained on": f"{trained.genes:,} genes in {trained.bases:,} bases of {trained.sequences:,} sequences",
            "annotation": annotation,
            "unusable genes": ", ".join(f"{count} {reason}" for reason, count in trained.unusable.items()),
            "target": self.target,
            "tree": self.tree and self.tree.newick(),
            "evidence": ", ".join(f"{name} ({kind})" for name, kind in self.tracks.items()),
            "weights for": ", ".join(groups),
            "shortest intron": self.sensors.lengths.shortest_intron,
        }
        settings = msgspec.yaml.encode(self.settings).decode().splitlines()
        return "\n".join(
            [
                *(f"{name:16} {value or 'none'}" for name, value in facts.items()),
                "\nsettings",
                *(f"  {line}" for line in settings),
                "\nweights",
                *(f"  {name:56}{weight:9.3f}" for name, weight in self.named_weights().items()),
            ]
        )

    def save(self, path: FilePath) -> None:
        with atomic(path) as draft:
            draft.write_bytes(self._bytes())

    @classmethod
    def load(cls, path: FilePath) -> Self:
        def build(content: dict[str, Any], convert: Any) -> Any:
            stored = content["sensors"]["families"]
            content["sensors"]["families"] = {}
            model = convert(content, cls)
            families = {name: convert(own, FAMILIES[name.partition(":")[0]]) for name, own in stored.items()}
            return replace(model, sensors=replace(model.sensors, families=families))

        return read_archive(path, build)

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self._bytes()).hexdigest()

    def _bytes(self) -> bytes:
        write_archive(buffer := BytesIO(), self)
        return buffer.getvalue()

    @cached_property
    def _scorers(self) -> dict[tuple[str, ...], tuple[Scorer, Scorer]]:
        return {
            own.inputs: (Scorer(self.sensors, SCREEN, own.screen), Scorer(self.sensors, FINAL, own.final))
            for own in self.situations
        }

    def _finished(self, genes: list[Gene], region: Region, calibration: Calibration) -> Iterator[Gene]:
        """With calibrated scores, on their own sequences."""
        transcripts = [own for gene in genes for own in gene.transcripts]
        scores = iter(calibration.transcripts([own.posterior or 0 for own in transcripts]))
        exon_scores = iter(calibration.exons([raw for own in transcripts for raw in own.exon_posteriors]))
        counts_support = any(kind != "numbers" for kind in self.tracks.values())
        starts = region.pieces[:, 0].tolist()
        for gene in genes:
            piece = bisect_right(starts, gene.start) - 1
            span = region.spans[piece]
            finished = (
                own.moved(
                    span.sequence,
                    span.start - starts[piece],
                    score=next(scores),
                    exon_scores=tuple(islice(exon_scores, len(own.exons))),
                    supported_introns=own.supported_introns if counts_support else None,
                )
                for own in gene.transcripts
            )
            yield Gene("", tuple(finished))
