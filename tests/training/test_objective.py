"""The training objective on real sequence: its gradients, and what it counts as known."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from phylocrf.config import load_settings
from phylocrf.dataset import Dataset
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.region import ABSENT, ALIGNMENT, Span
from phylocrf.grammar.segments import BINS, SEGMENT_BETWEEN, Segment
from phylocrf.grammar.sites import CUTS, SiteKind
from phylocrf.model.pretrained import Pretrained
from phylocrf.model.scoring import FINAL, RegionFeatures, Scorer
from phylocrf.sensors.comparative.phylogeny import COLUMN_FEATURES, LatentPhylogeny
from phylocrf.sensors.terms import AtBases, PerBase
from phylocrf.training import fit
from phylocrf.training.context import TrainingContext
from phylocrf.training.data.blocks import Block
from phylocrf.training.data.examples import Example, label_blocks
from phylocrf.training.weights.feature_matrix import FeatureMatrix
from phylocrf.training.weights.fit import Group, likelihood_of
from phylocrf.training.weights.latent import LatentLikelihood
from phylocrf.training.weights.objective import LossSettings
from phylocrf.training.weights.priors import declared
from phylocrf.training.weights.validation import trusted
from tests.reference.parses import trellis_log_z

INPUTS = frozenset({ALIGNMENT})


@pytest.fixture(scope="module")
def locus(small, small_model):
    """Two genes and what lies around them, with sensors that have not seen it."""
    half, sensors = small.test, small_model.sensors.given(INPUTS)
    latent = LatentPhylogeny(sensors.families["phylogeny"].models, None)
    with Dataset.open(genome=half.genome, alignment=half.alignment, tree=small_model.tree) as dataset:
        genes = [gene for gene in dataset.read_genes(half.genes) if len(gene.transcripts[0].exons) > 2][:2]
        span = Span(half.sequence, genes[0].start - 300, genes[1].end + 300)
        block = Block(dataset, small_model.informants, (span,), INPUTS, 0, (2000,))
        yield SimpleNamespace(
            block=block,
            example=label_blocks([block], genes, sensors.code)[0][0],
            sensors=replace(sensors, families=sensors.families | {"latent": latent}),
            context=TrainingContext(load_settings(), Pretrained.load(), sensors.relatives, {}),
        )


def likelihood(locus, example=None):
    features = RegionFeatures(locus.block.region(), locus.sensors)
    matrix = FeatureMatrix.of(
        example or locus.example, features, features.graph(features.candidates().sites, FINAL), FINAL
    )
    objective = likelihood_of(locus.context, locus.sensors, [matrix], FINAL, INPUTS)
    return objective, np.array([declared(name)[0] for name in objective.names]) / 4


def assert_gradient(objective, point, coordinates):
    gradient = objective(point)[1]
    assert np.abs(gradient[coordinates]).max() > 0.1
    for index in coordinates:
        step = 1e-4 * np.eye(len(point))[index]
        slope = (objective(point + step)[0] - objective(point - step)[0]) / 2e-4
        assert gradient[index] == pytest.approx(slope, rel=0.01, abs=0.02)


@pytest.mark.parametrize("loss_settings", [LossSettings(), LossSettings(margin=2, contradiction=4)])
def test_the_gradient_equals_finite_differences(locus, loss_settings):
    objective, point = likelihood(locus)
    assert_gradient(lambda weights: objective(weights, loss_settings), point, list(range(len(point))))


def test_the_gradient_by_branch_weights_equals_finite_differences(locus):
    objective, weights = likelihood(locus)
    latent = LatentLikelihood(locus.context, locus.sensors.families["latent"], objective, LossSettings())
    point = np.append(weights, np.random.default_rng(0).normal(0, 0.1, np.prod(latent.shape)))
    assert_gradient(latent, point, [objective.names.index("latent.conservation"), *range(len(weights), len(point))])


def test_latent_weights_of_one_are_the_fixed_feature_and_no_informant_scores_zero(locus):
    strand, fixed = RegionFeatures(locus.block.region(), locus.sensors).strands[0], locus.sensors.families["phylogeny"]
    weights = np.ones(len(COLUMN_FEATURES))
    expected = next(fixed.terms(strand)).table(weights)
    assert next(LatentPhylogeny(fixed.models, np.ones((3, 6))).terms(strand)).table(weights) == pytest.approx(expected)
    other = next(LatentPhylogeny(fixed.models, np.random.default_rng(0).uniform(0.5, 2, (3, 6))).terms(strand))
    unaligned = (strand.informants == ABSENT).all(axis=0)
    assert unaligned.any()
    assert not other.table(weights)[other.symbols[unaligned]].any()
    assert other.table(weights) != pytest.approx(expected)


def test_prediction_and_training_score_alike(locus):
    objective, point = likelihood(locus)
    graph, scorer = (
        objective.matrices[0].graph,
        Scorer(locus.sensors, FINAL, dict(zip(objective.names, point, strict=True))),
    )
    scores = scorer.node_scores(RegionFeatures(locus.block.region(), locus.sensors), graph)
    assert scores == pytest.approx(objective.scores(objective.matrices[0], point)[graph.rows], abs=1e-4)
    assert scorer.slot_scores == pytest.approx(objective.slot_scores(point))


def test_where_all_is_unknown_nothing_is_learned(locus):
    objective, point = likelihood(locus, Example(locus.block, (), ((0, len(locus.block)),)))
    loss, gradient = objective(point, LossSettings(margin=2))
    assert loss == 0
    assert not gradient.any()


def test_evidence_is_trusted_only_as_far_as_genes_gain(locus, small_model):
    def kept(base, change):
        group = Group(likelihood(locus)[0], {"track": 1}, small_model.named_weights() | base)
        return trusted([group], {"track": {"lengths.intron": change}})[0]["track"]["lengths.intron"] / change

    assert kept({}, 1e-3) == 1
    assert kept({}, -30) < 1
    assert kept({"lengths.intron": -200}, 200) == 1


def test_either_isoform_will_do(locus):
    gene = locus.example.genes[0]
    true = gene.transcripts[0]
    other = replace(true, exons=(true.exons[0], *true.exons[2:]))
    flags = []
    for transcripts in ((true,), (other,), (true, other)):
        example = replace(locus.example, genes=(Gene("", transcripts),))
        flags.append(likelihood(locus, example)[0].matrices[0].agreement)
    assert (flags[2].annotated == flags[0].annotated | flags[1].annotated).all()
    assert not (flags[2].wrong & flags[2].annotated).any()
    assert flags[2].required.sum() <= flags[0].required.sum() - 2


def test_genes_that_the_grammar_cannot_hold_become_unknown(locus):
    first, second = (
        gene.transcripts[0].moved(locus.block.spans[0].sequence, locus.block.spans[0].start)
        for gene in locus.example.genes
    )
    broken = Transcript(second.sequence, second.strand, ((second.start, second.start + 100),))
    genes = [Gene("a", (first,)), Gene("again", (first,)), Gene("b", (broken,))]
    (example,), reasons = label_blocks([locus.block], genes, locus.context.code)
    assert reasons == {"length not a multiple of 3": 1, "overlaps a longer gene": 1}
    assert [gene.name for gene in example.genes] == ["a"]
    assert example.doubts(locus.example.genes[1])


def test_linear_chain_equals_a_per_base_trellis(small):
    with Dataset.open(genome=small.train.genome) as dataset:
        genes = dataset.read_genes(small.train.genes)
        model = fit(dataset, genes, load_settings({"max_genes": 60, "features": {"mask": False}}, "linear-chain"))
        gene = next(gene for gene in genes if gene.strand == "+" and len(gene.transcripts[0].exons) > 2)
        region = dataset.region([Span(gene.sequence, gene.start - 100, min(gene.end + 100, gene.start + 1500))])
    features, scorer = RegionFeatures(region, model.sensors), Scorer(model.sensors, FINAL, model.named_weights())
    plus, minus = features.candidates().sites
    sites = plus.select(~np.isin(plus.kinds, CUTS))
    graph = features.graph((sites, minus.select(minus.kinds == SiteKind.WALL)), FINAL)

    per_base, per_site = np.zeros((len(region), 4)), np.zeros(len(sites))
    for _, _, names, term in (entry for entry in features.terms(FINAL) if entry[0] == 0):
        weights = np.array([scorer.weights.get(name, 0) for name in names])
        if isinstance(term, AtBases):
            per_base += term.table(weights)[term.symbols.reshape(len(region), -1), np.arange(4)]
        elif isinstance(term, PerBase):
            per_base += (weights @ term.values)[[0, 0, 0, 1]]
        else:
            term.add_scores(per_site, sites, weights)
    keys = zip((SiteKind(kind).name.lower() for kind in sites.kinds), sites.positions, sites.phases, strict=True)
    by_site, by_segment = dict(zip(keys, per_site, strict=True)), scorer.slot_scores[::BINS]
    assert np.ptp(scorer.slot_scores.reshape(-1, BINS), axis=1).max() == 0

    expected = trellis_log_z(
        "".join("ACGTN"[base] for base in region.bases),
        {"TAA", "TAG", "TGA"},
        model.sensors.lengths.shortest_intron,
        lambda at, label: per_base[at, label],
        lambda *key: by_site.get(key),
        lambda first, last: (
            by_segment[SEGMENT_BETWEEN[SiteKind[first.upper()], SiteKind[last.upper()]]]
            + (first == "start") * by_segment[Segment.INTERGENIC]
        ),
        by_segment[Segment.INTRON],
    )
    log_z = graph.lattice.posterior(scorer.node_scores(features, graph), scorer.slot_scores).log_z
    assert log_z == pytest.approx(expected + by_segment[Segment.INTERGENIC])
    assert expected > 1
