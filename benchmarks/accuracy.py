"""The experiments in benchmarks/experiments/, with one table for each kind."""

import shutil
from pathlib import Path

from benchmarks.inputs import TARGETS, Bench
from benchmarks.measure import table
from phylocrf import run_experiment


def experiments(kind: str, bench: Bench) -> None:
    """Experiments on one set share a folder, so that a model which several of them hold is trained once."""
    link = bench.scratch / "data"
    link.unlink(missing_ok=True)
    link.symlink_to(bench.data)
    cells: dict[str, dict[str, str]] = {}
    for name in bench.sets:
        file = Path(__file__).parent / "experiments" / f"{kind}-{name}.yaml"
        if file.exists():
            folder = bench.scratch / "experiments" / name
            for index, row in enumerate(run_experiment(shutil.copy(file, bench.scratch), folder).rows):
                gain = " ({gene_gain:+.1f}, {gene_gain_low:+.1f} to {gene_gain_high:+.1f})" if index else ""
                cells.setdefault(row["model"], {})[name] = ("{gene_f1:.1f} / {exon_f1:.1f}" + gain).format(**row)
    sets = [name for name in TARGETS if any(name in row for row in cells.values())]
    rows = ([model, *(row.get(name, "") for name in sets)] for model, row in cells.items())
    table(f"{kind.capitalize()}: gene F1 / exon F1 (gene F1 against the first, 95% interval)", ["Model", *sets], rows)
