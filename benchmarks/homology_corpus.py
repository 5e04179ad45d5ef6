"""Build the folders from which `pretrain --inputs` learns the weights of homologs and of other programs' genes.

Only the corpus and the train/ halves go in. It needs AUGUSTUS.
"""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

from Bio import SeqIO
from xopen import xopen

from benchmarks.peers import augustus
from phylocrf.dataset import Dataset
from phylocrf.dataset.annotation import span_bases
from phylocrf.formats.fasta import format_record
from phylocrf.genome.genetic_code import STANDARD_CODE
from phylocrf.genome.rules import coding_bases, codons
from phylocrf.genome.windows import evenly_spread

# Each target, the megabases that are taken of it, and the species whose proteins make each library.
_PAIRS = {
    "Drosophila_melanogaster": (3, [["Drosophila_melanogaster"], ["Daphnia_pulex", "Caenorhabditis_elegans"]]),
    "Caenorhabditis_elegans": (2, [["Caenorhabditis_elegans"]]),
    "Podospora_anserina": (2, [["Aspergillus_fumigatus", "Verticillium_dahliae"], ["Brassica_napus"]]),
    "Plasmodium_knowlesi": (2, [["Plasmodium_falciparum"], ["Plasmodium_knowlesi"]]),
}
# By folder: its set, its megabases, and the set's files by their place in the folder.
_ALIGNMENT = {"alignment.maf.gz": "train/alignment.maf.gz", "tree.nwk": "tree.nwk"}
_SETS = {
    "human": ("human", 18, _ALIGNMENT | {"informant_genes/mm10.gff3.gz": "relatives/mm10.gff3.gz"}),
    "arabidopsis": (
        "arabidopsis",
        3,
        {
            **_ALIGNMENT,
            "informant_genes/aarenosa.gff3.gz": "relatives/aarenosa.gff3.gz",
            "evidence/swissprot.faa.gz": "relatives/swissprot-plants.faa.gz",
            "evidence/miniprot.gff.gz": "relatives/swissprot-plants.train.miniprot.gff.gz",
        },
    ),
    "arabidopsis-unaligned": ("arabidopsis", 3, {"evidence/aarenosa.faa.gz": "relatives/aarenosa.faa.gz"}),
    "aspergillus": (
        "aspergillus",
        1,
        {
            **_ALIGNMENT,
            "evidence/aflavus.faa.gz": "relatives/aflavus.faa.gz",
            "evidence/miniprot.gff.gz": "relatives/aflavus.train.miniprot.gff.gz",
        },
    ),
}


def write_proteins(folders: Iterable[Path], output: Path) -> Path:
    """The translations of the annotated transcripts."""
    output.write_text("".join(record for folder in folders for record in _proteins(folder)))
    return output


def _proteins(folder: Path) -> Iterator[str]:
    with Dataset.open(genome=folder / "genome.fa.gz") as dataset:
        for gene in dataset.read_genes(folder / "genes.gff3.gz"):
            for transcript in gene.transcripts:
                coding = coding_bases(transcript, span_bases(transcript, dataset.genome))[transcript.phase :]
                yield format_record(transcript.name, STANDARD_CODE.letters[codons(coding)].tobytes().decode())


def _start_folder(source: Path, megabases: float, folder: Path) -> None:
    """With sequences from all over the genome, and their genes."""
    (folder / "evidence").mkdir(parents=True)
    names, bases = set(), 0
    with xopen(source / "genome.fa.gz", threads=0) as fasta, (folder / "genome.fa").open("w") as kept:
        records = list(SeqIO.parse(fasta, "fasta"))
        for record in map(records.__getitem__, evenly_spread(len(records))):
            if bases < megabases * 1e6:
                kept.write(format_record(record.id, str(record.seq)))
                names.add(record.id)
                bases += len(record)
    with xopen(source / "genes.gff3.gz", threads=0) as rows:
        (folder / "genes.gff3").write_text("".join(row for row in rows if row.partition("\t")[0] in names))


def build(data: Path, output: Path) -> None:
    for target, (megabases, libraries) in _PAIRS.items():
        _start_folder(data / "corpus" / target, megabases, output / target)
        for species in libraries:
            write_proteins((data / "corpus" / name for name in species), output / target / f"evidence/{species[0]}.faa")
    for folder, (name, megabases, links) in _SETS.items():
        _start_folder(data / name / "train", megabases, output / folder)
        for link, path in links.items():
            (output / folder / link).parent.mkdir(exist_ok=True)
            (output / folder / link).symlink_to(data / name / path)
    augustus("aspergillus", output / "aspergillus/genome.fa", output / "aspergillus/evidence/augustus.gff")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.homology_corpus", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the folder that holds the sets")
    parser.add_argument("output", type=Path, metavar="DIR", help="a new folder")
    arguments = parser.parse_args()
    build(arguments.data.resolve(), arguments.output)
