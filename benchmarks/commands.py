"""Every command and its Python call, on a small and on a large input."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import phylocrf as api
from benchmarks.inputs import Bench, informant_genomes
from benchmarks.measure import flags, phylocrf, table
from phylocrf.example import copy_example

Job = tuple[list[object], Callable[[], object]]
"""A command's arguments, and the call that does the same."""


def commands(bench: Bench) -> None:
    copy_example(example := bench.scratch / "example")
    sizes = {
        "the example": (example / "alignments" / "example", example / "trees" / "example.nwk"),
        "arabidopsis": (bench.data / "arabidopsis", bench.data / "arabidopsis" / "tree.nwk"),
    }
    bench.model("aspergillus")
    for size, (data, tree) in sizes.items():
        header = ["Command", "CPU s", "Peak MB", "Python call, CPU s"]
        table(f"Commands on {size}, with one thread", header, _rows(data, tree, bench.scratch / "commands"))


def _rows(data: Path, tree: Path, folder: Path) -> Iterator[list[object]]:
    """On the example each call runs twice, the first time to load or compile its kernels."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for arguments, call in _jobs(data, tree, folder):
        for _ in range(2 if data.name == "example" else 1):
            shutil.rmtree(folder / "steps", ignore_errors=True)
            started = sum(os.times()[:4])
            call()
        seconds = sum(os.times()[:4]) - started
        shutil.rmtree(folder / "steps", ignore_errors=True)
        cost = phylocrf(*arguments)
        yield [arguments[0], cost.cpu, cost.megabytes, seconds]


def _jobs(data: Path, tree: Path, folder: Path) -> Iterator[Job]:
    train, test = (
        {"genome": data / part / "genome.fa.gz", "alignment": data / part / "alignment.maf.gz"}
        for part in ("train", "test")
    )
    train |= {"genes": data / "train" / "genes.gff3.gz"}
    reference, maf, one = data / "test" / "genes.gff3.gz", test["alignment"], {"threads": 1}
    model, genes, steps = folder / "model", folder / "genes.gff3", folder / "steps"

    def job(command: str, options: dict[str, object], call: Callable[..., object]) -> Job:
        return [command, *flags(options)], lambda: call(**options)

    yield job("check", train | {"tree": tree}, api.check)
    yield job("train", train | one | {"tree": tree, "output": model}, lambda output, **o: api.train(**o).save(output))
    yield ["inspect", model], lambda: api.Model.load(model).describe()
    predicting = test | one | {"model": model, "output": genes}
    yield job("predict", predicting, lambda model, output, **o: api.Model.load(model).predict(**o).write(output))
    yield ["evaluate", reference, genes], lambda: api.evaluate(reference, genes)
    region = f"{next(iter(api.Model.load(model).predict(**test))).sequence}:1-20000"
    plotting = predicting | {"region": region, "genes": reference, "output": folder / "locus.png"}
    yield job("plot", plotting, lambda model, **options: api.plot(api.Model.load(model), **options))
    yield job("tree", {"alignment": maf}, api.build_tree)
    yield job("conserve", one | {"alignment": maf, "tree": tree, "output": folder / "conserved.bw"}, api.conserve)
    plan, parts = folder / "plan.yaml", {"train": train, "test": test | {"genes": reference}}
    plan.write_text(json.dumps({"tree": tree, **parts, "models": {"phylocrf": {}}}, default=str))
    yield ["experiment", plan, "--threads=1", "-o", steps], lambda: api.run_experiment(plan, steps, **one)
    if data.name == "example":
        yield ["example", steps, "--threads=1"], lambda: api.run_example(steps, **one)
    if shutil.which("lastal"):
        relatives = informant_genomes(test, folder)
        informants = [f"--informant={name}={path}" for name, path in relatives.items()]
        for name, output in (("align", folder / "aligned.maf"), ("annotate", steps)):
            options = one | {"genome": test["genome"], "output": output}
            arguments, call = job(name, options, partial(getattr(api, name), informants=relatives))
            yield arguments + informants, call
