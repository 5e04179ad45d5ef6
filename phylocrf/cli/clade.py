"""The command that annotates several genomes together."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

import typer

import phylocrf
from phylocrf.cli import options
from phylocrf.cli.console import progress_bar, say
from phylocrf.cli.options import option
from phylocrf.cli.workflows import Folder, Overwrite
from phylocrf.errors import InputError


@options.predicting
def clade(
    file: Annotated[
        str | None, typer.Argument(metavar="[FILE.yaml]", help="The genomes, in place of --genome.")
    ] = None,
    *,
    genome: Annotated[list[str] | None, option("NAME=FASTA", "A genome. Repeat it for each.")] = None,
    genes: Annotated[list[str] | None, option("NAME=FILE", "A genome's known genes. May be repeated.")] = None,
    evidence: Annotated[
        list[str] | None, option("NAME=[TRACK=]FILE", "A genome's proteins, reads or other evidence. May be repeated.")
    ] = None,
    alignment: Annotated[
        list[str] | None, option("MAF", "All the genomes, aligned on any reference. By default, LAST aligns pairs.")
    ] = None,
    tree: options.Tree = None,
    config: options.Config = None,
    pretrained: options.Pretrained = None,
    model: Annotated[str | None, option("MODEL", "A model to adapt, in place of training one.", "--model")] = None,
    cds: Annotated[bool, typer.Option("--cds", help="Also write the coding sequences, to NAME/cds.fna.")] = False,
    force: options.Force = False,
    overwrite: Overwrite = False,
    threads: options.Threads = None,
    output: Folder,
    **shared: Any,
) -> None:
    """Annotate related genomes together, and group their orthologs."""
    if bool(file) == bool(genome):
        raise InputError("give the genomes either as --genome NAME=FASTA or in a YAML file")
    tracks = defaultdict(list)
    for name, path in (pair for item in evidence or () for pair in options.named_files([item], "--evidence").items()):
        tracks[name].append(path)
    with progress_bar() as progress:
        found = phylocrf.annotate_clade(
            file or options.named_files(genome, "--genome"),
            output=output,
            genes=options.named_files(genes, "--genes"),
            evidence=tracks,
            alignment=alignment,
            tree=tree,
            config=config,
            pretrained=pretrained,
            model=model,
            cds=cds,
            force=force,
            overwrite=overwrite,
            threads=threads,
            progress=progress,
            **shared,
        )
    say(f"annotated {len(found)} genomes; see {Path(output, 'report.html')}")
