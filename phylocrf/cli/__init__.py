"""The command line: parse, call, print. Commands import what they need only when they run."""

import ctypes
import gc
import os
from typing import Any

import click

from phylocrf.cli import alignments, genes, workflows
from phylocrf.cli.console import reporting
from phylocrf.version import __version__

_M_TOP_PAD, _M_MMAP_THRESHOLD = -2, -3  # from glibc's malloc.h

_COMMANDS = [
    workflows.example,
    workflows.annotate,
    workflows.clade,
    genes.train,
    genes.predict,
    genes.pretrain,
    genes.evaluate,
    genes.inspect,
    genes.check,
    workflows.plot,
    workflows.experiment,
    alignments.align,
    alignments.tree,
    alignments.conserve,
]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use, and not of the alphabet

    def invoke(self, ctx: click.Context) -> Any:
        with reporting():
            return super().invoke(ctx)


@click.group(
    cls=_Commands,
    commands=_COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, message="phylocrf %(version)s", help="Show the version.")
def app() -> None:
    """Comparative gene prediction with a phylogenetic conditional random field.

    Start with `phylocrf example DIR`. Any input may be compressed.
    """


def main() -> None:
    # Our own threads use the cores. OpenBLAS would otherwise start one for each as numpy loads, and let them spin.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Loading numba makes many objects and next to no garbage.
    gc.set_threshold(2_000_000)
    _keep_freed_memory()
    try:
        app(prog_name="phylocrf")
    finally:
        gc.freeze()  # spares the interpreter from walking them all as it exits


def _keep_freed_memory() -> None:
    """Each window needs arrays like the last one's. Having the system clear them anew takes a tenth of the time."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TOP_PAD, 256 << 20)
