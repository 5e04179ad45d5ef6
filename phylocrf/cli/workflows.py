"""Commands that run several steps, or draw."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import click

import phylocrf
from phylocrf.cli import options
from phylocrf.cli.console import progress_bar, say
from phylocrf.cli.options import by_name, flag, option, repeated
from phylocrf.errors import InputError


@click.command()
@click.argument("folder", metavar="DIR")
@options.overwrite
@options.threads
def example(folder: str, **given: Any) -> None:
    """Train, predict and score on 2 Mb of Arabidopsis.

    The example and its results are put in DIR.
    """
    with progress_bar() as progress:
        comparison = phylocrf.run_example(folder, **given, progress=progress)
    print(comparison)
    say(f"see {Path(folder, 'results', 'report.html')}")


@click.command()
@click.argument("file", metavar="FILE.yaml")
@options.threads
@options.folder
def experiment(file: str, output: str, **given: Any) -> None:
    """Train, predict and score several models on the same data.

    FILE.yaml names the data and the models.
    """
    with progress_bar() as progress:
        comparison = phylocrf.run_experiment(file, output, **given, progress=progress)
    print(comparison)
    say(f"see {Path(output, 'report.html')}")


@click.command()
@option("--genome", "FASTA", "The genome to annotate, best with its repeats in lower case.", required=True)
@by_name("--informant", "NAME=FASTA", "A relative's genome.", "informants")
@options.alignment
@options.tree
@options.target
@options.genes
@options.evidence
@options.config
@options.pretrained
@option("--model", "MODEL", "A model to predict with, in place of training one.")
@options.prediction
@options.one_genome
@flag("--cds", "Also write the coding sequences, to cds.fna.")
@flag("--posteriors", "Also write each base's coding probability, to coding.*.bw.")
@options.force
@options.threads
@options.folder
def annotate(output: str, **given: Any) -> None:
    """Annotate a genome, with whatever else there is to go by."""
    with progress_bar() as progress:
        found = phylocrf.annotate(**given, output=output, progress=progress)
    say(f"{len(found):,} genes are in {Path(output, 'genes.gff3')}; see {Path(output, 'report.html')}")


@click.command()
@click.argument("file", metavar="[FILE.yaml]", required=False)
@by_name("--genome", "NAME=FASTA", "A genome.", "genomes")
@by_name("--genes", "NAME=FILE", "A genome's known genes.")
@repeated("--evidence", "NAME=[TRACK=]FILE", "A genome's proteins, reads or other evidence.")
@repeated("--alignment", "MAF", "All the genomes, aligned on any reference. By default, LAST aligns pairs.")
@options.tree
@options.config
@options.pretrained
@option("--model", "MODEL", "A model to adapt, in place of training one.")
@options.prediction
@flag("--cds", "Also write the coding sequences, to NAME/cds.fna.")
@options.force
@options.threads
@options.folder
def clade(file: str | None, genomes: dict[str, str], evidence: list[str] | None, output: str, **given: Any) -> None:
    """Annotate related genomes together, and group their orthologs.

    FILE.yaml lists the genomes, in place of --genome.
    """
    if bool(file) == bool(genomes):
        raise InputError("give the genomes either as --genome NAME=FASTA or in a YAML file")
    tracks = defaultdict(list)
    for name, path in (options.named_file(item, "--evidence") for item in evidence or ()):
        tracks[name].append(path)
    with progress_bar() as progress:
        found = phylocrf.annotate_clade(file or genomes, **given, evidence=tracks, output=output, progress=progress)
    say(f"annotated {len(found)} genomes; see {Path(output, 'report.html')}")


@click.command()
@options.model
@options.inputs
@option("--genes", "GFF", "Reference genes to draw beside the predicted ones.")
@option("--region", "SEQ:A-B", "What to draw.", required=True)
@options.force
@options.threads
@options.output("FILE", "A .png, .svg or .pdf file.")
def plot(**given: Any) -> None:
    """Draw one locus, with what the model sees there."""
    phylocrf.plot(**given)
    say(f"drew {given['region']} in {given['output']}")
