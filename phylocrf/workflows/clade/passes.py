"""Training once, and predicting each genome twice: alone, and then with what its informants have."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from phylocrf.config import Settings
from phylocrf.dataset import Dataset
from phylocrf.dataset.homology.track import HomologTrack
from phylocrf.formats.files import FilePath
from phylocrf.formats.genes.read import read_genes
from phylocrf.formats.names import listing
from phylocrf.genome.genes import Gene
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.homologs import INFORMANT_GENES
from phylocrf.genome.overlaps import overlaps
from phylocrf.model.gene_model import GeneModel
from phylocrf.model.pretrained import Pretrained
from phylocrf.parallel import Progress
from phylocrf.phylogeny.tree import Tree
from phylocrf.prediction import Prediction, predict_dataset
from phylocrf.predictor import Model
from phylocrf.training import train_dataset
from phylocrf.training.genetic_code import with_genetic_code
from phylocrf.workflows.clade.adapting import adapted, with_predictions
from phylocrf.workflows.clade.members import Member

log = logging.getLogger(__name__)

FIRST = "first-pass.gff3"


@dataclass(frozen=True)
class Passes:
    """For genomes whose alignments are stored in `folder`. Each step writes the files that it is given last."""

    folder: Path
    members: Mapping[str, Member]
    informants: Mapping[str, Sequence[str]]
    tree: Tree | None
    pretrained: FilePath | None
    force: bool
    threads: int
    progress: Progress | None
    _known: dict[str, list[Gene]] = field(default_factory=dict)
    _models: dict[str, GeneModel] = field(default_factory=dict)

    def train(self, name: str, settings: Settings, model: Path) -> None:
        log.info("training on %s, with %s", name, listing(self.informants[name]))
        with Dataset.open(alignment=self.folder / name) as bare:  # The informants' genes need the code too.
            settings = with_genetic_code(settings, bare, self.force)
        genes = self.members[name].genes
        with self._dataset(name, settings.code) as dataset:
            train_dataset(dataset, genes, settings, self.pretrained, self.force, self.threads, self.progress).save(
                model
            )

    def first(self, name: str, trained: Path, options: Mapping[str, Any], gff3: Path) -> None:
        with self._adapted(name, trained) as (model, dataset):
            self._predicted(model, dataset, options).write(gff3)

    def second(
        self,
        name: str,
        trained: Path,
        options: Mapping[str, Any],
        gff3: Path,
        transposons: Path,
        proteins: Path,
        cds: Path | None = None,
    ) -> None:
        with self._adapted(name, trained) as (model, dataset):
            theirs = {informant: self.first_genes(informant, model.code) for informant in dataset.informants}
            keeping = {**options, "keep": self.members[name].genes}
            prediction = self._predicted(with_predictions(model, dataset, theirs), dataset, keeping)
            prediction.write(gff3, proteins=proteins, cds=cds, transposons=transposons, one_per_gene=True)

    def known(self, name: str, code: GeneticCode) -> list[Gene]:
        if (path := self.members[name].genes) and name not in self._known:
            with Dataset.open(alignment=self.folder / name) as dataset:
                self._known[name] = dataset.read_genes(path, code)
        return self._known.get(name, [])

    def first_genes(self, name: str, code: GeneticCode) -> list[Gene]:
        """The known genes, and those of the first pass beside them."""
        known = sorted(self.known(name, code), key=lambda gene: (gene.sequence, gene.start))
        predicted = read_genes(self.folder / name / FIRST)
        return [*known, *(gene for gene, met in zip(predicted, overlaps(predicted, known), strict=True) if not met)]

    @contextmanager
    def _dataset(self, name: str, code: GeneticCode) -> Iterator[Dataset]:
        """A genome with its evidence, its informants and their known genes."""
        evidence = self.members[name].evidence
        with Dataset.open(alignment=self.folder / name, evidence=evidence, code=code, threads=self.threads) as whole:
            dataset = whole.among(self.informants[name], self.tree)
            if annotated := [other for other in dataset.informants if self.members[other].genes]:
                homologs = [one for other in annotated for one in dataset.carried(other, self.known(other, code))]
                dataset.add_track(INFORMANT_GENES, HomologTrack(INFORMANT_GENES, homologs, dataset.genome, code))
            yield dataset

    @contextmanager
    def _adapted(self, name: str, trained: Path) -> Iterator[tuple[GeneModel, Dataset]]:
        model = self._models.get(name) or Model.load(trained)
        with self._dataset(name, model.code) as dataset:
            if name not in self._models:
                self._models[name] = adapted(model, dataset, Pretrained.load(self.pretrained), self.force)
            yield self._models[name], dataset

    def _predicted(self, model: GeneModel, dataset: Dataset, options: Mapping[str, Any]) -> Prediction:
        shared = {"force": self.force, "threads": self.threads, "progress": self.progress, **options}
        return predict_dataset(model, dataset, **shared)
