"""Cutting and stitching, with a stand-in for the model that knows the true genes."""

from itertools import pairwise

import numpy as np
import pytest

from phylocrf.errors import InputError
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.region import Span
from phylocrf.genome.windows import CORE, MARGIN, MAX_REACH, batches, by_sequence, core, resolve, windows
from phylocrf.prediction.stitching import stitch
from phylocrf.prediction.window_calls import Call, WindowCalls


def gene(*exons, strand="+"):
    return Gene("", (Transcript("s", strand, exons),))


def seen_through(span, truth):
    """The exons that are wholly inside a window, as a model would give them: partial where some are not."""
    calls = []
    for (whole,) in (true.transcripts for true in truth):
        if exons := tuple(exon for exon in whole.exons if span.start <= exon[0] and exon[1] <= span.end):
            ends = (exons[0] == whole.exons[0], exons[-1] == whole.exons[-1])[:: 1 if whole.strand == "+" else -1]
            calls.append(Call(Gene("", (Transcript("s", whole.strand, exons, 0, *ends),)), ("",)))
    return WindowCalls(
        span, calls, (np.arange(2 * span.start, 2 * span.end, dtype=np.uint32) >> 9).astype("u1").tobytes()
    )


def stitched(truth, length):
    bridges = []

    def parse(span):
        bridges.append(span)
        return seen_through(span, truth)

    parts = list(stitch((seen_through(span, truth) for span in windows("s", length)), parse, {"s": length}))
    return [call.gene for part in parts for call in part.calls], parts, bridges


@pytest.mark.parametrize("length", [1, CORE, int(1.49 * CORE), int(1.5 * CORE), 7 * CORE + 13])
def test_cores_tile_a_sequence_and_windows_overlap(length):
    cut = windows("s", length)
    cores = [core(window, length) for window in cut]
    assert [span.start for span in cores] + [length] == [0] + [span.end for span in cores]
    assert all(left.end - right.start == 2 * MARGIN for left, right in pairwise(cut))
    assert max(span.end - span.start for span in cores) < 1.5 * CORE


def test_short_sequences_share_a_batch_and_windows_do_not():
    lengths = {f"a{number}": 1000 for number in range(1000)} | {"empty": 0, "long": 3 * CORE, "z": 5}
    made = list(batches(lengths))
    assert [span.sequence for batch in made for span in batch] == [*list(lengths)[:1000], "long", "long", "long", "z"]
    assert [len(batch) for batch in made] == [443, 443, 114, 1, 1, 1, 1]


def test_a_region_needs_only_the_windows_near_it():
    chosen = [span for (span,) in batches({"s": 50 * CORE, "t": CORE}, {"s": [Span("s", 20 * CORE, 20 * CORE + 9)]})]
    assert chosen == windows("s", 50 * CORE)[16:24]


@pytest.mark.parametrize("seed", range(8))
def test_stitching_gives_the_genes_of_the_whole(seed):
    random, truth, at = np.random.default_rng(seed), [], 0
    while at < 5 * CORE:
        steps = np.exp(random.uniform(4, 11.5, 2 * random.integers(1, 12))).astype(int)
        steps[1::2] = 150
        bounds = (at + np.cumsum(steps)).tolist()
        truth.append(gene(*zip(bounds[::2], bounds[1::2], strict=True), strand="+-"[random.integers(2)]))
        at = bounds[-1]
    genes, parts, _ = stitched(truth, at + 1000)
    assert genes == truth
    assert [part.span.start for part in parts] + [at + 1000] == [0] + [part.span.end for part in parts]
    assert b"".join(part.coding for part in parts) == seen_through(Span("s", 0, at + 1000), []).coding


def test_parses_that_agree_need_no_bridge_and_little_is_held():
    truth = [gene((start, start + 900)) for start in range(100, 9 * CORE, 5000)]
    genes, parts, bridges = stitched(truth, 9 * CORE)
    assert (genes, bridges) == (truth, [])
    assert max(part.span.end - part.span.start for part in parts) < MAX_REACH + CORE


@pytest.mark.parametrize("start", [10, CORE - 100, CORE + 5000, 2 * CORE - MARGIN - 50])
def test_a_gene_of_three_megabases_is_whole(start, caplog):
    long = gene((start, start + 30), (start + 3_000_000 - 30, start + 3_000_000), strand="-")
    truth = [long, gene((long.end + 10, long.end + 70))]
    assert stitched(truth, 6 * CORE)[0] == truth
    assert not caplog.records


def test_a_long_intron_that_both_windows_take_for_intergenic_is_found():
    exons = (CORE - 90_000, CORE - 89_700), (CORE + 70_000, CORE + 70_300)

    def parse(span):
        sees_both = span.start < exons[0][0] and exons[1][1] < span.end
        return seen_through(span, [gene(*exons)] if sees_both else [gene(exon) for exon in exons])

    parts = stitch(map(parse, windows("s", 2 * CORE)), parse, {"s": 2 * CORE})
    assert [call.gene for part in parts for call in part.calls] == [gene(*exons)]


def test_a_gene_beyond_the_limit_is_given_in_parts_with_a_warning(caplog):
    genes, _, _ = stitched([gene((100, 130), (7 * CORE + 100_000, 7 * CORE + 100_030))], 8 * CORE)
    assert [(found.start, found.transcripts[0].partial) for found in genes] == [(100, True), (7 * CORE + 100_000, True)]
    assert "is given in parts" in caplog.text


@pytest.mark.parametrize(
    ("region", "span"),
    [
        ("chr1", ("chr1", 0, 5000)),
        ("chr1:1-10", ("chr1", 0, 10)),
        ("chr1:1,001-9,999", ("chr1", 1000, 5000)),
        ("a:1-5", ("a:1-5", 0, 70)),
        ("a:1-5:7-7", ("a:1-5", 6, 7)),
    ],
)
def test_regions_count_from_one(region, span):
    assert resolve(region, {"chr1": 5000, "a:1-5": 70}) == span


@pytest.mark.parametrize("region", ["1", "chr1:", "chr1:5", "chr1:0-10", "chr1:9-8", "chr1:5001-6000", "chr1:a-b"])
def test_a_wrong_region_is_refused(region):
    with pytest.raises(InputError, match=f"region {region}: expected"):
        resolve(region, {"chr1": 5000})


def test_regions_that_touch_are_merged():
    spans = [Span("s", 50, 60), Span("s", 0, 30), Span("s", 10, 20), Span("s", 30, 40), Span("t", 5, 6)]
    assert by_sequence(spans) == {"s": [("s", 0, 40), ("s", 50, 60)], "t": [("t", 5, 6)]}


def test_windows_shrink_as_species_are_added():
    longest = {
        species: max(span.end - span.start for (span,) in batches({"s": 10 * CORE}, species=species))
        for species in (1, 12, 100, 5000)
    }
    assert longest == {1: 1_050_000, 12: 1_050_000, 100: 300_000, 5000: 150_000}
