from dataclasses import replace

import numpy as np
import pytest

from phylocrf.grammar.sites import EXON_ENDS, INTRON_ENDS, NO_SITES, SiteKind
from phylocrf.sensors.running_sums import add_running_sums


@pytest.mark.parametrize("length", [1, 512, 1 << 15, 70_001])
def test_running_sums_equal_their_definition_across_stretches(length):
    random = np.random.default_rng(length)
    plain, by_place = random.integers(9, size=length, dtype=np.uint16), random.integers(5, size=(length, 4), dtype="u1")
    lookups = [(plain, random.normal(size=(9, 4))), (by_place, random.normal(size=(5, 4)))]
    values = lookups[0][1][plain] + lookups[1][1][by_place, np.arange(4)]
    edges = [at for at in (0, 511, 512, 513, 1 << 15, length) if at <= length]
    positions = np.sort([*edges, *random.integers(length, size=40)]).astype(np.int32)
    kinds, phases = (random.integers(most, size=len(positions), dtype=np.uint8) for most in (len(SiteKind), 3))

    scores = np.zeros(len(positions))
    add_running_sums(scores, replace(NO_SITES, positions=positions, kinds=kinds, phases=phases), lookups)
    for score, at, kind, phase in zip(scores, positions.tolist(), kinds, phases.tolist(), strict=True):
        coding = values[np.arange(at), (np.arange(at) - at + phase) % 3].sum()
        assert score == pytest.approx(EXON_ENDS[kind] * coding + INTRON_ENDS[kind] * values[:at, 3].sum(), abs=0.01)
