from phylocrf.genome.genes import Gene, Transcript
from phylocrf.report.verdict import judge


def genes(length, **fields):
    return [Gene("", (Transcript("c", "+", ((0, length),), **fields),))] * 100


def test_an_ordinary_run_has_nothing_odd():
    verdict = judge(genes(1200, score=0.8), 400_000, ["reads"], None)
    assert not verdict.oddities
    assert "80%" in verdict.sentences[0] and "proteins" in verdict.sentences[-1]


def test_short_unsure_and_partial_genes_are_odd():
    oddities = judge(genes(300, score=0.1, has_stop=False), 400_000, [], 5).oddities
    assert len(oddities) == 3 and "100 amino acids" in oddities[1]
    assert judge([], 1000, [], None).oddities
