"""The lattice against gene syntax spelt out on strings."""

from collections import Counter

import numpy as np
import pytest
from scipy.special import logsumexp

from phylocrf.genome.genetic_code import CODONS, GeneticCode
from phylocrf.genome.region import SPACER, Region, Span
from phylocrf.grammar.candidates import find_sites
from phylocrf.grammar.graph import build_graph
from phylocrf.grammar.paths import GenePaths
from phylocrf.grammar.segments import BINS, SEGMENT_BETWEEN, SLOTS, Segment
from phylocrf.grammar.sites import CUTS, SIGNALS, SiteKind
from phylocrf.grammar.strand import both_strands
from phylocrf.model.decoding import Decoding, decode
from phylocrf.sensors.sequence.signals import motifs
from phylocrf.sensors.terms import AtBases
from tests.reference import parses as plain
from tests.reference.paths import all_paths

SHORTEST_INTRON = 5
STANDARD = GeneticCode.from_ncbi(1)
NONE = np.empty((0, 2), int)


def random_text(seed, words=28):
    motifs = ["ATG", "CAT", "GT", "AC", "AG", "CT", "TAA", "TTA", "TGA", "GC", "TGT", "AGA", "A", "T", "C"]
    return "".join(np.random.default_rng(seed).choice(motifs, words))


def graph_of(*texts, code=STANDARD, horizon=1000, junctions=(NONE, NONE), partial=False):
    bases = np.array(["ACGTN".index(letter) for letter in ("N" * SPACER).join(texts)], np.uint8)
    spans = tuple(Span(str(number), 0, len(text)) for number, text in enumerate(texts))
    region = Region(spans, bases, bases < 0, np.empty((0, len(bases)), np.uint8))
    sites = []
    for strand, introns in zip(both_strands(region, code, None), junctions, strict=True):
        found = find_sites(strand, {kind: motifs(strand, kind) for kind in SIGNALS}, introns, np.empty(0, int))
        sites.append(found if partial else found.select(~np.isin(found.kinds, CUTS)))
    return build_graph(tuple(sites), len(bases), SHORTEST_INTRON, horizon)


def listed(graph):
    """Each path's transcripts."""
    paths = GenePaths(graph, graph.lattice.posterior(np.zeros(len(graph.lattice)), np.zeros(SLOTS)))
    return [
        [paths.transcript(edges) for edges in paths.gene_edges(np.array(path))] for path in all_paths(graph.lattice)
    ]


def chains(transcripts):
    return tuple((transcript.strand, transcript.exons) for transcript in transcripts)


def stops_of(code):
    return {codon for codon, letter in zip(CODONS, code.amino_acids, strict=True) if letter == "*"}


@pytest.mark.parametrize("horizon", [1000, 9, 0])
@pytest.mark.parametrize("number", [1, 2, 6])
def test_each_parse_is_exactly_one_path(number, horizon):
    code, spliced = GeneticCode.from_ncbi(number), 0
    for seed in range(25):
        text = random_text(seed)
        expected = plain.parses(text, stops_of(code), SHORTEST_INTRON)
        assert Counter(map(chains, listed(graph_of(text, code=code, horizon=horizon)))) == Counter(expected)
        spliced += sum(len(exons) > 1 for parse in expected for _, exons in parse)
    assert spliced > 50


@pytest.mark.parametrize("horizon", [1000, 0])
def test_a_junction_of_any_length_counts_once(horizon):
    supported = 0
    for seed in range(25):
        text = random_text(seed)
        pairs = [(a, b) for a in range(len(text)) for b in range(a + 5, len(text))]
        minor = [(a, b) for a, b in pairs if text[a : a + 2] + text[b - 2 : b] == "ATAC"][::3]
        plus = sorted([(a, b) for a, b in pairs if text[a : a + 2] + text[b - 2 : b] == "GTAG"][::2] + minor)
        other = plain.reverse_complement(text)
        minus = [(a, b) for a, b in pairs if other[a : a + 2] + other[b - 2 : b] == "GTAG"][::2]
        held = {"+": plus, "-": [(len(text) - b, len(text) - a) for a, b in minus]}
        junctions = tuple(np.array(introns, int).reshape(-1, 2) for introns in (plus, minus))
        found = listed(graph_of(text, horizon=horizon, junctions=junctions))
        assert Counter(map(chains, found)) == Counter(plain.parses(text, stops_of(STANDARD), SHORTEST_INTRON, minor))
        for transcript in (transcript for parse in found for transcript in parse):
            assert transcript.supported_introns == sum(
                intron in held[transcript.strand] for intron in transcript.introns
            )
            supported += transcript.supported_introns
    assert supported > 100


def base_scores(graph, tables):
    """Row scores from a table of (bases, 4) for each strand."""
    scores = np.zeros(len(graph))
    for side, sites, table in zip(graph.by_strand(scores), graph.sites, tables, strict=True):
        term = AtBases(np.arange(len(table), dtype=np.uint16), {"coding": table[:, :3]}, {"intron": table[:, 3]})
        term.add_scores(side, sites, np.ones(2))
    return scores


@pytest.mark.parametrize("seed", range(12))
def test_scores_posteriors_and_both_decodings_equal_the_list_of_parses(seed):
    text, random = random_text(seed, 32), np.random.default_rng(seed)
    size, tables, by_length = len(text), random.normal(0.1, 0.7, (2, len(text), 4)), random.normal(size=SLOTS)
    slots = by_length * (np.arange(SLOTS) < Segment.CUT_EXON * BINS)

    def score(strand, exons):
        exons = exons if strand == "+" else [(size - end, size - start) for start, end in reversed(exons)]
        table, introns = tables["+-".index(strand)], plain.introns(exons)
        total = sum(table[at, place % 3] for place, at in enumerate(at for exon in exons for at in range(*exon)))
        total += sum(table[a:b, 3].sum() + slots[Segment.INTRON * BINS + b - a] for a, b in introns)
        for rank, (a, b) in enumerate(exons):
            ends = (
                SiteKind.ACCEPTOR if rank else SiteKind.START,
                SiteKind.DONOR if rank < len(introns) else SiteKind.STOP,
            )
            total += slots[SEGMENT_BETWEEN[ends] * BINS + b - a]
        return total

    parses = plain.parses(text, stops_of(STANDARD), SHORTEST_INTRON)
    totals = np.array([sum(score(*gene) for gene in parse) for parse in parses])
    probabilities = np.exp(totals - logsumexp(totals))
    graph = graph_of(text)
    nodes = base_scores(graph, tables)[graph.rows]
    assert graph.lattice.posterior(nodes, slots).log_z == pytest.approx(logsumexp(totals))

    best = decode(graph, nodes, slots, Decoding("viterbi", coding_probability=True))
    assert chains(gene.transcripts[0] for gene in best.genes) == parses[totals.argmax()]
    for transcript in (gene.transcripts[0] for gene in best.genes):
        assert transcript.posterior == pytest.approx(
            probabilities @ [(transcript.strand, transcript.exons) in parse for parse in parses]
        )
    coding, marginals = np.zeros((2, size)), Counter()
    for parse, probability in zip(parses, probabilities, strict=True):
        for exon in framed_exons(parse):
            coding["+-".index(exon[0]), exon[1] : exon[2]] += probability
            marginals[exon] += probability
    assert best.coding == pytest.approx(coding, abs=1e-6)

    def gain(parse):
        return sum(marginals[exon] - Decoding.threshold for exon in framed_exons(parse))

    chosen = chains(gene.transcripts[0] for gene in decode(graph, nodes, slots, Decoding("posterior")).genes)
    assert gain(chosen) == pytest.approx(max(map(gain, parses)), abs=1e-3)


def framed_exons(parse):
    """(strand, start, end, phase, is first, is last) of each exon."""
    for strand, exons in parse:
        passed = 0
        for rank, (start, end) in enumerate(exons if strand == "+" else exons[::-1]):
            yield strand, start, end, passed % 3, rank == 0, rank == len(exons) - 1
            passed += end - start


def test_no_gene_crosses_from_one_sequence_to_the_next():
    texts = random_text(1), random_text(2)
    counts = [len(all_paths(graph_of(text, horizon=9).lattice)) for text in texts]
    assert min(counts) > 3
    assert len(all_paths(graph_of(*texts, horizon=9).lattice)) == counts[0] * counts[1]


@pytest.mark.parametrize("seed", range(6))
def test_partial_genes_are_legal_and_end_at_an_end_or_a_gap(seed):
    text = random_text(seed, 5) + "N" * 10 + random_text(seed + 50, 5)
    edges = {0, text.index("N"), text.rindex("N") + 1, len(text)}
    found = {transcript for parse in listed(graph_of(text, partial=True)) for transcript in parse}
    assert {(transcript.has_start, transcript.has_stop) for transcript in found} > {(False, False)}
    for transcript in found:
        coding = "".join(text[start:end] for start, end in transcript.exons)
        coding = (coding if transcript.strand == "+" else plain.reverse_complement(coding))[transcript.phase :]
        stops = [coding[at : at + 3] in stops_of(STANDARD) for at in range(0, len(coding) - 2, 3)]
        assert "N" not in coding
        assert not any(stops[:-1])
        assert any(stops) == transcript.has_stop
        assert coding.startswith("ATG") or not transcript.has_start
        if not transcript.has_stop:  # it ends at an edge, or at a donor whose intron runs to one
            end = transcript.end if transcript.strand == "+" else transcript.start
            after = text[end : end + 2] if transcript.strand == "+" else plain.reverse_complement(text[end - 2 : end])
            assert end in edges or after in ("GT", "GC")


def test_an_intron_has_no_upper_limit():
    text = "ATGCCCGT" + "T" * 200_000 + "AGCCCTAA"
    parses = map(chains, listed(graph_of(text)))
    assert (("+", ((0, 6), (len(text) - 6, len(text)))),) in parses
