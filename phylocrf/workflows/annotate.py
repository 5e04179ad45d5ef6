"""Annotating a genome from FASTA files alone: align, fit a tree, train, predict."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from phylocrf.config import Config, Settings, load_settings
from phylocrf.dataset import Dataset, Paths, as_paths
from phylocrf.dataset.species_tree import build_tree
from phylocrf.formats.files import FilePath, atomic_text, input_paths
from phylocrf.formats.genes.read import read_genes
from phylocrf.genome.genes import Gene
from phylocrf.model.decoding import Decoding
from phylocrf.parallel import Progress, usable_cores
from phylocrf.prediction import predict_dataset
from phylocrf.predictor import Model
from phylocrf.report.annotation_page import annotation_page
from phylocrf.training import fit
from phylocrf.training.inputs import with_genetic_code
from phylocrf.workflows.aligner import align
from phylocrf.workflows.cache import Steps, contents
from phylocrf.workflows.check import check
from phylocrf.workflows.plot import around, look_at

ALIGNMENT, TREE, MODEL, GENES, PROTEINS, REPORT = _OUTPUTS = (
    "alignment.maf.gz",
    "tree.nwk",
    "trained.model",
    "genes.gff3",
    "proteins.faa",
    "report.html",
)


def annotate(
    genome: FilePath,
    informants: Mapping[str, FilePath] | None = None,
    *,
    output: FilePath,
    target: str = "target",
    genes: FilePath | None = None,
    evidence: Paths = (),
    config: Config = None,
    pretrained: FilePath | None = None,
    min_protein_length: int = Decoding.min_protein_length,
    force: bool = False,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> list[Gene]:
    """Annotate a genome from FASTA files: align, fit a tree, train and predict.

    Parameters
    ----------
    genome : path
        The target genome, as FASTA.
    informants : dict, optional
        Each relative's FASTA file, by its species name.
    output : path
        The folder for the genes, the model and the report. Steps that are up to date there are skipped.
    target : str, optional
        The target's species name in the alignment and the tree.
    genes : path, optional
        Known genes, as GFF3, GTF, BED12, GenBank or EMBL. Without them, the model trains itself.
    evidence : path or list of paths, optional
        Files of evidence, each of which may be "TRACK=FILE".
    config : path, dict or Settings, optional
        The settings of training.
    pretrained : path, optional
        A file from `pretrain`, in place of the network and weights that ship with the package.
    min_protein_length : int, optional
        Shorter proteins are left out, unless evidence supports them.
    force : bool, optional
        Go on where the genes are likely to be wrong. It never replaces a file.
    overwrite : bool, optional
        Also replace files that phylocrf did not make, or that have been changed since.
    threads : int, optional
        By default, all the cores that the process may use.
    progress : callable, optional
        Called with (stage, done, total).

    Returns
    -------
    list of Gene
        The genes that were written to genes.gff3.

    Raises
    ------
    InputError
        If an input is faulty, another run is using the folder, or a file there must not be replaced.
    """
    settings, relatives, evidence = load_settings(config), dict(informants or {}), as_paths(evidence)
    outputs = [name for name in _OUTPUTS if relatives or name not in (ALIGNMENT, TREE)]
    config_file = [path for path in input_paths([config]) if path.is_file()]
    inputs = [genome, genes, pretrained, *relatives.values(), *evidence, *config_file]
    with Steps(output, outputs, inputs, overwrite) as steps, ExitStack() as stack:
        folder, threads = steps.folder, threads or usable_cores()
        job = _Job(
            genome,
            relatives,
            target,
            genes,
            evidence,
            settings,
            pretrained,
            min_protein_length,
            force,
            folder,
            stack,
            threads,
            progress,
        )
        sources = contents([genome, *evidence])
        if relatives:
            steps.run([ALIGNMENT], [target, list(relatives), contents([genome, *relatives.values()])], job.align)
            steps.run([TREE], folder / ALIGNMENT, job.build_tree)
            sources += contents([folder / ALIGNMENT, folder / TREE])
        steps.run([MODEL], [sources, contents([genes, pretrained]), settings, force], job.train)
        steps.run([GENES, PROTEINS], [sources, folder / MODEL, min_protein_length, force], job.predict)
        steps.run([REPORT], [sources, folder / MODEL, folder / GENES], job.report)
        return read_genes(folder / GENES)


@dataclass
class _Job:
    """The steps. Each writes the files that it is given."""

    genome: FilePath
    informants: dict[str, FilePath]
    target: str
    genes: FilePath | None
    evidence: list[FilePath]
    settings: Settings
    pretrained: FilePath | None
    min_protein_length: int
    force: bool
    folder: Path
    stack: ExitStack
    threads: int
    progress: Progress | None

    @cached_property
    def dataset(self) -> Dataset:
        alignment = self.folder / ALIGNMENT if self.informants else None
        tree, target = (self.folder / TREE, self.target) if alignment else (None, None)
        code = self.settings.code
        dataset = Dataset.open(
            genome=self.genome, alignment=alignment, tree=tree, target=target, evidence=self.evidence, code=code
        )
        return self.stack.enter_context(dataset)

    def align(self, maf: Path) -> None:
        # Aligning may take hours, so find any other mistake first.
        check(genome=self.genome, genes=self.genes, evidence=self.evidence, config=self.settings, force=self.force)
        align(self.genome, self.informants, maf, target=self.target, threads=self.threads, progress=self.progress)

    def build_tree(self, newick: Path) -> None:
        tree = build_tree(self.folder / ALIGNMENT, genome=self.genome, target=self.target)
        with atomic_text(newick) as stream:
            print(tree.newick(), file=stream)

    def train(self, model: Path) -> None:
        settings = with_genetic_code(self.settings, self.dataset, self.force)
        known = self.dataset.read_genes(self.genes, settings.code) if self.genes else None
        fit(
            self.dataset,
            known,
            settings,
            pretrained=self.pretrained,
            force=self.force,
            threads=self.threads,
            progress=self.progress,
        ).save(model)

    def predict(self, gff3: Path, proteins: Path) -> None:
        model = Model.load(self.folder / MODEL)
        predict_dataset(
            model,
            self.dataset,
            min_protein_length=self.min_protein_length,
            force=self.force,
            threads=self.threads,
            progress=self.progress,
        ).write(gff3, proteins=proteins)

    def report(self, html: Path) -> None:
        model, predicted, dataset = Model.load(self.folder / MODEL), read_genes(self.folder / GENES), self.dataset
        by_span = sorted(predicted, key=lambda gene: gene.end - gene.start)
        locus = (
            look_at(model, dataset, around(by_span[len(by_span) * 3 // 4], dataset), self.threads) if by_span else None
        )
        agreement = {name: dataset.alignment.agreement(name) for name in dataset.informants}
        page = annotation_page(Path(self.genome).name, predicted, dataset.lengths, agreement, locus, model)
        with atomic_text(html) as stream:
            stream.write(page)
