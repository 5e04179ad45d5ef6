"""Each reader with a valid input to mutate, for the seeded tests and the fuzzer."""

import gzip
from contextlib import suppress

from phylocrf.dataset import Dataset
from phylocrf.errors import InputError
from phylocrf.evaluation import evaluate
from phylocrf.formats.newick import read_tree
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.genome.region import Span
from tests.formats.made_up import EVIDENCE, GENOME, GFF3, GTF, Row, bam, fasta, maf, write

_TARGET = GENOME["chr1"]
_MAF = maf(
    [
        [
            Row("a.chr1", 18, "+", 300, "CCAT-GAA"),
            Row("b.s", 3, "-", 90, "C-ATTGaN"),
            Row("Anc0.s", 0, "+", 9, "ACGTACGT"),
        ],
        [Row("b.s", 0, "+", 90, "TGGGA"), Row("a.chr1", 24, "+", 300, f"-{_TARGET[24:28]}").flipped()],
    ]
)
_TEXTS = {
    "fasta": ">a one\nACGTN\nacgt\n>b\nRY\n",
    "maf": _MAF,
    "maf-alone": _MAF,
    "gff3": GFF3,
    "gtf": GTF,
    "genes": GFF3,
    "bedgraph": "track x\nchr1\t0\t5\t1.5\nchr1\t9\t20\t-2\n",
    "newick": "(('a b':0.1,b:1e-2)95:0.3,[note]c:1);",
    **EVIDENCE,
}
READERS = (*_TEXTS, "bam")
_CODE = GeneticCode.from_ncbi(1)


class Reader:
    def __init__(self, name, folder):
        self.name, self.path = name, folder / "input"
        self.genome = write(folder / "genome.fa", fasta(GENOME))
        if name == "bam":  # Mutations would not get past the compression.
            self.valid = gzip.decompress(bam(folder / "valid.bam", EVIDENCE["sam"]).read_bytes())
        else:
            self.valid = _TEXTS[name].encode()

    def read(self, content):
        path, genome = write(self.path, content), self.genome
        if self.name == "newick":
            return read_tree(path)
        if self.name in ("gff3", "gtf"):
            with Dataset.open(genome=genome) as dataset:
                genes = dataset.read_genes(path, _CODE)
            return evaluate(genes, genes[:1])
        inputs = {
            "fasta": {"genome": path},
            "maf": {"genome": genome, "alignment": path},
            "maf-alone": {"alignment": path, "partial": True},
        }
        with Dataset.open(**inputs.get(self.name, {"genome": genome, "evidence": path}), code=_CODE) as dataset:
            return dataset.region([Span(name, 0, min(length, 300)) for name, length in dataset.lengths.items()])

    def survive(self, content):
        """Raises if the input leads to anything but a result or an InputError."""
        with suppress(InputError):
            self.read(content)
