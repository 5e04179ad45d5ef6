"""Where a command's CPU time goes. `python -m benchmarks.stages COMMAND...` prints that for any phylocrf command."""

import json
import signal
import sys
import time
from collections import Counter
from contextlib import suppress
from types import FrameType
from typing import TYPE_CHECKING

from benchmarks.measure import flags, measure, table

if TYPE_CHECKING:
    from benchmarks.inputs import Bench

# Shared pieces, whose time counts for the stage that calls them.
_SHARED = ("parallel", "genome.region", "genome.genes", "genome.intervals", "sensors.terms")
_LEAST_SHARE = 0.015


def stages(bench: "Bench") -> None:
    for name in ("arabidopsis", "human"):
        _show(bench, f"predict {name}", ["predict", f"--model={bench.model(name)}", *flags(bench.files(name, "test"))])
    _show(bench, "train arabidopsis", ["train", *bench.training("arabidopsis")])


def _show(bench: "Bench", job: str, arguments: list[str]) -> None:
    profile = bench.scratch / "stages.json"
    measure(sys.executable, "-m", __name__, *arguments, "--threads=1", "-o", bench.scratch / "out", stdout=profile)
    seconds = json.loads(profile.read_text())
    total = sum(seconds.values())
    shown = {stage: spent for stage, spent in seconds.items() if spent > _LEAST_SHARE * total}
    shown["all else"] = total - sum(shown.values())
    rows = ([stage, spent, f"{spent / total:.0%}"] for stage, spent in shown.items())
    table(f"Stages of {job}", ["Stage or module", "CPU s", "Share"], rows)


def _stage(frame: FrameType | None) -> str:
    """That of the innermost frame of ours. A signal is handled once a kernel returns, so in the kernel's caller."""
    stage = ""
    while frame:
        module = frame.f_globals.get("__name__", "")
        package, _, ours = module.partition(".")
        if package == "importlib" or module == "numba.core.dispatcher":
            return "importing, and loading kernels"
        if package == "phylocrf" and not stage and ours not in _SHARED:
            stage = "reading and writing" if ours.startswith(("formats", "dataset")) else ours
        frame = frame.f_back
    return stage or "importing, and loading kernels"


def _profile() -> None:
    seconds: dict[str, float] = Counter()
    last = 0.0

    def sample(number: int, frame: FrameType | None) -> None:
        nonlocal last
        now = time.process_time()
        seconds[_stage(frame)] += now - last
        last = now

    signal.signal(signal.SIGPROF, sample)
    signal.setitimer(signal.ITIMER_PROF, 0.002, 0.002)
    from phylocrf.cli import main

    with suppress(SystemExit):
        main()
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(json.dumps(dict(sorted(seconds.items(), key=lambda item: -item[1])), indent=1))


if __name__ == "__main__":
    _profile()
