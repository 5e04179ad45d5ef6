import numpy as np
import pytest

from phylocrf.genome.region import N, reverse_complement
from phylocrf.genome.words import sampled_words

BASES = np.random.default_rng(0).choice(np.arange(5, dtype=np.uint8), 3000, p=[0.245] * 4 + [0.02])


@pytest.mark.parametrize("length", [5, 14, 18])
def test_a_word_is_the_lower_number_of_its_two_strands(length):
    windows = enumerate(np.lib.stride_tricks.sliding_window_view(BASES, length))
    expected = [
        (at, min(int("".join(map(str, strand)), 4) for strand in (word, reverse_complement(word))))
        for at, word in windows
        if N not in word
    ]
    assert list(zip(*sampled_words(BASES, length, 1), strict=True)) == expected


def test_both_strands_have_the_same_sample():
    every, plus, minus = sampled_words(BASES, one_in=1), sampled_words(BASES), sampled_words(reverse_complement(BASES))
    assert plus[1].tolist() == minus[1][::-1].tolist()
    assert len(plus[1]) == pytest.approx(len(every[1]) / 8, rel=0.2)
