import csv
import json
import os
import re
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
import yaml

import phylocrf
from phylocrf.errors import InputError
from phylocrf.example import copy_example
from phylocrf.formats.genes.read import read_genes
from phylocrf.workflows.experiment.folds import centred_in, make_folds
from phylocrf.workflows.experiment.plan import read_plan

ODD = "=<b>$a/b$"


def part(half, folder):
    """With a track of evidence, which the generative presets must do without."""
    files = {key: os.path.relpath(getattr(half, key), folder) for key in ("genome", "alignment", "genes")}
    return files | {"evidence": [f"known={files['genes']}"]}


def write_plan(small, folder, **keys):
    plan = {"tree": str(small.tree), "target": small.target, "train": part(small.train, folder), **keys}
    (folder / "plan.yaml").write_text(yaml.safe_dump(plan, sort_keys=False))
    return folder / "plan.yaml"


def keys(small, folder, cap=30):
    models = {"hmm": {"preset": "phylohmm"}, ODD: {"preset": "ghmm", "max_genes": cap}}
    return {"test": part(small.test, folder), "models": models, "predictions": {"truth": str(small.test.genes)}}


@pytest.fixture(scope="module")
def done(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("experiment")
    phylocrf.run_experiment(write_plan(small, folder, **keys(small, folder)), folder / "out", threads=1)
    return folder / "out"


def test_results_are_those_of_evaluate(small, done):
    results = json.loads((done / "results.json").read_text())
    assert list(results) == ["hmm", ODD, "truth"]
    assert results["hmm"] == phylocrf.evaluate(small.test.genes, done / "hmm.gff3").as_dict()
    again = phylocrf.Model.load(done / "hmm.model").predict(small.test.genome, small.test.alignment)
    assert results["hmm"] == phylocrf.evaluate(small.test.genes, again).as_dict()
    settings = yaml.safe_load((done / "settings.yaml").read_text())
    assert (settings["version"], settings["models"][ODD]["features"]["phylogeny"]) == (phylocrf.__version__, False)


def test_the_table_pairs_each_row_with_the_first(done):
    first, odd, truth = csv.DictReader((done / "results.tsv").read_text().splitlines(), delimiter="\t")
    assert (first["gene_gain_low"], first["gene_gain_high"], truth["train_seconds"]) == ("0.00", "0.00", "")
    assert float(first["gene_f1_low"]) < float(first["gene_f1"]) < float(first["gene_f1_high"])
    assert float(truth["gene_gain_low"]) == pytest.approx(100 - float(first["gene_f1_high"]), abs=0.011)
    assert float(first["train_seconds"]) > 0
    assert odd["model"] == f"'{ODD}"


def test_the_report_stands_alone_and_names_stay_text(done):
    page = (done / "report.html").read_text()
    assert "=&lt;b&gt;$a/b$" in page
    assert ODD not in page
    sources = re.findall(r'(?:src|href)="(.{10})', page)
    assert len(sources) >= 8
    assert set(sources) == {"data:image"}


def test_a_second_run_redoes_only_what_changed(small, done, tmp_path_factory, caplog):
    def made(cap):
        caplog.clear()
        phylocrf.run_experiment(write_plan(small, folder, **keys(small, folder, cap)), folder / "out", threads=1)
        return [message.removeprefix("making ") for message in caplog.messages if message.startswith("making ")]

    caplog.set_level("INFO", "phylocrf")
    shutil.copytree(done, (folder := tmp_path_factory.mktemp("experiment")) / "out")
    assert made(cap=30) == []
    assert made(cap=40) == ["=%3Cb%3E%24a%2Fb%24.model", "=%3Cb%3E%24a%2Fb%24.gff3", "report.html"]


def test_folds_predict_every_part_once(small, tmp_path):
    plan = write_plan(small, tmp_path, folds=2, models={"ghmm": {"preset": "ghmm"}})
    outcome = phylocrf.run_experiment(plan, tmp_path / "out", threads=1)["ghmm"]
    assert outcome.evaluation.gene.reference == len(read_genes(small.train.genes))
    assert outcome.evaluation.nucleotide.f1 > 75
    assert len({model.describe() for model in outcome.models}) == 2
    assert len({gene.transcripts[0].exons for gene in outcome.genes}) == len(outcome.genes)


def test_folds_tile_the_genome_and_cut_no_gene(small):
    genes, lengths = read_genes(small.train.genes), {small.train.sequence: small.train.length, "bare": 500}
    folds = make_folds(lengths, genes, 5)
    bare, *spans = sorted(span for fold in folds for span in fold)
    assert (bare, spans[0].start, spans[-1].end) == (("bare", 0, 500), 0, small.train.length)
    assert all(left.end == right.start for left, right in pairwise(spans))
    assert not any(gene.start < span.start < gene.end for gene in genes for span in spans)
    sizes = [len(centred_in(genes, fold)) for fold in folds]
    assert sum(sizes) == len(genes)
    assert min(sizes) > len(genes) / 7
    with pytest.raises(InputError, match="too few"):
        make_folds(lengths, genes[:3], 5)


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        (
            "folds: 2\nmodels:\n  a: {}\n  b:\n    features: {gapz: false}",
            r"line 6: models.b.features.gapz: .*mean gaps",
        ),
        ("fold: 2\nmodels: {a: {}}", r"line 2: fold: .*mean folds"),
        ("test: {genes: g, genom: f}\nmodels: {a: {}}", r"line 2: test.genom: .*mean genome"),
        ("models: {a: {}}", "either test or folds"),
        ("folds: 2\nmodels: {}", "at least one model"),
        ("folds: 2\nmodels: {a: {}}\npredictions: {a: p}", "both a model and a prediction"),
        ("folds: 2\nmodels: {a: {preset: ghmm, features: {gaps: true}}}", "models.a: .*cannot use gaps"),
        ("folds: 2\nmodels: {a: {}}", "no such file"),
    ],
)
def test_a_mistake_is_found_before_any_work(tmp_path, rest, message):
    (plan := tmp_path / "plan.yaml").write_text("train: {genome: f, genes: g}\n" + rest)
    with pytest.raises(InputError, match=message):
        phylocrf.run_experiment(plan, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_example_is_complete_and_keeps_a_users_edits(tmp_path):
    copy_example(tmp_path)
    plans = [read_plan(path) for path in (tmp_path / "configs").iterdir()]
    assert len(plans) == 3
    assert all(Path(file).is_relative_to(tmp_path) and Path(file).is_file() for plan in plans for file in plan.files)
    (tmp_path / "configs" / "comparison.yaml").write_text("mine")
    copy_example(tmp_path)
    assert (tmp_path / "configs" / "comparison.yaml").read_text() == "mine"
    copy_example(tmp_path, overwrite=True)
    assert read_plan(tmp_path / "configs" / "comparison.yaml")


def test_the_benchmarks_experiments_are_valid():
    assert [read_plan(path) for path in (Path(__file__).parents[2] / "benchmarks" / "experiments").glob("*.yaml")]
