"""The command line: parse, call, print. Commands import what they need only when they run."""

import ctypes
import gc
import os
from typing import Annotated

import typer

from phylocrf.cli import alignments, check, clade, genes, workflows
from phylocrf.cli.console import reporting
from phylocrf.version import __version__

_M_TOP_PAD, _M_MMAP_THRESHOLD = -2, -3  # from glibc's malloc.h

app = typer.Typer(
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    workflows.example,
    workflows.annotate,
    clade.clade,
    genes.train,
    genes.predict,
    genes.pretrain,
    genes.evaluate,
    genes.inspect,
    check.check,
    workflows.plot,
    workflows.experiment,
    alignments.align,
    alignments.tree,
    alignments.conserve,
):
    app.command()(reporting()(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"phylocrf {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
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
