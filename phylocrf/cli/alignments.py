"""Commands that make an alignment, or need nothing but one."""

from typing import Annotated, Literal

import typer

import phylocrf
from phylocrf.cli import options
from phylocrf.cli.console import progress_bar, say
from phylocrf.cli.options import option

_Alignments = Annotated[list[str], option("MAF", "The target aligned to its informants. May be repeated.")]
_Genome = Annotated[str | None, option("FASTA", "The target genome, to check the alignment against.")]


def align(
    *,
    genome: Annotated[str, option("FASTA", "The target genome.")],
    informant: Annotated[list[str], option("NAME=FASTA", "A relative's genome. May be repeated.")],
    target: Annotated[str, option("NAME", "What to call the genome in the alignment.")] = "target",
    store: Annotated[str | None, option("DIR", "Also keep it parsed in this folder, for --alignment.")] = None,
    threads: options.Threads = None,
    output: Annotated[str, options.output("MAF", "The alignment to write; compressed if it ends in .gz.")],
) -> None:
    """Align relatives' genomes to the target with LAST."""
    informants = options.named_files(informant)
    with progress_bar() as progress:
        coverage = phylocrf.align(
            genome, informants, output, target=target, store=store, threads=threads, progress=progress
        )
    say(f"wrote {output}: " + ", ".join(f"{name} covers {share:.1%}" for name, share in coverage.items()))


def tree(
    *,
    alignment: _Alignments,
    genome: _Genome = None,
    target: options.Target = None,
    substitution_model: Annotated[
        Literal["JC69", "K80", "HKY85", "GTR"], typer.Option(help="The model for the branch lengths.")
    ] = "HKY85",
    rates: Annotated[int, option("N", "The number of rate categories.")] = 1,
    output: Annotated[str | None, options.output("NWK", "The tree to write. By default, stdout.")] = None,
) -> None:
    """Fit a species tree to an alignment."""
    from phylocrf.formats.files import atomic_text, check_outputs

    check_outputs([output], [genome, *alignment])
    fitted = phylocrf.build_tree(alignment, genome=genome, target=target, family=substitution_model, rates=rates)
    if output is None:
        print(fitted.newick())
    else:
        with atomic_text(output) as stream:
            print(fitted.newick(), file=stream)
    say(f"fitted a tree of {len(fitted.species)} species")


def conserve(
    *,
    alignment: _Alignments,
    tree: Annotated[str | None, option("NWK", "A tree for its topology, or a PHAST .mod as the neutral model.")] = None,
    genome: _Genome = None,
    target: options.Target = None,
    rho: Annotated[float | None, option("R", "The conserved rate over the neutral one. By default, fitted.")] = None,
    transitions: Annotated[
        tuple[float, float] | None,
        option("MU NU", "The probabilities of leaving and of entering an element. By default, fitted."),
    ] = None,
    elements: Annotated[str | None, option("BED", "Also write the conserved elements.")] = None,
    threads: options.Threads = None,
    output: Annotated[str, options.output("OUT.bw", "Each base's probability of conservation, as bigWig.")],
) -> None:
    """Score conservation with a two-state PhyloHMM."""
    with progress_bar() as progress:
        conservation = phylocrf.conserve(
            alignment,
            output,
            tree=tree,
            elements=elements,
            genome=genome,
            target=target,
            rho=rho,
            transitions=transitions,
            threads=threads,
            progress=progress,
        )
    say(str(conservation))
