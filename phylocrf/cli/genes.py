"""Commands that train, apply and judge a gene model, and check its inputs."""

import json
import sys
import time
from typing import Any

import click

import phylocrf
from phylocrf.cli import options
from phylocrf.cli.console import progress_bar, say
from phylocrf.cli.options import flag, option, repeated


@click.command()
@options.genes
@options.inputs
@click.option(
    "--preset",
    type=click.Choice(["phylocrf", "linear-chain", "phylohmm", "ghmm"]),
    help="The kind of model. By default, phylocrf.",
)
@options.config
@options.pretrained
@options.force
@options.threads
@options.output("MODEL", "The model file to write.")
def train(output: str, **given: Any) -> None:
    """Train a model, on known genes or on none."""
    from phylocrf.formats.files import check_outputs

    started = time.monotonic()
    check_outputs([output], [*options.input_files(given), given["genes"], given["config"], given["pretrained"]])
    with progress_bar() as progress:
        model = phylocrf.train(**given, progress=progress)
    model.save(output)
    say(f"trained {output} in {time.monotonic() - started:.1f} s")


@click.command()
@click.argument("genomes", metavar="DIR...", nargs=-1, required=True)
@repeated("--inputs", "DIR", "Such folders that teach only the weights of their alignment and evidence.")
@option("--start", "FILE", "An earlier output to go on from. By default, the one that ships.")
@flag("--from-scratch", "Start from nothing.")
@repeated("--held-out", "NAME", "A folder that the network is not to see.")
@option(
    "--minutes",
    "M",
    "How long to train the network. With 0, only the weights are fitted.",
    type=click.FloatRange(0),
    default=60,
)
@options.threads
@options.output("FILE", "The file to write, for --pretrained.")
def pretrain(held_out: list[str] | None, **given: Any) -> None:
    """Train the network and the usual weights on annotated genomes.

    Each DIR has a genome.fa and a genes.gff3, or holds folders that do.
    """
    phylocrf.pretrain(**given, held_out=held_out or ())
    say(f"wrote {given['output']}")


@click.command()
@options.model
@options.genome
@options.alignment
@option("--tree", "NWK", "Another tree than the model's, to borrow it for other species.")
@options.target
@options.evidence
@options.prediction
@options.one_genome
@options.force
@options.threads
@option("--proteins", "FASTA", "Also write the proteins.")
@option("--cds", "FASTA", "Also write the coding sequences.")
@flag("--one-per-gene", "Write one protein and coding sequence for each gene.")
@option("--posteriors", "X.bw", "Also write each base's coding probability, to X.plus.bw and X.minus.bw.")
@option("--transposons", "GFF", "Also write the transposons and pseudogenes that were set aside.")
@option("--changes", "TSV", "Also write what became of the genes of --previous.")
@repeated("-o", "FILE", "GFF3, .gtf, .bed, .tbl, .gbk or .embl. By default, GFF3 on stdout.", "--output")
def predict(model: str, output: list[str] | None, posteriors: str | None, one_per_gene: bool, **given: Any) -> None:
    """Predict the genes of a genome."""
    from phylocrf.formats.files import check_outputs
    from phylocrf.formats.genes.write import check_locus_tag, format_of
    from phylocrf.prediction import FILE_OPTIONS
    from phylocrf.prediction.result import check_changes, strand_paths

    started = time.monotonic()
    annotations = output or ["-"]
    others = {name: given.pop(name) for name in ("proteins", "cds", "transposons", "changes")}
    check_locus_tag(map(format_of, annotations), given["locus_tag"])
    check_changes(others["changes"], given["previous"])
    files = [*(path for path in annotations if path != "-"), *others.values(), *strand_paths(posteriors)]
    check_outputs(files, [model, *options.input_files(given), *(given[name] for name in FILE_OPTIONS)])
    with progress_bar() as progress:
        prediction = phylocrf.Model.load(model).predict(**given, posteriors=posteriors is not None, progress=progress)
    destinations = [sys.stdout if path == "-" else path for path in annotations]
    prediction.write(destinations, **others, posteriors=posteriors, one_per_gene=one_per_gene)
    say(f"predicted {prediction} in {time.monotonic() - started:.1f} s")


@click.command()
@click.argument("reference")
@click.argument("predicted")
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
@option("--differences", "FILE", "Also list each gene that differs, as a table or a .bed.")
def evaluate(reference: str, predicted: str, as_json: bool, differences: str | None) -> None:
    """Score predicted genes against a reference.

    Either may be GFF3, GTF, BED12, GenBank or EMBL.
    """
    evaluation = phylocrf.evaluate(reference, predicted)
    if differences:
        evaluation.write_differences(differences)
    print(json.dumps(evaluation.as_dict()) if as_json else evaluation)


@click.command()
@click.argument("model")
def inspect(model: str) -> None:
    """Show a model's training data, settings, tree and weights."""
    print(phylocrf.Model.load(model).describe())


@click.command()
@options.genes
@options.inputs
@options.config
@option("--model", "MODEL", "A model to predict with.")
@options.force
@option("--store", "DIR", "Keep the alignment parsed in this folder, for --alignment.")
def check(**given: Any) -> None:
    """Say whether the inputs of `train` or `predict` fit together."""
    print(phylocrf.check(**given))
    say("the inputs fit together")
