"""The options that several commands share."""

from typing import Annotated, Any

import typer

from phylocrf.errors import InputError


def option(metavar: str, help: str, *names: str, **limits: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, **limits)


def output(metavar: str, help: str) -> Any:
    return option(metavar, help, "-o", "--output")


Genome = Annotated[str | None, option("FASTA", "The target genome. Without it, the alignment must hold 99% of it.")]
Alignments = Annotated[list[str] | None, option("MAF", "The target aligned to its informants. May be repeated.")]
Tree = Annotated[str | None, option("NWK", "The species tree: Newick, a PHAST .mod file or a Cactus seqFile.")]
Target = Annotated[str | None, option("NAME", "The target's species name in the alignment and the tree.")]
Evidence = Annotated[
    list[str] | None,
    option("[NAME=]FILE", "Junctions, transcripts, another program's genes or a numeric track. May be repeated."),
]
TrainingGenes = Annotated[
    str | None, option("GFF", "Known genes, all or some: GFF3, GTF, BED12, GenBank or EMBL. By default, none.")
]
Informants = Annotated[list[str] | None, option("NAME=FASTA", "A relative's genome. May be repeated.")]
ModelFile = Annotated[str, option("MODEL", "A model that `train` wrote.", "--model")]
Config = Annotated[str | None, option("YAML", "Settings, such as the genetic code or the features to use.")]
Pretrained = Annotated[
    str | None, option("FILE", "What `pretrain` wrote, in place of the network and weights that ship.")
]
MinProteinLength = Annotated[int, option("N", "Leave out shorter proteins, unless evidence supports them.", min=0)]
Force = Annotated[
    bool, typer.Option("--force", help="Go on where the genes are likely to be wrong. It replaces no file.")
]
Threads = Annotated[int | None, option("N", "By default, all the cores that this process may use.", min=1, max=1024)]


def named_files(items: list[str] | None) -> dict[str, str]:
    files: dict[str, str] = {}
    for item in items or ():
        name, _, path = item.partition("=")
        if not name or not path:
            raise InputError(f"expected --informant NAME=FILE, not {item}")
        if name in files:
            raise InputError(f"two informants are named {name}")
        files[name] = path
    return files
