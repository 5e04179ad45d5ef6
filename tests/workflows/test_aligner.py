import gzip
import logging

import numpy as np
import pytest

from phylocrf.dataset import Dataset
from phylocrf.errors import InputError
from phylocrf.genome import windows
from phylocrf.genome.region import ABSENT, BASE_BITS, GAP, INSERTION_SHIFT, Span
from phylocrf.workflows.aligner import align
from tests.alignments import write_fasta

LENGTH = 30_000


def letters(bases):
    return "".join(np.array(list("ACGT"))[bases])


def mutated(bases, share, seed):
    random = np.random.default_rng(seed)
    return np.where(random.random(len(bases)) < share, bases ^ random.choice([1, 2, 2, 2, 3], len(bases)), bases)


def reverse_complement(text):
    return text[::-1].translate(str.maketrans("ACGT", "TGCA"))


@pytest.fixture
def target(program):
    program("lastal")
    return np.random.default_rng(0).integers(0, 4, LENGTH)


def test_informants_are_aligned_and_merged(target, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(windows, "CORE", 7000)
    monkeypatch.setattr(windows, "MARGIN", 500)
    caplog.set_level(logging.INFO)
    near, far = mutated(target, 0.04, 1), mutated(target, 0.2, 2)
    text = letters(target)
    genome = {"chr.1": text[:12_000].lower() + text[12_000:], "unaligned": "ACGTTGCANNNNAC"}
    informants = {
        "near": {"a|1": letters(near[:5000]) + "GGGGG" + letters(near[5000:9000]) + letters(near[9007:20_000])},
        "far": {"empty": "", "b": reverse_complement(letters(far[2000:5000]) + "CC" + letters(far[5000:]))},
    }
    files = {name: write_fasta(tmp_path / f"-{name} $(x);.fa", records) for name, records in informants.items()}
    more = {"store": tmp_path / "store", "threads": 2}
    shares = align(write_fasta(tmp_path / "t.fa", genome), files, tmp_path / "o.maf.gz", target="t", **more)
    assert shares == pytest.approx({"near": 2 / 3, "far": 28 / 30}, abs=0.01)
    assert "using sparse seeds" in caplog.text and "using dense seeds" in caplog.text

    sources = {
        f"{name}.{key}": text for name, each in (informants | {"t": genome}).items() for key, text in each.items()
    }
    rows = [line.split() for line in gzip.decompress((tmp_path / "o.maf.gz").read_bytes()).decode().splitlines()]
    rows = [row for row in rows if row[:1] == ["s"]]
    for _, source, start, size, strand, length, text in rows:
        sequence = sources[source] if strand == "+" else reverse_complement(sources[source])
        assert (text.replace("-", ""), int(length)) == (sequence[int(start) :][: int(size)], len(sequence))
    assert "".join(row[6] for row in rows if row[1].startswith("t.")).replace("-", "") == "".join(genome.values())

    with Dataset.open(alignment=tmp_path / "store") as dataset:
        found = dataset.region([Span("chr.1", 0, LENGTH)], ["near", "far"]).informants
    assert ((found[0] & BASE_BITS) == near)[:20_000].mean() > 0.999
    assert ((found[1] & BASE_BITS) == far)[2000:].mean() > 0.995
    assert (found[0, 20_050:] == ABSENT).all() and (found[0, 8980:9030] == GAP).sum() == 7
    assert (found[:, 4980:5020] >> INSERTION_SHIFT).sum(axis=1).tolist() == [2, 2]


def test_an_unrelated_informant_is_left_out_and_is_not_enough(target, tmp_path, caplog):
    genome = write_fasta(tmp_path / "t.fa", {"chr": letters(target)})
    stranger = write_fasta(tmp_path / "s.fa", {"chr": letters(np.random.default_rng(5).integers(0, 4, 5000))})
    with pytest.raises(InputError, match="no informant aligns"):
        align(genome, {"stranger": stranger}, tmp_path / "o.maf")
    assert "stranger is left out" in caplog.text
    assert not (tmp_path / "o.maf").exists()


@pytest.mark.parametrize(
    ("informants", "message"),
    [
        ({}, "at least one informant"),
        ({"A. lyrata": "t.fa"}, "cannot name the species"),
        ({"target": "t.fa"}, "names both"),
        ({"a": "absent.fa"}, "absent.fa: cannot be read"),
        ({"a": "o.maf"}, "is an input"),
        ({"a": "t.fa"}, "apt install last-align"),
    ],
)
def test_what_cannot_work_is_refused_at_once(tmp_path, monkeypatch, informants, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "")
    write_fasta(tmp_path / "t.fa", {"chr": "ACGT"})
    (tmp_path / "o.maf").write_text("kept")
    with pytest.raises(InputError, match=message):
        align("t.fa", informants, "o.maf")
    assert (tmp_path / "o.maf").read_text() == "kept"
