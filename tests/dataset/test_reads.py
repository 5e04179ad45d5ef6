"""Strandedness, the chains of long reads, and reads that are not yet aligned."""

import random

import pytest

from phylocrf.dataset import Dataset
from phylocrf.errors import InputError
from phylocrf.formats.evidence import records
from phylocrf.genome.region import Chain, Hint, Span
from tests.formats.made_up import bam, fasta, table, write

LENGTH = 13_000
# Fifty introns of 100 bases, half on each strand, between exons of 150.
INTRONS = [(250 * number + 150, 250 * number + 250, 1 if number < 25 else -1) for number in range(50)]
HEADER = f"@SQ\tSN:chr1\tLN:{LENGTH}\n"


def make_genome():
    letters = random.Random(0).choices("ACGT", k=LENGTH)
    for start, end, strand in INTRONS:
        letters[start : start + 6], letters[end - 6 : end] = (
            ("GTAAGT", "TTTCAG") if strand > 0 else ("CTGAAA", "ACTTAC")
        )
    return "".join(letters)


LETTERS = make_genome()


@pytest.fixture
def load(tmp_path):
    def load(*contents):
        genome = write(tmp_path / "genome.fa", fasta({"first": "ACGT" * 9, "chr1": LETTERS}))
        paths = [write(tmp_path / f"reads{number}", content) for number, content in enumerate(contents)]
        with Dataset.open(genome=genome, evidence=paths) as dataset:
            return dataset.region([Span("chr1", 0, LENGTH)]).evidence["transcripts"]

    return load


def sam(reads):
    return HEADER + table(*(("r", flag, "chr1", at + 1, 60, cigar, "*", 0, 0, "*", "*") for flag, at, cigar in reads))


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(("plus", "minus"), [(0, 16), (16, 0), (0x91, 0x81), (0x51, 0x41), (0, 0)])
def test_strandedness_is_told_from_the_motifs(load, tmp_path, binary, plus, minus):
    text = sam((plus if strand > 0 else minus, start - 20, "20M100N20M") for start, _, strand in INTRONS)
    found = load(bam(tmp_path / "a.bam", text).read_bytes() if binary else text).records
    expected = [(at, strand) for start, end, strand in INTRONS for at in (start - 20, end)]
    assert sorted(found[found["hint"] == Hint.STRANDED][["start", "strand"]].tolist()) == expected * (plus != minus)
    assert found[found["hint"] == Hint.COVERAGE][["start", "strand"]].tolist() == [(at, 0) for at, _ in expected]


@pytest.mark.parametrize("binary", [False, True])
def test_noisy_chains_pool_across_files_and_batches(load, tmp_path, monkeypatch, caplog, binary):
    caplog.set_level("INFO")
    monkeypatch.setattr(records, "BATCH", 4)
    exact, noisy, stray = "150M100N150M100N150M", "153M101N146M100N150M", "100M40N260M100N150M"
    text = sam([(0, 0, exact), (16, 0, exact), (0, 0, noisy), (0, 0, stray), (0, 100, "50M100N50M")])
    content = bam(tmp_path / "a.bam", text).read_bytes() if binary else text
    assert load(content, content).chains == (Chain(0, 650, ((150, 250), (400, 500)), 1, 6),)
    assert "2 long reads give no chain" in caplog.text


def test_an_assembled_transcript_is_believed(load):
    rows = (f'chr1 StringTie exon {start + 1} {start + 160} . + . transcript_id "t";' for start in (240, 500))
    assert load(table(*rows)).chains == (Chain(240, 660, ((400, 500),), 1, 3),)


@pytest.mark.parametrize("form", [">r\n{0}\n", "@r\n{0}\n+\n{0}\n"])
def test_transcripts_are_aligned(load, form):
    spliced = LETTERS[:150] + LETTERS[250:400] + LETTERS[500:650]
    reverse = spliced[::-1].translate(str.maketrans("ACGT", "TGCA"))
    reads = (spliced, reverse.lower(), spliced.replace("T", "U"), "A" * 400, "")
    assert load("".join(map(form.format, reads))).chains == (Chain(0, 650, ((150, 250), (400, 500)), 1, 3),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("@r\nACGT\n+\nIIII\n", "short reads.*STAR"),
        ("@r\nACGT\n+\nIIII\n@s\nACGT\n+\nII\n", "line 5: expected FASTQ"),
        (f">r\n{'ACGT' * 99}\n>s\nAC7T\n", "line 3: expected bases in this record, and found '7'"),
    ],
)
def test_faults(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)
