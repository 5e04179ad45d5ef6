"""Each feature's kernel against brute force, and each sensor on data with a known answer."""

from itertools import product

import numpy as np
import pytest

from phylocrf.config import load_settings
from phylocrf.formats.newick import parse_tree
from phylocrf.genome import intervals as painting
from phylocrf.genome.genetic_code import NO_CODON, GeneticCode
from phylocrf.genome.region import ABSENT, GAP, SPACER, N, Region, Span
from phylocrf.grammar.pileup import VOTES
from phylocrf.grammar.segments import SLOTS
from phylocrf.grammar.sites import SiteKind
from phylocrf.grammar.strand import both_strands
from phylocrf.phylogeny.informants import InformantTree
from phylocrf.sensors.comparative import codons, gaps, phylogeny
from phylocrf.sensors.comparative.signal_conservation import SignalConservation
from phylocrf.sensors.sensor import FitOptions, Label, Labels
from phylocrf.sensors.sequence import branch_point, content, signals, site_networks
from phylocrf.sensors.sequence.classifier import average, batch_gradients, train_networks
from phylocrf.sensors.sequence.markov import log_conditionals
from phylocrf.sensors.terms import label_marginals
from tests.grammar.test_grammar import base_scores, graph_of, random_text
from tests.reference import informants as plain

CODE = GeneticCode.from_ncbi(1)
RELATIVES = InformantTree(parse_tree("((t:0.1,a:0.1):0.1,(b:0.05,c:0.07):0.2,d:0.6);"), ("t", "c", "a", "d", "b"))


def strands_of(bases, informants=None, lengths=None):
    spans = tuple(Span(str(number), 0, length) for number, length in enumerate(lengths or [len(bases)]))
    rows = np.empty((0, len(bases)), np.uint8) if informants is None else informants
    return both_strands(Region(spans, bases.astype(np.uint8), bases < 0, rows), CODE, RELATIVES)


@pytest.fixture(params=range(4))
def aligned(request):
    random = np.random.default_rng(request.param)
    bases = random.choice(5, 400, p=[0.245] * 4 + [0.02])
    rows = np.where(random.random((4, 400)) < 0.15, random.integers(N + 1, size=(4, 400)), bases)
    for row, start, size, what in zip(*random.integers((4, 400, 6, 2), size=(60, 4)).T, strict=True):
        rows[row, start : start + size] = (GAP, ABSENT)[what]
    rows |= random.choice(4, rows.shape, p=[0.97, 0.01, 0.01, 0.01]) * (rows != ABSENT) << 3
    rows[:, -1] &= 7
    return strands_of(bases, rows.astype(np.uint8))


def test_mirroring_twice_changes_nothing(aligned):
    plus, minus = aligned
    back = strands_of(minus.bases, minus.informants)[1]
    assert (back.bases == plus.bases).all()
    assert (back.informants == plus.informants).all()
    assert (minus.informants[:, :-1] >> 3 == plus.informants[:, -2::-1] >> 3).all()


def test_pileup_and_its_symbols(aligned):
    strand = aligned[0]
    expected = plain.pileup(strand.bases, strand.informants, (RELATIVES.shares() * VOTES).astype(int), 24)
    assert (np.array(strand.pileup) == expected).all()
    symbols = next(gaps.Gaps().terms(strand)).symbols
    shares = [expected[0] / VOTES, *(expected[2:] / np.maximum(expected[0], 1))]
    for level, share in zip(np.unravel_index(symbols, [8] * 4), shares, strict=True):
        assert (level == np.minimum(7 * share + 0.99, 7).astype(int)).all()


def test_close_kin_share_a_vote_and_are_compared_with_each_other():
    c, a, d, b = RELATIVES.shares()
    assert a < b < c < d
    assert RELATIVES.outwards().tolist() == [[1, -1], [3, -1], [0, 3], [2, -1]]


def test_codon_changes_and_their_scores(aligned):
    strand, random = aligned[0], np.random.default_rng(0)
    sensor = codons.Codons(random.integers(4, size=4096).astype(np.uint8), random.integers(-16, 16, 4096) / 8)
    odds, counts = np.zeros(len(strand)), np.zeros((4, len(strand)))
    for at, old, new in plain.codon_changes(strand.bases, strand.informants, RELATIVES.outwards()):
        odds[at] += sensor.log_odds_table[NO_CODON * old + new]
        counts[sensor.classes[NO_CODON * old + new], at] += 1
    by_odds, by_class = sensor.terms(strand)
    assert by_odds.coding["log_odds"][by_odds.symbols, 1] == pytest.approx(odds)
    assert np.array([table[by_class.symbols, 1] for table in by_class.coding.values()]) == pytest.approx(
        counts.clip(0, 3)
    )
    assert counts.sum() > 200


def test_informants_that_keep_lose_or_lack_a_stop():
    rows = np.array(
        [
            ["ACGT-".index(base) + (base == "-") for base in f"ATGCCC{end}CC"]
            for end in ("TAA", "TGA", "TAA", "CAA", "T-A")
        ],
        np.uint8,
    )
    strand, graph = strands_of(rows[0], rows[1:])[0], graph_of("ATGCCCTAACC")
    sensor = SignalConservation(
        tuple(np.zeros((last - first, 65)) for first, last in signals.WINDOWS.values()), np.zeros(4)
    )
    *_, at_stops = sensor.terms(strand)
    shares = RELATIVES.shares()
    assert at_stops.columns(graph.sites[0])[0, :2] == pytest.approx([shares[:2].sum(), shares[2]])


def test_conserved_elements_equal_the_sum_over_state_paths():
    odds, enter, leave = np.array([9.0, 30, 0.2, 12, 40, 1, 25, 0.1]), 0.001, 0.02
    moves, total = np.array([[1 - enter, enter], [leave, 1 - leave]]), 0.0
    for states in map(np.array, product((0, 1), repeat=len(odds))):
        total += (
            (leave, enter)[states[0]] / (enter + leave) * moves[states[:-1], states[1:]].prod() * (odds**states).prod()
        )
    symbols = phylogeny._element_odds(odds, np.arange(len(odds), dtype=np.uint32))
    assert -phylogeny._ELEMENT_ODDS[symbols].sum() == pytest.approx(np.log(total), abs=0.02)


def test_gc_levels_look_at_their_own_sequence_alone():
    random = np.random.default_rng(0)
    first = np.where(random.random(9000) < np.linspace(0.2, 0.8, 9000), 1, random.choice([0, 3, N], 9000))
    levels = content.gc_levels(strands_of(np.concatenate([first, [N] * SPACER, [3] * 50]), lengths=[9000, 50])[0])
    for at in range(0, 9000, 97):
        near = first[max(at - 3000, 0) : at + 3000]
        assert levels[at] == int(np.clip(((near == 1).sum() / (near != N).sum() - 0.3) / 0.04, 0, 8))
    assert not levels[-50:].any()


def test_a_long_intron_tells_no_more_than_a_short_one():
    bases = np.random.default_rng(0).choice(4, 40_000, p=[0.4, 0.1, 0.1, 0.4])
    bases[20_000:] = np.random.default_rng(1).integers(4, size=20_000)
    labels, context = np.repeat([Label.INTRON, Label.INTERGENIC], 20_000), FitOptions(load_settings().code, None)

    def intron_scores(introns):
        tally = content.Content.tally(strands_of(bases)[0], Labels(labels, {SiteKind.DONOR: np.arange(introns)}))
        return content.Content.fit([tally], context).table[:, Label.INTRON]

    assert intron_scores(400).max() > 0.3
    assert intron_scores(400) == pytest.approx(intron_scores(100))
    assert 4 * intron_scores(25) == pytest.approx(intron_scores(100))


def test_a_markov_chain_leans_on_a_shorter_context_where_it_has_no_counts():
    counts = np.zeros((4, 4))
    counts[0] = 90_000, 10_000, 0, 0
    counts[1] = 0, 0, 100_000, 0
    probabilities = np.exp(log_conditionals(counts.ravel(), 10)).reshape(4, 4)
    assert probabilities[0] == pytest.approx([0.9, 0.1, 0, 0], abs=1e-3)
    assert probabilities[3] == pytest.approx([0.45, 0.05, 0.5, 0], abs=1e-3)


def test_window_sums(aligned):
    strand, random = aligned[0], np.random.default_rng(0)
    table, firsts = random.normal(size=(5, 65)), np.arange(-6, len(strand) + 2)
    expected = [sum(table[j, strand.codons[p + j]] for j in range(5) if 0 <= p + j < len(strand)) for p in firsts]
    assert signals._sum_window(strand.codons, firsts, table) == pytest.approx(expected)
    votes, at = strand.codons.astype(np.uint16), np.array([1, 200, 398])
    expected = [[votes[max(p + a, 0) : max(p + b, 0)].sum() for a, b in ((-9, -2), (-2, 1), (1, 30))] for p in at]
    assert site_networks._sum_stretches(votes, at, np.array([-9, -2, 1, 30])).tolist() == expected
    flanks = np.array([np.pad(votes, 90)[p : p + 180] for p in at]).reshape(3, 4, 15, 3)
    assert (site_networks._sum_codon_places(votes, at) == flanks.sum(axis=2).reshape(3, 12)).all()
    offsets = np.arange(-4, 4)
    bags = site_networks._bag(strand.bases, N, at, offsets, (offsets >= 0) * 1, 1.0).reshape(3, 2, 4)
    for position, (before, after) in zip(at, bags, strict=True):
        assert (before == np.bincount(strand.bases[max(position - 4, 0) : position], minlength=5)[:4]).all()
        assert (after == np.bincount(strand.bases[position : position + 4], minlength=5)[:4]).all()


def test_painting():
    random = np.random.default_rng(0)
    (starts, ends), values = np.sort(random.integers(50, size=(2, 12)), axis=0), random.integers(1, 9, 12)
    covers = (starts <= np.arange(50)[:, None]) & (np.arange(50)[:, None] < ends)
    assert painting.paint_sum(50, starts, ends, values) == pytest.approx(covers @ values)
    assert painting.paint_max(50, starts, ends, values) == pytest.approx((covers * values).max(axis=1))
    assert painting.look_up(starts, values, np.arange(50)) == pytest.approx(np.bincount(starts, values, 50))


def test_label_marginals_are_the_derivative_by_a_base_score():
    graph = graph_of(text := random_text(3, 40), partial=True)
    tables, slots = np.random.default_rng(0).normal(0.1, 0.5, (2, len(text), 4)), np.zeros(SLOTS)
    posterior = graph.lattice.posterior(base_scores(graph, tables)[graph.rows], slots)
    found = label_marginals(graph.sites[0], graph.by_strand(graph.by_row(posterior.nodes))[0], len(text))
    for at, label in np.ndindex(len(text), 4):
        nudge = np.zeros_like(tables)
        nudge[0, at, label] = 0.01
        up, down = (
            graph.lattice.posterior(base_scores(graph, tables + by)[graph.rows], slots) for by in (nudge, -nudge)
        )
        assert found[label, at] == pytest.approx((up.log_z - down.log_z) / 0.02, abs=1e-4)


def test_the_branch_point_is_found_at_any_distance():
    random = np.random.default_rng(0)
    bases, acceptors = random.integers(4, size=60_000), np.arange(100, 60_000, 100)
    for acceptor in acceptors:
        at = acceptor - random.integers(20, 30)
        bases[at : at + 6] = 0, 1, 3, 0, 0, 1  # ACTAAC
    strand = strands_of(bases)[0]
    sensor = branch_point.BranchPoint.fit(
        [branch_point.BranchPoint.tally(strand, Labels(bases, {SiteKind.ACCEPTOR: acceptors}))], None
    )
    assert divmod(sensor.odds.argmax(), NO_CODON + 1) == (0b000111, 0b000001)
    assert sensor.places[-24 + 50 - 1 : -15 + 50 + 2].sum() > 0.9


def test_network_gradients_equal_finite_differences():
    random = np.random.default_rng(0)
    parameters = [random.normal(size=shape) for shape in ((5, 6), (2, 3), (6,), (2,))]
    inputs, kept, offsets = random.normal(size=(8, 5)), random.integers(2, size=(8, 6)), random.normal(size=8)
    truth, learns = random.integers(2, size=8), random.integers(2, size=(8, 2))

    def loss():
        first, second, bias, constant = parameters
        logits = ((np.maximum(inputs @ first + bias, 0) * kept).reshape(8, 2, 3) * second).sum(axis=2) + constant
        return (np.logaddexp(0, (logits + offsets[:, None]) * (1 - 2 * truth[:, None])) * learns).sum() / 8

    for parameter, gradient in zip(
        parameters, batch_gradients(parameters, inputs, kept, truth, offsets, learns), strict=True
    ):
        for index in np.ndindex(parameter.shape):
            before = loss()
            parameter[index] += 1e-7
            assert gradient[index] == pytest.approx((loss() - before) / 1e-7, abs=1e-4)


def test_each_network_learns_from_its_own_rows_alone():
    inputs = np.random.default_rng(0).normal(size=(8000, 4)).astype(np.float32)
    rule, half = inputs[:, 0] * inputs[:, 1] > 0, np.arange(8000) % 2 == 0
    one, other = train_networks(inputs, rule == half, np.zeros(8000), np.column_stack([half, ~half]))
    assert np.mean((one(inputs) > 0) == rule) > 0.9
    assert np.mean((other(inputs) > 0) == rule) < 0.1
    assert average([one, other])(inputs) == pytest.approx((one(inputs) + other(inputs)) / 2, abs=1e-4)
