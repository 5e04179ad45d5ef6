import gzip
import random

import numpy as np
import pysam
import pytest

from phylocrf.dataset import Dataset, evidence, track
from phylocrf.errors import InputError
from phylocrf.formats import files
from phylocrf.formats.bigwig import write_bigwig
from phylocrf.genome.region import SPACER, Hint, Span
from tests.formats.made_up import BED, EVIDENCE, GFF3, GTF, JUNCTIONS, bam, table, write

WHOLE = [Span("chr1", 0, 300)]
INTRONS = [(start, end, int(f"{strand}1"), reads) for start, end, strand, reads in JUNCTIONS]


@pytest.fixture
def load(tmp_path, genome):
    def load(*texts, name=""):
        paths = [write(tmp_path / f"evidence{index}", text) for index, text in enumerate(texts)]
        return Dataset.open(genome=genome, evidence=[f"{name}={path}" if name else path for path in paths])

    return load


def records_of(dataset, hint, name="transcripts", spans=WHOLE):
    records = dataset.region(spans).evidence[name].records
    return records[records["hint"] == hint][["start", "end", "strand", "value"]].tolist()


def levels(dataset, hint=Hint.COVERAGE, name="transcripts"):
    result = np.zeros(300)
    for start, end, _, value in records_of(dataset, hint, name):
        result[start:end] += value
    return result


@pytest.mark.parametrize("form", [*EVIDENCE, "bam"])
def test_every_format_gives_the_same_introns(load, tmp_path, form):
    content = bam(tmp_path / "a.bam", EVIDENCE["sam"]).read_bytes() if form == "bam" else EVIDENCE[form]
    dataset = load(content)
    assert records_of(dataset, Hint.INTRON) == INTRONS
    assert dataset.inputs("chr1") == {"transcripts"}
    if form not in ("hints", "star", "junctions"):
        assert records_of(dataset, Hint.COVERAGE)[:3] == [(25, 30, 0, 3), (70, 74, 0, 3), (74, 75, 0, 4)]


def test_files_pool_by_kind_or_name(load):
    dataset = load(EVIDENCE["hints"], GFF3, EVIDENCE["star"], "chr1 0 5 1.5\n")
    assert dataset.tracks == {"genes": "genes", "numbers": "numbers", "transcripts": "transcripts"}
    assert records_of(dataset, Hint.INTRON) == [(*intron[:3], 2 * intron[3]) for intron in INTRONS]
    assert load(GFF3, EVIDENCE["psl"], name="x").tracks == {"x": "transcripts", "x.genes": "genes"}
    with pytest.raises(InputError, match="cannot be called mask"):
        load(GFF3, name="mask")


@pytest.mark.parametrize("text", ["", "# nothing\n", "@SQ\tSN:chr1\tLN:300\n", "psLayout version 3\n"])
def test_an_empty_file_is_a_warning(load, caplog, text):
    assert load(text).tracks == {}
    named = load(text, name="rna")
    assert (named.tracks, named.inputs("chr1"), records_of(named, Hint.INTRON, "rna")) == ({"rna": ""}, set(), [])
    assert "no records" in caplog.text


def random_reads(seed, count):
    rng = random.Random(seed)
    for number in range(count):
        steps = [f"{rng.randint(1, 9)}{rng.choice('M=X')}" + rng.choice(["2D", "1I", "35N", "31N"]) for _ in range(3)]
        flag, cigar = rng.choice([0, 16, 0, 16, 256, 512, 2048]), "3S" + "".join(steps[: rng.randrange(4)]) + "4M"
        tags = ["MD:Z:10", "ZB:B:s,1,2", "NH:i:300", rng.choice(["XS:A:+", "XS:A:-", "ts:A:+", "XS:i:43"])]
        yield f"r{number}", flag, "chr1", rng.randint(1, 150), 60, cigar, "*", 0, 0, "*", "*", *tags


def test_bam_equals_sam_and_pysam(load, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "CHUNK", 100)
    monkeypatch.setattr(evidence, "HELD", 50)
    monkeypatch.setattr(track, "SLAB", 256)
    monkeypatch.setattr(evidence, "MIN_CANONICAL", 0)
    sam = "@SQ\tSN:other\tLN:5\n@SQ\tSN:chr1\tLN:300\n" + table(*random_reads(0, 300))
    path = bam(tmp_path / "a.bam", sam)
    dataset = load(path.read_bytes())
    assert dataset.fingerprint == load(sam).fingerprint
    with pysam.AlignmentFile(str(path)) as opened:
        reads = [read for read in opened if not (read.is_secondary or read.is_qcfail)]
        introns = opened.find_introns(reads)
    depth = np.zeros(300)
    for read in reads:
        depth[read.reference_start : read.reference_end] += 1
    for (start, end), count in introns.items():
        depth[start:end] -= count
    assert np.array_equal(levels(dataset), depth)
    for start, end, _, count in records_of(dataset, Hint.INTRON):
        introns[start, end] -= count
    assert not any(introns.values())


@pytest.mark.parametrize(("flag", "tag", "strand"), [(16, "XS:A:+", 1), (16, "ts:A:+", -1), (16, "XS:i:43", 0)])
def test_tags_give_the_strand_where_there_is_no_motif(load, flag, tag, strand):
    sam = table(("r", flag, "chr1", 1, 60, "5M40N5M", "*", 0, 0, "*", "*", tag))
    assert records_of(load(sam), Hint.INTRON) == [(5, 45, strand, 1)]


def psl(name, matches, strand, sizes, starts, span=(0, 0)):
    return matches, 0, 0, 0, 0, 0, 0, 0, strand, name, 99, 0, 99, "chr1", 300, *span, 2, sizes, "0,5,", starts


def test_psl_keeps_best_hits_and_tells_deletions_from_introns(load):
    rows = [
        psl("a", 8, "+", "5,5,", "74,119,"),
        psl("b", 9, "+", "5,5,", "0,17,"),
        psl("a", 9, "+-", "5,5,", "225,270,"),
    ]
    assert records_of(load(table(*rows)), Hint.INTRON) == [(30, 70, 1, 1)]
    assert records_of(load(table(*((585, *row) for row in rows))), Hint.INTRON) == [(30, 70, 1, 1)]
    with pytest.raises(InputError, match="protein"):
        load(table(psl("p", 10, "++", "5,5,", "10,70,", (10, 85))))


def test_hints_of_each_type(load):
    rows = ["ep 5 9 7.7 - . src=W;mult=7", "dss 31 31 0 + . source=E", "ass 70 70 0 + . a note source=E"]
    rows += ["nonexonpart 1 9 0 . . src=RM", "CDSpart 71 79 0 + 2 src=P", "intron 31 70 0 + . src=P;mult=4"]
    dataset = load(table(*(f"chr1 x {row}" for row in rows)))
    records = {name: found.records.tolist() for name, found in dataset.region(WHOLE).evidence.items()}
    assert records == {
        "transcripts": [(30, 31, Hint.DONOR, 1, 1), (69, 70, Hint.ACCEPTOR, 1, 1), (4, 9, Hint.COVERAGE, -1, 7)],
        "genes": [(30, 70, Hint.INTRON, 1, 4), (70, 79, Hint.CODING, 1, 2)],
    }


def test_gene_tracks_and_their_clipping(load):
    dataset = load(GFF3)
    assert dataset.fingerprint == load(GTF.replace("stop_codon", "other")).fingerprint
    assert records_of(dataset, Hint.START, "genes") == [(20, 23, 1, 1), (277, 280, -1, 1)]
    assert records_of(dataset, Hint.STOP, "genes") == [(124, 127, 1, 1), (173, 176, -1, 1)]
    spans, second = [Span("chr1", 21, 75), Span("chr1", 225, 279)], 54 + SPACER
    assert records_of(dataset, Hint.START, "genes", spans) == []
    assert records_of(dataset, Hint.INTRON, "genes", spans) == [(9, 49, 1, 1), (second + 5, second + 45, -1, 1)]
    exons = [(0, 9, 1, 2), (49, 54, 1, 2), (second, second + 5, -1, 2), (second + 45, second + 54, -1, 2)]
    assert records_of(dataset, Hint.CODING, "genes", spans) == exons


def test_an_aligned_protein_gives_only_the_codons_that_are_there(load):
    dataset = load(table("chr1 miniprot CDS 24 29 9 + 0 Parent=MP1;Rank=1"))
    assert dataset.region(WHOLE).evidence["genes"].records.tolist() == [(23, 29, Hint.CODING, 1, 0)]


def test_each_protein_that_miniprot_aligns_to_a_gene_counts(load):
    rows = [
        row
        for name in ("MP000001", "MP000002")
        for row in (
            "##PAF\tp\t20\t0\t20\t+\tchr1\t300\t20\t124\t60\t60\t0\tcg:Z:3M40U17M",
            f"chr1\tminiprot\tmRNA\t21\t127\t99\t+\t.\tID={name};Rank=1;Identity=0.9000;Target=p 1 20",
            f"chr1\tminiprot\tCDS\t21\t30\t19\t+\t0\tParent={name};Rank=1;Target=p 1 3",
            f"chr1\tminiprot\tCDS\t71\t127\t80\t+\t2\tParent={name};Rank=1;Target=p 4 20",
            f"chr1\tminiprot\tstop_codon\t125\t127\t0\t+\t0\tParent={name};Rank=1",
        )
    ]
    dataset = load("\n".join(["##gff-version 3", *rows]))
    assert records_of(dataset, Hint.INTRON, "genes") == [(30, 70, 1, 2)]
    assert records_of(dataset, Hint.START, "genes") == [(20, 23, 1, 2)]


def test_bedgraph_and_bigwig_agree(load, tmp_path):
    values = np.repeat([0, 1.5, -2, np.nan, 0.25], 60).astype(np.float32)
    write_bigwig(
        tmp_path / "track", {"chr1": 300}, [(Span("chr1", a, a + 100), values[a : a + 100]) for a in (0, 100, 200)]
    )
    bedgraph = (
        "track type=bedGraph\nchr1\t2.4e+02\t3e+02\t0.25\nchr1 60 120 1.5\nchr1\t120\t180\t-2\nchr1\t180\t240\tnan\n"
    )
    for content in (tmp_path / "track").read_bytes(), bedgraph:
        assert np.array_equal(levels(load(content), Hint.NUMBER, "numbers"), np.nan_to_num(values))


def test_depth_follows_the_size_of_the_library():
    rng = np.random.default_rng(0)
    counts = np.concatenate([rng.lognormal(6, 1.5, 4000), rng.lognormal(0, 1, 8000), [1e8]]).astype(int)
    for share in 0.5, 0.1:
        thinned = rng.binomial(counts, share)
        assert track.typical_count(thinned[thinned > 0]) == pytest.approx(share * track.typical_count(counts), rel=0.05)
    assert track.typical_count(counts) < 10_000
    assert track.typical_count(np.ones(50)) == 1


def test_records_that_miss_the_genome_are_counted(load, caplog):
    dataset = load(EVIDENCE["star"] + table(("chr9", 1, 50, 0, 0, 0, 1, 0, 9), ("chr1", 290, 350, 0, 0, 0, 1, 0, 9)))
    assert records_of(dataset, Hint.INTRON) == INTRONS
    assert "1 of 5 records, on unknown sequences" in caplog.text
    assert "1 of 5 records, which run off" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (EVIDENCE["hints"].replace("chr1", "1"), "should 1 be chr1?"),
        (EVIDENCE["hints"].replace("mult=1", "mult=nan"), "line 2: expected a number of reads"),
        (EVIDENCE["star"] + "chr1\t5\n", "line 4: expected a row of SJ.out.tab"),
        (EVIDENCE["sam"] + "r\t0\tchr1\t5\t0\t5Q\t*\n", "line 8: expected a SAM row"),
        ("chr1 0 5 1\nchr1 9 7 1\n", "line 2: expected a bedGraph row"),
        (table(*(("chr1", start, start + 41, 0, 0, 0, 1, 0, 9) for start in range(1, 40))), "shifted"),
        (">chr1\nACGT\n", "short reads, of up to 4 bases: align them with STAR"),
        (b"\x26\xfc\x8f\x88" + b"\0" * 9, "bigWig file is damaged"),
    ],
    ids=range(8),
)
def test_faults(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_a_bam_that_is_cut_short(load, tmp_path):
    content = gzip.decompress(bam(tmp_path / "a.bam", EVIDENCE["sam"]).read_bytes())
    for end in 10, -5:
        with pytest.raises(InputError, match="cut short"):
            load(gzip.compress(content[:end]))


def test_cram_is_read_without_its_reference(load, tmp_path, genome):
    reference = write(tmp_path / "reference.fa", genome.read_text())
    with (
        pysam.AlignmentFile(str(bam(tmp_path / "a.bam", EVIDENCE["sam"]))) as reads,
        pysam.AlignmentFile(str(tmp_path / "a.cram"), "wc", template=reads, reference_filename=str(reference)) as cram,
    ):
        for read in reads:
            read.query_sequence = "A" * read.infer_query_length()
            cram.write(read)
    reference.unlink()
    content = (tmp_path / "a.cram").read_bytes()
    assert load(content).fingerprint == load(EVIDENCE["sam"]).fingerprint
    with pytest.raises(InputError, match="cut short"):
        load(content[:-38])


def test_a_long_cigar_is_read_from_its_tag(load, tmp_path):
    header, cigar = "@SQ\tSN:chr1\tLN:300\n", "5M40N5M" + "1I1P" * 33_000
    long = bam(tmp_path / "a.bam", header + table(("r", 0, "chr1", 26, 60, cigar, "*", 0, 0, "*", "*")))
    tagged = table(("r", 0, "chr1", 26, 60, "10S50N", "*", 0, 0, "*", "*", "CG:B:I,80,643,80"))
    for content in long.read_bytes(), tagged:
        assert records_of(load(content), Hint.INTRON) == [(30, 70, 1, 1)]


def test_wiggle(load):
    wiggle = "track type=wiggle_0\nfixedStep chrom=chr1 start=11 step=5 span=2\n1\n2\nvariableStep chrom=chr1\n31 -4\n"
    assert records_of(load(wiggle), Hint.NUMBER, "numbers") == [(10, 12, 0, 1), (15, 17, 0, 2), (30, 31, 0, -4)]


def test_other_layouts_of_genes_give_the_same_track(load):
    exonerate = [row.split("\t")[:8] for row in GFF3.splitlines()[1:] if "mRNA" not in row]
    exonerate = table(*((row[0], "exonerate:protein2genome", row[2].lower(), *row[3:7], ".", "") for row in exonerate))
    repeats = table("chr1 repeatmasker match_part 1 9 . + . Parent=repeat") * 25_000
    for text in BED, f"Command line: [exonerate]\n{exonerate}-- completed\n", repeats + GFF3:
        assert load(text).fingerprint == load(GFF3).fingerprint
    assert load(repeats).tracks == {}


def test_phases_after_a_frameshift_are_kept(load):
    rows = ["21 30 . + 0 Frameshift=1;", "71 79 . + 1 ", "121 127 . + 1 "]
    dataset = load(table(*(f"chr1 miniprot CDS {row}Parent=p" for row in rows)))
    assert [record[3] for record in records_of(dataset, Hint.CODING, "genes")] == [0, 1, 1]
    assert records_of(dataset, Hint.STOP, "genes") == [(124, 127, 1, 1)]


@pytest.mark.parametrize("kind", ["x nucleotide_to_protein_match", "protein2genome match_part", "x match"])
def test_protein_alignments_without_cds_rows(load, kind):
    dataset = load(table(*(f"chr1 {kind} {span} . + . ID=m;Target=p 1 3" for span in ("22 30", "71 79"))))
    assert records_of(dataset, Hint.INTRON, "genes") == [(30, 70, 1, 1)]
    assert records_of(dataset, Hint.CODING, "genes") == [(21, 30, 1, -1), (70, 79, 1, -1)]


def test_identical_exons_count_as_more_than_one(load):
    dataset = load(table(*(f"chr1 x CDS 24 29 . + 0 Parent=p{number}" for number in range(50))))
    assert records_of(dataset, Hint.CODING, "genes") == [(23, 29, 1, 0)] * 2


def test_only_the_best_long_introns_are_kept_over_a_base(tmp_path, caplog):
    caplog.set_level("INFO")
    genome = write(tmp_path / "genome.fa", ">c\nGT" + "AG" * 3000 + "\n")
    reads = dict.fromkeys((100, *range(2000, 2100, 2)), 1) | {5000: 9}
    star = write(tmp_path / "SJ", table(*(("c", 1, end, 0, 0, 0, count, 0, 9) for end, count in reads.items())))
    kept = Dataset.open(genome=genome, evidence=star).evidence["transcripts"].records["end"]
    assert kept.tolist() == [100, *range(2000, 2062, 2), 5000]
    assert "left out 19 introns" in caplog.text
