"""The options that several commands share."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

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
    option("[NAME=]FILE", "Proteins, junctions, transcripts, other genes or a numeric track. May be repeated."),
]
TrainingGenes = Annotated[
    str | None, option("GFF", "Known genes, all or some: GFF3, GTF, BED12, GenBank or EMBL. By default, none.")
]
Informants = Annotated[list[str] | None, option("NAME=FASTA", "A relative's genome. May be repeated.")]
InformantGenes = Annotated[
    list[str] | None,
    option("SPECIES=FILE", "An informant's annotated genes, in any format of --genes. May be repeated."),
]
ModelFile = Annotated[str, option("MODEL", "A model that `train` wrote.", "--model")]
Config = Annotated[str | None, option("YAML", "Settings, such as the genetic code or the features to use.")]
Pretrained = Annotated[
    str | None, option("FILE", "What `pretrain` wrote, in place of the network and weights that ship.")
]
Force = Annotated[
    bool, typer.Option("--force", help="Go on where the genes are likely to be wrong. It replaces no file.")
]
Threads = Annotated[int | None, option("N", "By default, all the cores that this process may use.", min=1, max=1024)]


def _prediction(
    *,
    decode: Annotated[
        Literal["viterbi", "posterior"] | None,
        typer.Option(help="The likeliest parse, or the parse with the likeliest exons, which is the default."),
    ] = None,
    min_probability: Annotated[float, option("P", "Leave out transcripts with a lower score.")] = 0.0,
    min_protein_length: Annotated[
        int, option("N", "Leave out shorter proteins, unless evidence supports them.", min=0)
    ] = 30,
    isoforms: Annotated[bool, typer.Option("--isoforms", help="Add other likely transcripts of each gene.")] = False,
    utrs: Annotated[bool, typer.Option(help="Add the UTRs that reads or transcripts show.")] = True,
    filter_transposons: Annotated[bool, typer.Option(help="Set aside transposons and pseudogenes.")] = True,
    prefix: Annotated[str, option("TEXT", "Genes are named this and a number.")] = "g",
    scheduler: Annotated[str | None, option("ADDRESS", "Send the work to this dask scheduler.")] = None,
    work_dir: Annotated[str | None, option("DIR", "Keep finished windows here, so that a killed run resumes.")] = None,
) -> None:
    """The options of `predict_dataset` that `predict`, `annotate` and `clade` pass on, under its names."""


def _one_genome(
    *,
    regions: Annotated[
        list[str] | None, option("SEQ[:A-B]", "Only the genes that overlap it. May be repeated.", "--region")
    ] = None,
    repeats: Annotated[str | None, option("FILE", "RepeatMasker's .out, GFF or BED, in place of a soft mask.")] = None,
    keep: Annotated[
        str | None, option("GFF", "Genes that come out unchanged. The others are predicted around them.")
    ] = None,
    previous: Annotated[str | None, option("GFF", "An earlier annotation, whose IDs the matching genes keep.")] = None,
    locus_tag: Annotated[
        str | None, option("PREFIX", "The registered prefix, for a feature table or flat file.")
    ] = None,
    organism: Annotated[str | None, option("NAME", "The scientific name, for a flat file.")] = None,
) -> None:
    """Those that hold for one genome alone."""


def _add(options: Callable[..., None], command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command these options, which it takes as its ** argument."""
    named = [one for one in inspect.signature(command).parameters.values() if one.kind is not one.VAR_KEYWORD]
    signature = inspect.Signature([*named, *inspect.signature(options).parameters.values()])
    setattr(command, "__signature__", signature)  # noqa: B010
    command.__annotations__ |= options.__annotations__
    return command


predicting, one_genome = partial(_add, _prediction), partial(_add, _one_genome)


def named_files(items: list[str] | None, flag: str = "--informant") -> dict[str, str]:
    files: dict[str, str] = {}
    for item in items or ():
        name, _, path = item.partition("=")
        if not name or not path:
            raise InputError(f"expected {flag} NAME=FILE, not {item}")
        if name in files:
            raise InputError(f"{flag} names {name} twice")
        files[name] = path
    return files


def annotations(items: list[str] | None) -> dict[str, str]:
    return named_files(items, "--informant-genes")
