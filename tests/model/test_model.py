"""A trained model: its file, its symmetry, and what it does with inputs that it has or lacks."""

import gzip
import json
import pickle
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import pytest

import phylocrf
from phylocrf import InputError, Model
from phylocrf.dataset import Dataset
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.region import ABSENT, ALIGNMENT, SPACER, N, Span
from phylocrf.grammar.strand import both_strands
from phylocrf.model.calibration import calibrated, fit_calibration
from phylocrf.model.decoding import Decoding
from phylocrf.model.file import encode_model
from phylocrf.model.weight_sets import WeightSet, as_corrections, weights_for


@pytest.fixture(scope="module")
def given(small, small_model):
    half = small.test
    with Dataset.open(genome=half.genome, alignment=half.alignment, tree=small_model.tree) as dataset:
        region = dataset.region([Span(half.sequence, 0, half.length)], small_model.informants)
        return region, dataset.inputs(half.sequence), dataset.read_genes(half.genes)


def best(parse):
    return [gene.transcripts[0] for gene in parse.genes]


@pytest.mark.parametrize("method", ["viterbi", "posterior"])
def test_the_reverse_complement_gives_the_mirrored_genes(small_model, given, method):
    region, inputs, _ = given
    minus, size = both_strands(region, small_model.code, None)[1], len(region)
    mirror = replace(region, bases=minus.bases, masked=minus.masked, informants=minus.informants)
    forward, backward = (best(small_model.parse(side, inputs, Decoding(method))) for side in (region, mirror))
    assert len(forward) > 30
    for one, other in zip(forward, reversed(backward), strict=True):
        assert one.strand != other.strand
        assert one.exons == tuple((size - end, size - start) for start, end in reversed(other.exons))
        assert one.posterior == pytest.approx(other.posterior, abs=1e-4)


def test_a_sequence_gives_the_same_genes_alone_as_in_a_batch(small, small_model, given):
    _, inputs, genes = given
    with Dataset.open(genome=small.test.genome, alignment=small.test.alignment, tree=small_model.tree) as dataset:
        spans = [
            Span(gene.sequence, start, start + 700) for gene in genes for start in (gene.start + 20, gene.start + 50)
        ]
        parse = partial(small_model.parse, inputs=inputs, decoding=Decoding())
        aligned = [span for span in spans if not dataset.region([span]).blank_inputs()]
        alone = [found for span in aligned for found in best(parse(dataset.region([span], small_model.informants)))]
        together = [
            found.moved("", -(found.start // (700 + SPACER)) * (700 + SPACER))
            for found in best(parse(dataset.region(aligned, small_model.informants)))
        ]
    assert len(alone) > 50
    assert [transcript.exons for transcript in together] == [transcript.exons for transcript in alone]
    assert [transcript.posterior for transcript in together] == pytest.approx(
        [transcript.posterior for transcript in alone], abs=1e-4
    )


def test_an_assembly_gap_leaves_partial_genes(small_model, given):
    region, inputs, genes = given
    bases, cut = region.bases.copy(), []
    for transcript in (gene.transcripts[0] for gene in genes):
        if len(transcript.exons) == 1 and transcript.coding_length > 1000:
            cut.append((transcript.start + transcript.end) // 2)
            bases[cut[-1] : cut[-1] + 50] = N
    found = best(small_model.parse(replace(region, bases=bases), inputs, Decoding()))
    assert len(cut) > 2
    assert sum(
        transcript.partial and (transcript.end in cut or transcript.start - 50 in cut) for transcript in found
    ) >= len(cut)
    assert all((bases[start:end] != N).all() for transcript in found for start, end in transcript.exons)


@pytest.mark.parametrize("length", [1, 2, 5, 40])
def test_tiny_and_unknown_sequences_hold_no_genes(small_model, given, length):
    region, inputs, _ = given
    tiny = replace(
        region,
        spans=(Span("tiny", 0, length),),
        masked=region.masked[:length],
        informants=region.informants[:, :length].copy(),
    )
    for bases in (region.bases[:length], np.full(length, N, np.uint8)):
        assert not small_model.parse(replace(tiny, bases=bases), inputs, Decoding()).genes


def test_isoforms_follow_the_best_transcript(small_model, given):
    plain, rich = (small_model.parse(*given[:2], Decoding(isoforms=on)) for on in (False, True))
    assert best(plain) == best(rich)
    assert any(len(gene.transcripts) > 1 for gene in rich.genes)
    for gene in rich.genes:
        assert len({transcript.exons for transcript in gene.transcripts}) == len(gene.transcripts)
        assert sum(transcript.posterior for transcript in gene.transcripts) <= 1 + 1e-9
        assert all(transcript.partial or transcript.coding_length % 3 == 0 for transcript in gene.transcripts)


def test_without_alignment_or_mask_other_weights_take_over(small_model, given):
    region, _, genes = given
    assert small_model.inputs == {"alignment", "mask"}
    plain = weights_for(small_model.corrections, ()).final
    assert plain.keys() < small_model.named_weights().keys()
    assert not any(name.startswith(("phylogeny", "mask")) for name in plain)
    placed = [
        Gene("", (found.moved(genes[0].sequence, 0),))
        for found in best(small_model.parse(region, frozenset(), Decoding()))
    ]
    assert phylocrf.evaluate(genes, placed).exon.f1 > 80


def test_corrections_add_up_to_the_weights_for_each_set_of_inputs():
    random = np.random.default_rng(0)
    subsets = [frozenset(some) for size in range(4) for some in combinations("abc", size)]
    wanted = {inputs: WeightSet(final=dict(zip("xy", random.normal(size=2), strict=True))) for inputs in subsets}
    for inputs, weights in wanted.items():
        assert weights_for(as_corrections(wanted), inputs).final == pytest.approx(weights.final)


def test_a_window_with_no_alignment_is_parsed_as_if_there_were_none(small_model, given):
    region, inputs, _ = given
    unaligned = replace(region, informants=np.full_like(region.informants, ABSENT))
    assert small_model.parse(unaligned, inputs, Decoding()) == small_model.parse(
        region, inputs - {ALIGNMENT}, Decoding()
    )


def test_calibration_recovers_a_distortion():
    def with_exons(*posteriors):
        return [Transcript("", "+", (), exon_posteriors=posteriors)]

    random = np.random.default_rng(0)
    raw = random.random(5000)
    weights = fit_calibration("exon", with_exons(*raw), random.random(5000) < raw**2)
    assert calibrated(weights, "exon", with_exons(0.2, 0.5, 0.9)) == pytest.approx([0.04, 0.25, 0.81], abs=0.03)
    assert calibrated({}, "exon", with_exons(0.3)) == pytest.approx([0.3])


def test_a_saved_model_predicts_the_same(small_model, small_model_file, given, tmp_path):
    (zipped := tmp_path / "model.gz").write_bytes(gzip.compress(small_model_file.read_bytes(), 1))
    for loaded in (Model.load(small_model_file), Model.load(zipped), pickle.loads(pickle.dumps(small_model))):
        assert encode_model(loaded) == encode_model(small_model)
        assert loaded.parse(*given[:2], Decoding()).genes == small_model.parse(*given[:2], Decoding()).genes
    assert all(word in small_model.describe() for word in ("athaliana", "preset: phylocrf", "content.coding"))


def test_a_file_that_is_no_model_of_ours_is_refused(small_model_file, tmp_path):
    def archive(name, **arrays):
        np.savez_compressed(path := tmp_path / f"{name}.npz", **arrays)
        return path.read_bytes()

    whole = small_model_file.read_bytes()
    newer = json.dumps({"format": "phylocrf model", "version": 99}).encode()
    for content, message in (
        (b"", "not a phylocrf model"),
        (pickle.dumps({}), "not a phylocrf model"),
        (archive("foreign", weights=np.ones(3)), "not a phylocrf model"),
        (whole[: len(whole) // 2], "cut short or damaged"),
        (whole[:5000] + b"\xff\x00" + whole[5002:], "cut short or damaged"),
        (archive("newer", model=np.frombuffer(newer, np.uint8)), "a newer phylocrf made this model"),
        (archive("huge", model=np.zeros(2**28, np.uint8)), "more than the limit"),
    ):
        (path := tmp_path / "bad.model").write_bytes(content)
        with pytest.raises(InputError, match=message):
            Model.load(path)
