"""What a process costs, and tables of it."""

import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from os import devnull, environ
from pathlib import Path
from typing import NamedTuple

# A child's peak memory starts at its parent's, so each command is the child of this small process.
_LAUNCHER = """
import os, sys, time
started = time.monotonic()
output = [(os.POSIX_SPAWN_OPEN, 1, sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)]
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ, file_actions=output), 0)
print(usage.ru_utime + usage.ru_stime, time.monotonic() - started, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""
_OPEN = """
import sys
from phylocrf.dataset import Dataset
Dataset.open(genome=sys.argv[1], threads=1, **{sys.argv[2]: sys.argv[3]})
"""


class Cost(NamedTuple):
    cpu: float
    """User and system seconds of the whole process and its children."""
    wall: float
    megabytes: float


def measure(*command: object, stdout: Path | str = devnull, env: Mapping[str, str] | None = None) -> Cost:
    words = [sys.executable, "-S", "-c", _LAUNCHER, str(stdout), *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True, env={**environ, **(env or {})})
    if done.returncode:
        sys.exit(f"failed: {' '.join(words[5:])}\n{done.stderr}")
    return Cost(*map(float, done.stdout.split()))


def phylocrf(*arguments: object, repeats: int = 1, env: Mapping[str, str] | None = None) -> Cost:
    """The run with the median CPU time."""
    costs = sorted(measure(sys.executable, "-m", "phylocrf", *arguments, env=env) for _ in range(repeats))
    return costs[repeats // 2]


def opening(genome: Path, option: str, path: Path) -> Cost:
    """A process that only reads a genome and one other input, on one thread."""
    return measure(sys.executable, "-c", _OPEN, genome, option, path)


def flags(options: Mapping[str, object]) -> list[str]:
    return [f"--{name}={value}" for name, value in options.items()]


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, each row as soon as it is measured."""
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"
    return str(value)
