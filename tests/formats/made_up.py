"""Small inputs whose right reading is known."""

import random
from typing import NamedTuple

from phylocrf.genome.genes import Gene, Transcript

_COMPLEMENT = str.maketrans("ACGTacgt", "TGCAtgca")


def reverse_complement(text):
    return text.translate(_COMPLEMENT)[::-1]


def write(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def fasta(sequences):
    return "".join(f">{name}\n{bases}\n" for name, bases in sequences.items())


def table(*rows):
    """Rows with tabs between their columns. In a row given as text, the first eight spaces become tabs."""
    return "".join(
        (row.replace(" ", "\t", 8) if isinstance(row, str) else "\t".join(map(str, row))) + "\n" for row in rows
    )


class Row(NamedTuple):
    name: str
    start: int
    strand: str
    length: int
    text: str

    @property
    def size(self):
        return len(self.text.replace("-", ""))

    def flipped(self):
        start, strand = self.length - self.start - self.size, "-" if self.strand == "+" else "+"
        return self._replace(start=start, strand=strand, text=reverse_complement(self.text))

    def __str__(self):
        return f"s {self.name} {self.start} {self.size} {self.strand} {self.length} {self.text}\n"


def maf(blocks):
    return "##maf version=1\n" + "".join("a score=1\n" + "".join(map(str, block)) + "\n" for block in blocks)


def random_alignment(seed, informants=("mouse", "rat"), length=400):
    """Two sequences of "human", and blocks that tile them."""
    rng = random.Random(seed)
    sequences = {name: "".join(rng.choices("ACGTACGTacgtN", k=length)) for name in ("chr1", "chr2")}
    blocks = []
    for name, bases in sequences.items():
        cuts = [0, *sorted(rng.sample(range(1, length), length // 40)), length]
        for start, end in zip(cuts, cuts[1:], strict=False):  # noqa: RUF007
            gaps = ["-" * rng.choice([0] * 6 + [1, 2, 3, 4]) for _ in range(end - start + 1)]
            text = "".join(gap + base for gap, base in zip(gaps, [*bases[start:end], ""], strict=True))
            block = [Row(f"human.{name}", start, "+", length, text)]
            for species in informants:
                theirs = "".join(letter if rng.random() < 0.7 else rng.choice("ACGtN--") for letter in text)
                if rng.random() < 0.8 and theirs.strip("-"):
                    block.append(Row(f"{species}.s1", rng.randrange(1000), rng.choice("+-"), 9000, theirs))
            blocks.append(block)
    return sequences, blocks


def worse(row):
    return row._replace(name=row.name + "x", text=row.text.translate(str.maketrans("ACGTacgt", "N" * 8)))


def with_status_lines(text):
    extra = "i mouse.s1 N 0 C 0\nq mouse.s1 99\ne rat.s1 0 5 + 9000 I\n# note\np ~~\ns rat"
    return "track name=x\n" + text.replace("s rat", extra)


MAF_DIALECTS = {
    "shuffled": lambda blocks: maf(random.Random(0).sample(blocks, len(blocks))),
    "target on minus": lambda blocks: maf([[row.flipped() for row in block] for block in blocks]),
    "target last": lambda blocks: maf([block[::-1] for block in blocks]),
    "target absent": lambda blocks: maf([block[1:] for block in blocks[:3]] + blocks),
    "each block twice": lambda blocks: maf(blocks + blocks),
    "worse blocks first": lambda blocks: maf([[block[0], *map(worse, block[1:])] for block in blocks] + blocks),
    "worse rows first": lambda blocks: maf([[block[0], *map(worse, block[1:]), *block[1:]] for block in blocks]),
    "paralogues of the target": lambda blocks: maf([[*block, worse(block[0])] for block in blocks]),
    "ancestors": lambda blocks: maf(
        [[b[0]._replace(name="Anc0.c"), b[0]._replace(name="mr.mrrefChr1"), *b] for b in blocks]
    ),
    "EPO ancestors": lambda blocks: maf([[*b, b[0]._replace(name="ancestral_sequences.A_1")] for b in blocks]),
    "hal ancestors": lambda blocks: (
        "# hal (human,(mouse,rat)up);\n" + maf([[*b, b[0]._replace(name="up.c")] for b in blocks])
    ),
    "gap columns": lambda blocks: maf([[row._replace(text=f"-{row.text}--") for row in block] for block in blocks]),
    "gap rows": lambda blocks: maf([[*b, Row("rat.s1", 0, "+", 9000, "-" * len(b[0].text))] for b in blocks]),
    "tabs": lambda blocks: maf(blocks).replace(" ", " \t").replace("\n", " \r\n"),
    "no header or blank lines": lambda blocks: maf(blocks).partition("\n")[2].replace("\n\n", "\n").rstrip(),
    "status lines": lambda blocks: with_status_lines(maf(blocks)),
}
"""Ways to write the same blocks of human, mouse and rat."""

_INTRON = "GTAAGTCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCAG"
_HALF = "C" * 20 + "ATGAAACCCG" + _INTRON + "GGTTTAAAC" + _INTRON + "CCGGGTAA" + "C" * 23
GENOME = {"chr1": _HALF + reverse_complement(_HALF)}
"""A gene of three exons, and its mirror image."""
PLUS = Transcript("chr1", "+", ((20, 30), (70, 79), (119, 127)), name="t1")
MINUS = Transcript("chr1", "-", ((173, 181), (221, 230), (270, 280)), name="t2")
GENES = [Gene("g1", (PLUS,)), Gene("g2", (MINUS,))]
PROTEIN = "MKPGFKPG"

GFF3 = "##gff-version 3\n" + table(
    "chr1 x gene 21 127 . + . ID=g1",
    "chr1 x mRNA 21 127 . + . ID=t1;Parent=g1",
    "chr1 x CDS 21 30 . + 0 Parent=t1",
    "chr1 x CDS 71 79 . + 2 Parent=t1",
    "chr1 x CDS 120 127 . + 2 Parent=t1",
    "chr1 x gene 174 280 . - . ID=g2",
    "chr1 x mRNA 174 280 . - . ID=t2;Parent=g2",
    "chr1 x CDS 174 181 . - 2 Parent=t2",
    "chr1 x CDS 222 230 . - 2 Parent=t2",
    "chr1 x CDS 271 280 . - 0 Parent=t2",
)
GTF = table(
    'chr1 x CDS 21 30 . + 0 gene_id "g1"; transcript_id "t1"; note "a; transcript_id b"; level 2;',
    'chr1 x CDS 71 79 . + 2 gene_id "g1"; transcript_id "t1"; tag "basic"; tag "x";',
    'chr1 x CDS 120 124 . + 2 gene_id "g1"; transcript_id "t1";',
    'chr1 x stop_codon 125 127 . + 0 gene_id "g1"; transcript_id "t1";',
    'chr1 x stop_codon 174 176 . - 0 gene_id "g2"; transcript_id "t2";',
    'chr1 x CDS 177 181 . - 2 gene_id "g2"; transcript_id "t2";',
    'chr1 x CDS 222 230 . - 2 gene_id "g2"; transcript_id "t2";',
    'chr1 x CDS 271 280 . - 0 gene_id "g2"; transcript_id "t2";',
)

BED = table(
    ("chr1", 10, 140, "t1", 0, "+", 20, 127, 0, 3, "20,9,21,", "0,60,109,"),
    ("chr1", 173, 280, "t2", 0, "-", 173, 280, 0, 3, "8,9,10,", "0,48,97,"),
    ("chr1", 0, 9, "noncoding", 0, "+", 9, 9, 0, 1, "9,", "0,"),
)

JUNCTIONS = [(30, 70, "+", 3), (79, 119, "+", 1), (181, 221, "-", 2)]
"""Start, end, strand and reads."""
_READS = [(f"r{start}.{read}", start, end) for start, end, _, reads in JUNCTIONS for read in range(reads)]
EVIDENCE = {
    "hints": table(*(f"chr1 b2h intron {a + 1} {b} 0 . . mult={reads};src=E" for a, b, _, reads in JUNCTIONS)),
    "star": table(*(("chr1", a + 1, b, 0, 0, 0, reads - 1, 1, 9) for a, b, _, reads in JUNCTIONS)),
    "junctions": table(
        *(("chr1", a - 5, b + 5, "j", reads, to, a, b, 0, 2, "5,5", f"0,{b - a + 5}") for a, b, to, reads in JUNCTIONS)
    ),
    "bed": table(
        *(("chr1", a - 5, b + 5, name, 60, "+", a, b, 0, 2, "5,5,", f"0,{b - a + 5},") for name, a, b in _READS)
    ),
    "psl": table(
        *(
            (
                10,
                0,
                0,
                0,
                0,
                0,
                1,
                b - a,
                "-",
                name,
                10,
                0,
                10,
                "chr1",
                300,
                a - 5,
                b + 5,
                2,
                "5,5,",
                "0,5,",
                f"{a - 5},{b},",
            )
            for name, a, b in _READS
        )
    ),
    "sam": "@SQ\tSN:chr1\tLN:300\n"
    + table(
        *((name, 16, "chr1", a - 4, 255, f"2S5M{b - a}N5M", "*", 0, 0, "*", "*", "XS:A:+") for name, a, b in _READS)
    ),
    "assembly": table(
        *(
            f'chr1 StringTie exon {left + 1} {left + 5} . . . transcript_id "{name}";'
            for name, a, b in _READS
            for left in (a - 5, b)
        )
    ),
}
"""The same junctions in every text format."""


def bam(path, sam):
    import pysam

    with (
        pysam.AlignmentFile(str(write(path.with_suffix(".sam"), sam))) as reads,
        pysam.AlignmentFile(str(path), "wb", template=reads) as out,
    ):
        for read in reads:
            out.write(read)
    return path
