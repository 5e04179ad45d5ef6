"""How the cost of `predict` grows with its input, and what a first run adds."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmarks.inputs import Bench, Files
from benchmarks.measure import Cost, flags, phylocrf, table
from phylocrf.dataset import Dataset
from phylocrf.genome.region import Span
from phylocrf.prediction.window_calls import spelled


def scaling(bench: Bench) -> None:
    table("Scaling of predict", ["Input", "CPU s", "Wall s", "Peak MB", "Ratio"], _rows(bench))


def _rows(bench: Bench) -> Iterator[list[object]]:
    def predict(files: Files, model: str = "arabidopsis", threads: int = 1) -> Cost:
        return phylocrf("predict", "--model", bench.model(model), *flags(files), f"--threads={threads}")

    def pair(small: str, few: Files, large: str, many: Files) -> Iterator[list[object]]:
        yield [small, *(base := predict(few)), ""]
        yield [large, *(cost := predict(many)), f"{cost.cpu / base.cpu:.2f} times the CPU time"]

    short, long = bench.tiled("arabidopsis", 1), bench.tiled("arabidopsis", 10)
    rows = list(pair("arabidopsis as one sequence, 7.5 Mb", short, "tiled, 75 Mb", long))
    yield from rows
    one, two = Cost(*rows[1][1:4]), predict(long, threads=2)
    yield ["tiled, 75 Mb, two threads", *two, f"{one.wall / two.wall:.2f} times as fast"]
    with ThreadPoolExecutor(2) as pool:
        both = max(cost.wall for cost in pool.map(predict, [long] * 2))
    yield ["75 Mb twice at once, which is all that two cores give", "", both, "", f"{2 * one.wall / both:.2f} times"]
    whole, scattered = bench.scaffolds(10, 1), bench.scaffolds(10, 100_000)
    yield from pair("75 Mb in blocks of 750 bases, one sequence", whole, "the same as 100,000 scaffolds", scattered)
    yield from pair("2 Mb, 10 simulated species", bench.simulated(9), "2 Mb, 100 species", bench.simulated(99))
    yield ["human tiled, one sequence of 253 Mb, 12 species", *predict(bench.tiled("human", 31), "human"), ""]


def startup(bench: Bench) -> None:
    model, rows = bench.model("aspergillus"), [["phylocrf --help", phylocrf("--help", repeats=5).cpu, "", ""]]
    jobs = {
        "train aspergillus": ["train", *bench.training("aspergillus"), "-o", bench.scratch / "cold.model"],
        "then predict": ["predict", "--model", model, *flags(bench.files("aspergillus", "test"))],
    }
    with tempfile.TemporaryDirectory() as cache:
        for job, arguments in jobs.items():
            cold, warm = (phylocrf(*arguments, "--threads=1", env={"NUMBA_CACHE_DIR": cache}).cpu for _ in range(2))
            rows.append([job, warm, cold, cold - warm])
    locus = bench.scratch / "locus.fa"
    with Dataset.open(genome=bench.files("arabidopsis", "test")["genome"]) as dataset:
        locus.write_text(f">locus\n{spelled(dataset.bases(Span(next(iter(dataset.lengths)), 100_000, 110_000)))}\n")
    wall = phylocrf("predict", "--model", bench.model("arabidopsis"), "--genome", locus, repeats=9).wall
    rows.append(["predict on 10 kb of arabidopsis, in wall time", wall, "", ""])
    table("Start-up, in CPU seconds", ["Job", "Later runs", "First run", "Compiling"], rows)
