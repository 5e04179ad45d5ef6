"""Whole trainings on a cut of the example."""

import logging
from dataclasses import replace

import numpy as np
import pytest

import phylocrf
from phylocrf.config import load_settings
from phylocrf.dataset import Dataset
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.region import Span
from phylocrf.model.file import encode_model
from phylocrf.prediction import predict_dataset
from phylocrf.training import fit
from phylocrf.training.data import sample
from phylocrf.training.data.completeness import judge
from phylocrf.training.data.copies import Repeats, are_first_copies
from phylocrf.training.data.examples import Example, Screened
from phylocrf.training.sensors import networks
from phylocrf.training.unsupervised.self_training import filled_in
from phylocrf.training.weights.priors import declared, untracked


@pytest.fixture(scope="module")
def data(small, small_model):
    halves = (small.train, small.test)
    train, test = (Dataset.open(genome=half.genome, alignment=half.alignment, tree=small_model.tree) for half in halves)
    with train, test:
        yield train, train.read_genes(small.train.genes), test, test.read_genes(small.test.genes)


def exon_f1(model, data):
    return phylocrf.evaluate(data[3], predict_dataset(model, data[2], threads=1)).exon.f1


def test_the_model_does_not_depend_on_the_threads(small, small_model):
    half = small.train
    model = phylocrf.train(half.genes, genome=half.genome, alignment=half.alignment, tree=small.tree, threads=2)
    assert encode_model(model) == encode_model(small_model)


@pytest.mark.parametrize("preset", ["phylohmm", "ghmm"])
def test_baselines_weigh_log_odds_alone_and_lose_to_the_crf(data, small_model, preset):
    model = fit(*data[:2], load_settings(preset=preset))
    assert set(model.named_weights().values()) == {1.0}
    assert bool(model.informants) == (preset == "phylohmm")
    assert 65 < exon_f1(model, data) < exon_f1(small_model, data)


def test_features_are_switched_off_and_informants_and_genes_chosen(data):
    config = {
        "features": {"gaps": False, "signals": False, "mask": False, "pretrained": False, "flanks": True},
        "informants": ["alyrata"],
        "max_genes": 30,
    }
    model = fit(*data[:2], load_settings(config | {"latent_phylogeny": True}))
    families = {name.partition(".")[0] for name in model.named_weights()}
    assert families == {
        "lengths",
        "content",
        "flanks",
        "branch_point",
        "sites",
        "aligned_sites",
        "codons",
        "latent",
        "kept_signals",
    }
    assert model.informants == ("alyrata",)
    assert 25 < model.provenance.genes <= 30
    assert (model.sensors.families["latent"].branch_weights != 1).all()
    assert exon_f1(model, data) > 60


def test_a_partial_annotation_is_noticed_and_does_little_harm(data, small_model, caplog):
    with caplog.at_level(logging.INFO):
        model = fit(data[0], data[1][::3], load_settings({"features": {"mask": False}}))
    assert "the others are predicted" in caplog.text
    assert 0.2 < model.provenance.completeness < 0.5 < 0.85 < small_model.provenance.completeness
    assert exon_f1(model, data) > exon_f1(small_model, data) - 5


def test_self_training_needs_no_annotation(data):
    model = fit(data[0], None, load_settings({"features": {"mask": False}}))
    assert model.provenance.completeness is None
    assert exon_f1(model, data) > 85


def test_short_or_doubtful_predictions_teach_nothing():
    def predicted(start, length, posterior):
        return Gene("", (Transcript("", "+", ((start, start + length),), exon_posteriors=(posterior,)),))

    genes = [predicted(0, 900, 0.9), predicted(1000, 90, 0.9), predicted(2000, 900, 0.3)]
    example = filled_in(Example(None, ()), genes)
    assert example.genes == (genes[0],)
    assert example.unknown == ((1000, 1090), (2000, 2900))


def test_sequence_without_genes_gives_next_to_none_or_without_the_network_a_refusal(tmp_path):
    (genome := tmp_path / "random.fa").write_text(
        ">r\n" + "".join(np.random.default_rng(0).choice(list("ACGT"), 300_000))
    )
    assert sum(gene.transcripts[0].score > 0.5 for gene in phylocrf.train(genome=genome).predict(genome)) < 3
    with pytest.raises(phylocrf.InputError, match="too little signal"):
        phylocrf.train(genome=genome, config={"features": {"pretrained": False}})


def test_without_the_network_long_frames_are_the_seeds(data):
    model = fit(data[0], None, load_settings({"features": {"mask": False, "pretrained": False}}))
    assert "pretrained" not in model.sensors.families
    assert exon_f1(model, data) > 70


def test_a_single_locus_gives_its_gene(data):
    gene = max(data[1], key=lambda gene: len(gene.transcripts[0].exons))
    span = Span(gene.sequence, gene.start - 300, gene.end + 300)
    found = predict_dataset(fit(data[0], None, load_settings(), spans=[span]), data[0], regions=span)
    assert phylocrf.evaluate([gene], found).exon.recall > 80


def test_spliced_genes_alone_do_not_teach_that_there_are_no_others(data):
    def single(genes):
        return [gene for gene in genes if not gene.transcripts[0].introns]

    model = fit(data[0], [gene for gene in data[1] if gene not in single(data[1])], load_settings())
    assert phylocrf.evaluate(single(data[3]), single(predict_dataset(model, data[2]))).gene.recall > 60


def test_a_kind_of_gene_that_an_annotation_lacks_is_named():
    def gene(number, exons):
        chain = tuple(
            (10_000 * number + 2000 * rank, 10_000 * number + 2000 * rank + 1200 // exons) for rank in range(exons)
        )
        return Gene("", (Transcript("", "+", chain, exon_posteriors=(1,) * exons),))

    spliced, single = [gene(number, 3) for number in range(200)], [gene(number, 1) for number in range(200, 215)]
    assert judge([Example(None, (*spliced, *single))], [spliced + single]).is_complete
    verdict = judge([Example(None, tuple(spliced))], [spliced + single])
    assert verdict.share > 0.9
    assert verdict.lacking == ["single-exon"]
    assert not verdict.is_complete


def test_of_several_copies_one_is_trained_on(tmp_path):
    random = np.random.default_rng(0)
    first, other = random.integers(4, size=(2, 20_000))
    mutated = np.where(random.random(len(first)) < 0.05, (first + 1) % 4, first)
    other[:1000] = first[:1000]  # a shared transposon makes no copy
    sequences = {"first": first, "other": other, "mutated": mutated, "reversed": 3 - first[::-1]}
    (genome := tmp_path / "genome.fa").write_text(
        "".join(f">{name}\n{''.join('ACGT'[base] for base in bases)}\n" for name, bases in sequences.items())
    )
    with Dataset.open(genome=genome) as dataset:
        assert are_first_copies(dataset, [Span(name, 0, 20_000) for name in sequences]).tolist() == [
            True,
            True,
            False,
            False,
        ]


def test_no_usable_gene_is_an_error_with_the_reasons(data):
    partial = [Gene(gene.name, (replace(gene.transcripts[0], has_stop=False),)) for gene in data[1]]
    with pytest.raises(phylocrf.InputError, match=r"no usable gene: \d+ partial"):
        fit(data[0], partial, load_settings())


def test_one_gene_of_one_exon_is_enough_to_run(data):
    gene = next(gene for gene in data[1] if len(gene.transcripts[0].exons) == 1)
    model = fit(data[0], [gene], load_settings(), spans=[Span(gene.sequence, gene.start - 200, gene.end + 200)])
    assert np.isfinite(list(model.named_weights().values())).all()
    assert exon_f1(model, data) > 75


@pytest.mark.parametrize("track", ["splice_sites", "conservation", "a.start", "signals.x"])
def test_a_prior_does_not_depend_on_what_a_track_is_called(track):
    for name in ("junctions:{}.intron_reads_4", "coverage:{}.intron_covered", "predictions:{}.stop"):
        assert declared(name.format(track)) == declared(name.format("plain"))
    assert untracked(f"junctions:{track}.intron_depth_0.1") == "junctions.intron_depth_0.1"


def test_decoys_are_drawn_by_how_much_the_screen_believes_them(monkeypatch):
    monkeypatch.setattr(networks, "_DECOYS", 1000)
    marginals = np.repeat([1, 1e-3, 1e-4], [500, 20_000, 20_000])
    ((drawn, _),) = networks._drawn([Screened(None, (marginals, marginals[:0]))])
    assert drawn.sum() == 1000 + int(marginals.sum())
    assert drawn[:500].all()
    assert drawn[500:20_500].sum() / drawn[20_500:].sum() == pytest.approx(10**0.7, rel=0.2)


def test_high_copy_sequence_is_told_on_either_strand():
    bases = np.random.default_rng(0).integers(4, size=20_000)
    bases[5000:6000], bases[9000:10_000] = bases[1000:2000], 3 - bases[1999:999:-1]
    bases[17_000:18_000] = bases[13_000:14_000]
    repeats = Repeats([bases.astype(np.uint8)], threads=1)
    starts = (1000, 9000, 13_000, 15_000)
    found = [repeats.is_high_copy(0, Gene("", (Transcript("", "+", ((start, start + 900),)),))) for start in starts]
    assert found == [True, True, False, False]


def test_a_large_annotation_is_sampled_between_genes(caplog):
    genes = [Gene("", (Transcript("chr", "+", ((start, start + 3000),)),)) for start in range(0, 10**9, 50_000)]
    with caplog.at_level(logging.INFO):
        loci = sample.loci_around(genes, [Span("chr", 0, 10**9), Span("unannotated", 0, 10**6)], None)
    assert "training on a sample" in caplog.text
    assert 0.99 * sample.MOST_BASES < sum(locus.span.end - locus.span.start for locus in loci) <= sample.MOST_BASES
    assert all(locus.span.sequence == "chr" and locus.span.end % 50_000 > 3000 for locus in loci)
