import numpy as np
import pytest

from phylocrf.dataset import Dataset, store
from phylocrf.errors import InputError
from phylocrf.formats import files
from phylocrf.genome.region import MASK, SPACER, N, Span
from tests.formats.made_up import write


def letters(dataset, name):
    region = dataset.region([Span(name, 0, dataset.lengths[name])])
    return "".join("ACGTNacgtn"[base + 5 * masked] for base, masked in zip(region.bases, region.masked, strict=True))


@pytest.mark.parametrize("chunk", [3, 5, 8, 1000])
def test_descriptions_widths_ambiguity_and_empty_records(tmp_path, monkeypatch, caplog, chunk):
    monkeypatch.setattr(files, "CHUNK", chunk)
    path = write(tmp_path / "a.fa", "\n>one a 5'->3' thing\nACGTacg\nt\n\nRYn U \n>empty\n> two\tx\nGG")
    with Dataset.open(genome=path) as dataset:
        assert {name: letters(dataset, name) for name in dataset.lengths} == {"one": "ACGTacgtNNNT", "two": "GG"}
        assert dataset.inputs("two") == {MASK}
    assert "left out 1 records with no sequence" in caplog.text


def test_all_lower_case_is_no_mask(tmp_path):
    with Dataset.open(genome=write(tmp_path / "a.fa", ">one\nacgtNNacgt\n")) as dataset:
        assert letters(dataset, "one") == "ACGTNNACGT"
        assert not dataset.inputs("one")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (">a\nAC\n>b\nAC\n>a x\nAC\n", "line 5: the name a is used twice"),
        (">a\nAC\nGT\nMKLV\n", "line 4: expected DNA, and found 'L'"),
        (">\nAC\n", "line 1: a sequence has no name"),
        ("@read\nACGT\n", "line 1: not FASTA"),
        ("", "no sequence"),
    ],
)
def test_faults(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        Dataset.open(genome=write(tmp_path / "a.fa", text))


def test_spans_are_joined_by_spacers_and_must_lie_on_the_genome(tmp_path):
    with Dataset.open(genome=write(tmp_path / "a.fa", ">a\nACGT\n>b\nTTGA\n")) as dataset:
        region = dataset.region([Span("b", 1, 4), Span("a", 0, 2)])
        assert region.bases.tolist() == [3, 2, 0, *[N] * SPACER, 0, 1]
        for span in Span("a", 2, 5), Span("c", 0, 1):
            with pytest.raises(InputError):
                dataset.region([span])


def test_the_store_equals_an_array(monkeypatch):
    monkeypatch.setattr(store, "SLAB", 64)
    monkeypatch.setattr(store, "NEAR", 8)
    random, plain, sparse = np.random.default_rng(0), np.zeros(2000, np.uint8), store.Store()
    for _ in range(20):
        addresses, lengths = random.integers(1800, size=5), random.integers(1, 150, size=5)
        with sparse.editing(addresses, lengths) as (buffer, starts):
            for address, length, start in zip(addresses, lengths, starts, strict=True):
                buffer[start : start + length] += 1
                plain[address : address + length] += 1
        assert np.array_equal(sparse.read(0, 2000), plain)
    addresses = random.integers(2000, size=300)
    assert np.array_equal(sparse.gather(addresses), plain[addresses])
    sparse.close()
