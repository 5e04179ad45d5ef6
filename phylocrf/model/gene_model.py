"""A trained model: its sensors and weights, and the way from a region to its genes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import islice
from math import prod
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from phylocrf.config import Settings
from phylocrf.dataset import Dataset
from phylocrf.dataset.species_tree import fitted_relatives
from phylocrf.formats.evidence.records import NUMBERS
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.region import Region
from phylocrf.model.calibration import calibrated
from phylocrf.model.decoding import Decoding, Parse, decode
from phylocrf.model.libraries import Library
from phylocrf.model.scoring import FINAL, RegionFeatures, Scorer, Sensors
from phylocrf.model.weight_sets import Correction, Weights, weights_for
from phylocrf.phylogeny.tree import Tree
from phylocrf.sensors.comparative.phylogeny import LatentPhylogeny, Phylogeny
from phylocrf.version import __version__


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
    composition: tuple[float, ...] = ()
    """The share of each triplet in the sequence, by which the model knows its own genome."""


@dataclass(frozen=True, eq=False, repr=False)
class GeneModel:
    settings: Settings
    target: str | None
    tracks: dict[str, str]
    """The kind of each track of evidence that it was trained with."""
    provenance: Provenance
    sensors: Sensors
    corrections: tuple[Correction, ...]
    libraries: dict[str, Library]
    trained_from: tuple[Path, ...] = ()
    loaded_from: tuple[Path, ...] = ()
    """These two are files that no output may replace. They are not saved."""

    @property
    def code(self) -> GeneticCode:
        return self.sensors.code

    @property
    def tree(self) -> Tree | None:
        return self.sensors.relatives.tree if self.sensors.relatives else None

    @property
    def informants(self) -> tuple[str, ...]:
        return self.sensors.relatives.species[1:] if self.sensors.relatives else ()

    @property
    def inputs(self) -> frozenset[str]:
        """The optional inputs that it has weights for."""
        return frozenset(name for correction in self.corrections for name in correction.inputs)

    def parse(self, region: Region, inputs: frozenset[str], decoding: Decoding) -> Parse:
        """The genes of a region that has these inputs, in the region's coordinates, with calibrated scores."""
        inputs = (inputs & self.inputs) - region.blank_inputs()  # as where an alignment covers part of a chromosome
        weights = weights_for(self.corrections, inputs)
        features = RegionFeatures(region, self.sensors.given(inputs))
        graph, final = features.screened([weights.screen]), Scorer(self.sensors, FINAL, weights.final)
        parse = decode(graph, final.node_scores(features, graph), final.slot_scores, decoding)
        return replace(parse, genes=self._calibrated(parse.genes, weights.calibration))

    def coding_scores(self, region: Region) -> np.ndarray:
        """(strands, frames, bases): the phylogenetic log-odds of each base being coding, or 0 without that feature."""
        sensor = self.sensors.families.get("phylogeny")
        if not isinstance(sensor, Phylogeny):
            return np.zeros((2, 3, len(region)), np.float32)
        plus, minus = (sensor.by_frame(strand) for strand in RegionFeatures(region, self.sensors).strands)
        return np.array([plus, minus[:, ::-1]], np.float32)

    def borrowed(self, dataset: Dataset) -> Self:
        """The model for the dataset's species. If they are not its own, their branch lengths are fitted anew."""
        same = dataset.target == self.target and set(dataset.informants) <= set(self.tree.species if self.tree else ())
        if same or not (self.informants and dataset.informants):
            return self
        relatives = fitted_relatives(dataset, dataset.informants, self.settings.substitution_model, self.settings.rates)
        families = {
            name: replace(sensor, branch_weights=None) if isinstance(sensor, LatentPhylogeny) else sensor
            for name, sensor in self.sensors.families.items()
        }
        return replace(self, target=dataset.target, sensors=Sensors(self.code, relatives, families))

    def for_libraries(self, strengths: Mapping[str, float]) -> Self:
        """The model for tracks that are this far from a sparse library to those of training."""
        corrections = [
            replace(change, weights=change.weights * prod(strengths.get(name, 1) for name in change.inputs))
            for change in self.corrections
        ]
        corrections += [
            Correction((track,), self.libraries[track].sparse * (1 - share)) for track, share in strengths.items()
        ]
        return replace(self, corrections=tuple(corrections))

    def named_weights(self) -> dict[str, float]:
        """The weights that apply when every input is there, by each feature's full name."""
        return weights_for(self.corrections, self.inputs).final

    def describe(self) -> str:
        """What it was trained on, and its settings, tree and weights, as `phylocrf inspect` prints them."""
        trained = self.provenance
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
            "optional inputs": ", ".join(sorted(self.inputs)),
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

    def _calibrated(self, genes: list[Gene], weights: Weights) -> list[Gene]:
        transcripts = [transcript for gene in genes for transcript in gene.transcripts]
        scores = iter(calibrated(weights, "transcript", transcripts))
        exon_scores = iter(calibrated(weights, "exon", transcripts))
        counts_support = any(kind != NUMBERS for kind in self.tracks.values())

        def scored(transcript: Transcript) -> Transcript:
            return replace(
                transcript,
                score=next(scores),
                exon_scores=tuple(islice(exon_scores, len(transcript.exons))),
                supported_introns=transcript.supported_introns if counts_support else None,
            )

        return [Gene("", tuple(map(scored, gene.transcripts))) for gene in genes]
