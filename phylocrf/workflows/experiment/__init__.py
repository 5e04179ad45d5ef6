"""Training, predicting and scoring several models on the same data."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from urllib.parse import quote

import msgspec
import yaml

from phylocrf.config import Settings
from phylocrf.dataset import Dataset
from phylocrf.evaluation import evaluate
from phylocrf.formats.files import FilePath, atomic_text
from phylocrf.formats.genes.read import read_genes
from phylocrf.formats.genes.write import write_genes
from phylocrf.genome.genes import Gene
from phylocrf.genome.region import Span
from phylocrf.parallel import Progress, usable_cores
from phylocrf.prediction import predict_dataset
from phylocrf.prediction.inputs import check_tracks
from phylocrf.predictor import Model
from phylocrf.report.comparison import Comparison, Outcome
from phylocrf.report.experiment_page import experiment_page
from phylocrf.training import fit
from phylocrf.version import __version__
from phylocrf.workflows.cache import Steps, contents
from phylocrf.workflows.experiment.folds import centred_in, make_folds
from phylocrf.workflows.experiment.plan import Plan, read_plan
from phylocrf.workflows.plot import around, look_at

_SUMMARIES = ("report.html", "results.json", "results.tsv", "settings.yaml")


def run_experiment(
    file: FilePath,
    output: FilePath,
    *,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Train, predict and score several models on the same data.

    Parameters
    ----------
    file : path
        The YAML file that names the data and the models.
    output : path
        The folder for the results. Those that are up to date there are kept.
    overwrite : bool, optional
        Also replace files that phylocrf did not make, or that have been changed since.
    threads : int, optional
        By default, all the cores that the process may use.
    progress : callable, optional
        Called with (stage, done, total).

    Returns
    -------
    Comparison
        Each model's genes and scores. Print it for a table.

    Raises
    ------
    InputError
        If an input is faulty, another run is using the folder, or a file there must not be replaced.
    """
    plan = read_plan(file)
    made = [name for model in plan.models for name in (*_model_files(model, plan), _genes_file(model))]
    codes = {name: settings.code for name, settings in plan.models.items()}
    first_code = next(iter(codes.values()))
    opened = partial(Dataset.open, tree=plan.tree or None, target=plan.target, code=first_code, threads=threads)
    with Steps(output, [*made, *_SUMMARIES], [file, *plan.files], overwrite) as steps, ExitStack() as stack:
        outside = {name: read_genes(path) for name, path in plan.predictions.items()}
        datasets = [
            stack.enter_context(
                opened(
                    genome=part.genome,
                    alignment=part.alignment,
                    evidence=part.evidence,
                    informant_genes=part.informant_genes,
                )
            )
            for part in filter(None, (plan.train, plan.test))
        ]
        train, test = datasets[0], datasets[-1]
        check_tracks(train.tracks, test.tracks)
        genes = {code: train.read_genes(plan.train.genes, code) for code in set(codes.values())}
        reference = test.read_genes(plan.test.genes, first_code) if plan.test else genes[first_code]
        folds = make_folds(train.lengths, reference, plan.folds) if plan.folds else []
        run = _Run(plan, steps, train, test, reference, folds, threads or usable_cores(), progress)
        outcomes = [run.outcome(name, genes[code]) for name, code in codes.items()]
        outcomes += [Outcome(name, predicted, evaluate(reference, predicted)) for name, predicted in outside.items()]
        comparison = Comparison(tuple(outcomes))
        sources = [steps.folder / name for name in made], contents([file, *plan.files]), comparison.rows
        steps.run(_SUMMARIES, [plan, sources], partial(run.summarise, Path(file).stem, comparison))
    return comparison


def _model_files(name: str, plan: Plan) -> list[str]:
    folds = [f".fold{fold + 1}" for fold in range(plan.folds)] if plan.folds else [""]
    return [f"{_file_name(name)}{fold}.model" for fold in folds]


def _genes_file(name: str) -> str:
    return f"{_file_name(name)}.gff3"


def _file_name(name: str) -> str:
    return quote(name, safe=" +,=()")


@dataclass(frozen=True)
class _Run:
    plan: Plan
    steps: Steps
    train: Dataset
    test: Dataset
    reference: list[Gene]
    folds: list[list[Span]]
    """Empty where there is a test set."""
    threads: int
    progress: Progress | None

    def outcome(self, name: str, genes: list[Gene]) -> Outcome:
        plan, settings, model_files = self.plan, self.plan.models[name], _model_files(name, self.plan)
        training = [settings, plan.target, contents([plan.tree, plan.train.genes, *plan.train.sequence_files])]
        train_seconds = 0.0
        for fold, file in enumerate(model_files):
            train_seconds += self.steps.run([file], [training, self.folds], partial(self._fit, settings, genes, fold))
        models = [self.steps.folder / file for file in model_files]
        predicting = [models, plan.target, self.folds, contents([plan.tree, *plan.scored.sequence_files])]
        predict_seconds = self.steps.run([_genes_file(name)], predicting, partial(self._predict, models))
        predicted = read_genes(self.steps.folder / _genes_file(name))
        evaluation = evaluate(self.reference, predicted)
        return Outcome(name, predicted, evaluation, tuple(map(Model.load, models)), train_seconds, predict_seconds)

    def _fit(self, settings: Settings, genes: list[Gene], held_out: int, path: Path) -> None:
        spans = sorted(span for fold, part in enumerate(self.folds) if fold != held_out for span in part) or None
        known = centred_in(genes, spans) if spans else genes
        fit(self.train, known, settings, spans=spans, threads=self.threads, progress=self.progress).save(path)

    def _predict(self, models: Sequence[Path], path: Path) -> None:
        predict = partial(predict_dataset, dataset=self.test, force=True, threads=self.threads, progress=self.progress)
        if not self.folds:
            predict(Model.load(models[0])).write(path)
            return
        genes = []
        for number, (model, spans) in enumerate(zip(models, self.folds, strict=True), 1):
            genes += centred_in(predict(Model.load(model), regions=spans, prefix=f"fold{number}.g"), spans)
        order = {sequence: rank for rank, sequence in enumerate(self.test.lengths)}
        with atomic_text(path) as stream:
            write_genes(sorted(genes, key=lambda gene: (order[gene.sequence], gene.start)), stream, self.test.lengths)

    def summarise(self, title: str, comparison: Comparison, *paths: Path) -> None:
        first, loci = comparison.outcomes[0], {}
        tracks = {"reference": self.reference} | {outcome.name: outcome.genes for outcome in comparison.outcomes[:6]}
        for caption, gene in comparison.example_genes(self.reference).items():
            fold = next((fold for fold, spans in enumerate(self.folds) if centred_in([gene], spans)), 0)
            locus = look_at(first.models[fold], self.test, around(gene, self.test), self.threads)
            loci[caption] = replace(locus, genes=tracks)
        settings = {"version": __version__, **msgspec.to_builtins(self.plan)}
        resolved = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
        bases = sum(self.test.lengths.values())
        page = experiment_page(title, comparison, self.reference, loci, bases, self.plan.folds, resolved)
        for path, text in zip(paths, [page, comparison.json(), comparison.tsv(), resolved], strict=True):
            with atomic_text(path) as stream:
                stream.write(text)
