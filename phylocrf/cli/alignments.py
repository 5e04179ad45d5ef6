"""Commands that make an alignment, or need nothing but one."""

from typing import Any

import click

import phylocrf
from phylocrf.cli import options
from phylocrf.cli.console import progress_bar, say
from phylocrf.cli.options import by_name, option, repeated

_alignment = options.together(
    repeated("--alignment", "MAF", "The target aligned to its informants.", required=True),
    option("--genome", "FASTA", "The target genome, to check the alignment against."),
    options.target,
)


@click.command()
@option("--genome", "FASTA", "The target genome.", required=True)
@by_name("--informant", "NAME=FASTA", "A relative's genome.", "informants", required=True)
@option("--target", "NAME", "What to call the genome in the alignment.", default="target")
@option("--store", "DIR", "Also keep it parsed in this folder, for --alignment.")
@options.threads
@options.output("MAF", "The alignment to write; compressed if it ends in .gz.")
def align(**given: Any) -> None:
    """Align relatives' genomes to the target with LAST."""
    with progress_bar() as progress:
        coverage = phylocrf.align(**given, progress=progress)
    say(f"wrote {given['output']}: " + ", ".join(f"{name} covers {share:.1%}" for name, share in coverage.items()))


@click.command()
@_alignment
@click.option(
    "--substitution-model",
    "family",
    type=click.Choice(["JC69", "K80", "HKY85", "GTR"]),
    default="HKY85",
    show_default=True,
    help="The model for the branch lengths.",
)
@option("--rates", "N", "The number of rate categories.", default=1)
@options.output("NWK", "The tree to write. By default, stdout.", required=False)
def tree(output: str | None, **given: Any) -> None:
    """Fit a species tree to an alignment."""
    from phylocrf.formats.files import atomic_text, check_outputs

    check_outputs([output], [given["genome"], *given["alignment"]])
    fitted = phylocrf.build_tree(**given)
    if output is None:
        print(fitted.newick())
    else:
        with atomic_text(output) as stream:
            print(fitted.newick(), file=stream)
    say(f"fitted a tree of {len(fitted.species)} species")


@click.command()
@_alignment
@option("--tree", "NWK", "A tree for its topology, or a PHAST .mod as the neutral model.")
@option("--rho", "R", "The conserved rate over the neutral one. By default, fitted.", type=float)
@option(
    "--transitions",
    "MU NU",
    "The probabilities of leaving and of entering an element. By default, fitted.",
    type=(float, float),
)
@option("--elements", "BED", "Also write the conserved elements.")
@options.threads
@options.output("OUT.bw", "Each base's probability of conservation, as bigWig.")
def conserve(**given: Any) -> None:
    """Score conservation with a two-state PhyloHMM."""
    with progress_bar() as progress:
        conservation = phylocrf.conserve(**given, progress=progress)
    say(str(conservation))
