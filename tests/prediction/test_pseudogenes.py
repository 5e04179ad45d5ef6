import numpy as np
import pytest
from Bio.Seq import reverse_complement

from phylocrf.dataset import Dataset
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.genetic_code import STANDARD_CODE
from phylocrf.genome.region import Span
from phylocrf.prediction.pseudogenes import Pseudogenes
from phylocrf.prediction.pseudogenes.parents import Parent
from phylocrf.prediction.window_calls import Call, spelled, spliced


def letters(seed, length):
    return "".join(np.random.default_rng(seed).choice(list("ACGT"), length))


# Each codon keeps its amino acid whatever its third base, and none is one change of its first from a stop.
CODING = "ATG" + "".join(np.random.default_rng(0).choice(["GCC", "GTG", "CTC", "ACT", "CCT", "GGT", "CGC"], 200))
CODING += "TAA"
EXONS = [CODING[:150], CODING[150:301], CODING[301:455], CODING[455:]]
TARGET, TAIL = "GATCTGACCTAGTCA", letters(1, 200) + "AATAAA" + letters(2, 15) + "A" * 20


def changed(position, codons=range(5, 200, 12)):
    """With the base at this position of each of these codons changed."""
    bases = list(CODING)
    for at in (3 * codon + position for codon in codons):
        bases[at] = "G" if bases[at] != "G" else "C"
    return "".join(bases)


def gene(name, strand, before, exons, after):
    """A sequence, and the gene on it."""
    bases, intervals = letters(3, 400) + before, []
    for number, exon in enumerate(exons):
        bases += f"GT{letters(number + 10, 80)}AG" * bool(number)
        intervals.append((len(bases), len(bases := bases + exon)))
    bases += after + letters(4, 400)
    if strand == "-":
        bases, intervals = reverse_complement(bases), [(len(bases) - b, len(bases) - a) for a, b in intervals[::-1]]
    return f">{name}\n{bases}\n", Call(Gene("", (Transcript(name, strand, tuple(intervals)),)), ("".join(exons),))


@pytest.fixture(params="+-")
def reason(request, tmp_path):
    def judged(exons, before="", after="", parent=EXONS):
        texts, calls = zip(gene("p", "-", "", parent, ""), gene("c", request.param, before, exons, after), strict=True)
        (path := tmp_path / "genome.fa").write_text("".join(texts))
        with Dataset.open(genome=path) as dataset:
            of_parent, of_copy = Pseudogenes(map(Parent.of, calls), dataset.genome, STANDARD_CODE).reasons(calls)
        assert not of_parent
        return of_copy

    return judged


def test_a_copy_under_no_selection_is_set_aside_and_names_its_parent(reason):
    assert reason([changed(0)]) == "copy of p:401-1258 without 3 introns and with relaxed selection"


def test_a_working_retrogene_stays_even_with_its_tail(reason):
    assert not reason([changed(2)], TARGET + letters(5, 50), TAIL + TARGET)


def test_a_copy_too_young_to_tell_goes_by_its_tail(reason):
    assert not reason([CODING])
    assert reason([CODING], after=TAIL).endswith("with a poly-A tail")
    assert not reason([CODING], after=TAIL + "TTA" * 300)


def test_a_stop_before_the_parents_is_a_broken_frame(reason):
    assert reason([changed(2)[:480] + "TAA"], after=changed(2)[483:]).endswith("with a broken frame")


def test_a_family_stays_whether_it_has_introns_or_not(reason):
    assert not reason([changed(0)[a:b] for a, b in ((0, 150), (150, 301), (301, 455), (455, None))])
    assert not reason([changed(0)], parent=[CODING])
    assert not reason([changed(0)], parent=[CODING[:301], CODING[301:]])


def test_with_no_parent_both_marks_of_an_insertion_are_needed(reason):
    alone = {"parent": [letters(6, 300)]}
    assert reason([CODING], TARGET + letters(5, 50), TAIL + TARGET, **alone).startswith("poly-A tail and target")
    assert not reason([CODING], letters(5, 50), TAIL + TARGET, **alone)
    assert not reason([CODING], TARGET + letters(5, 50), TARGET, **alone)
    for no_target in ("TATTATTATTATTAT", letters(7, 60)):
        assert not reason([CODING], no_target + letters(5, 50), TAIL + no_target, **alone)


def test_a_pseudogene_goes_to_the_file_of_transposons(small, small_model, tmp_path):
    region = f"{small.test.sequence}:1-60000"
    best = (gene.transcripts[0] for gene in small_model.predict(small.test.genome, regions=region, threads=1))
    parent = max((one for one in best if len(one.exons) > 3 and one.coding_length < 2000), key=lambda one: one.score)
    with Dataset.open(genome=small.test.genome) as dataset:
        bases = dataset.bases(Span(parent.sequence, 0, 60_000))
    copy = letters(3, 300) + spliced(parent, bases[parent.start :]) + TAIL + letters(4, 300)
    (genome := tmp_path / "genome.fa").write_text(f">copy\n{copy}\n>{parent.sequence}\n{spelled(bases)}\n")
    genes = small_model.predict(genome, threads=1, force=True)
    [aside] = (one for one in genes.transposons if one.kind == "pseudogene")
    assert aside.gene.sequence == "copy" and all(gene.sequence != "copy" for gene in genes)
    genes.write(transposons=(path := tmp_path / "transposons.gff3"))
    assert "\tpseudogene\t" in path.read_text() and f"reason=copy of {parent.sequence}:" in path.read_text()
