import numpy as np
import pytest
from Bio.Align import substitution_matrices

from phylocrf.dataset import Dataset
from phylocrf.dataset.repeats import WithRepeats
from phylocrf.errors import InputError
from phylocrf.formats.files import Source
from phylocrf.formats.repeats import read_repeats
from phylocrf.genome.genes import Gene, Transcript
from phylocrf.genome.genetic_code import CODONS, GeneticCode
from phylocrf.genome.region import MASK, Span
from phylocrf.prediction.transposons import Transposons
from phylocrf.prediction.transposons.domains import CONSENSUS, best_domain
from phylocrf.prediction.window_calls import Call

CODE = GeneticCode.from_ncbi(1)
OUT = """   SW   perc perc perc  query     position in query    matching  repeat       position in repeat
score   div. del. ins.  sequence  begin end   (left)   repeat    class/family begin  end    (left)  ID

  463   1.3  0.6  1.7  c  11  40 (60) C  Gypsy-1  LTR/Gypsy  (0) 463 1 1
   15  10.0  0.0  0.0  c  51  60 (40) +  (CA)n  Simple_repeat  1 10 (0) 2 *
"""
GFF = "##gff-version 3\nc\tEDTA\tGypsy_LTR_retrotransposon\t11\t40\t.\t-\t.\tID=a\n"
GFF += "c\tx\trepeat_region\t51\t60\t.\t.\t.\tID=rDNA\n"
# RepeatMasker's own GFF, with and without a class; then EDTA's of satellites, and with a score for a phase
GFF2 = 'c\tRepeatMasker\tsimilarity\t11\t40\t 9.2\t-\t.\tTarget "Motif:Gypsy-1_LTR" 1 30\n'
GFF2 += 'c\tRepeatMasker\tdispersed_repeat\t51\t60\t10.0\t+\t.\tID=2;Target "Motif:(CA)n" 1 10\n'
SCORED = "c\tRepeatMasker\tLTR/Gypsy\t11\t40\t1.3\t-\t463\tTE_1_INT\n"
SCORED += "c\tEDTA\tsatellite_DNA\t51\t60\t15\t+\t.\tID=a;Classification=Satellite\n"
UCSC = "#bin\tswScore\n585\t463\t13\t6\t17\tc\t10\t40\t-60\t-\tGypsy-1\tLTR\tGypsy\t0\t463\t1\t1\n"
UCSC += "585\t15\t100\t0\t0\tc\t50\t60\t-40\t+\t(CA)n\tSimple_repeat\tSimple_repeat\t1\t10\t0\t2\n"
BED = "c\t10\t40\tGypsy-1#LTR/Gypsy\nc\t50\t60\n"


def protein(seed, length=200):
    return "".join(np.random.default_rng(seed).choice(list("ACDEFGHIKLMNPQRSTVWY"), length))


def call(letters, start, strand="+"):
    bases = "".join(CODONS[CODE.amino_acids.index(letter)] for letter in letters + "*")
    return Call(Gene("", (Transcript("c", strand, ((start, start + len(bases)),)),)), (bases,))


def test_the_score_is_that_of_the_best_stretch_of_a_diagonal():
    blosum, query, best = substitution_matrices.load("BLOSUM62"), protein(0, 25), 0
    for peptide in (peptide for peptides in CONSENSUS.values() for peptide in peptides):
        for shift in range(-len(query), len(peptide)):
            running = 0
            for pair in zip(query[max(-shift, 0) :], peptide[max(shift, 0) :], strict=False):
                running = max(running + blosum[pair], 0)
                best = max(best, running)
    assert best_domain(query)[0] == best


def test_pol_and_its_gag_are_set_aside_and_a_family_stays():
    pol = protein(1) + CONSENSUS["LTR/Copia"][1][:40] + protein(2)
    family = [call(protein(3), start) for start in range(3000, 20_000, 1000)]
    reasons = Transposons(CODE, True, None).reasons([call(protein(4), 0), call(pol, 1000), *family])
    assert reasons == ["upstream of LTR/Copia protein", "LTR/Copia protein", *[""] * len(family)]


def test_a_true_gene_that_is_joined_to_a_transposon_stays():
    [bases] = call(protein(1) + CONSENSUS["LTR/Copia"][1][:40], 0).coding_sequences
    for exons, stays in (((0, 600), (900, 1023)), True), (((0, 100), (400, 1023)), False):
        joined = Call(Gene("", (Transcript("c", "+", exons),)), (bases,))
        assert (Transposons(CODE, True, None).reasons([joined]) == [""]) == stays


@pytest.mark.parametrize("text", [OUT, GFF, GFF2, SCORED, UCSC, BED])
def test_each_format_gives_the_mask_and_the_classes(text, tmp_path):
    (path := tmp_path / "repeats").write_text(text)
    assert list(read_repeats(Source(path))) == [(("c", 10, 40), True), (("c", 50, 60), False)]
    (genome := tmp_path / "genome.fa").write_text(">c\n" + "ACGT" * 20 + "acgt" * 5)
    with Dataset.open(genome=genome) as plain:
        dataset = WithRepeats(plain, path)
        assert MASK in dataset.inputs("c") and dataset.fingerprint != plain.fingerprint
        assert np.flatnonzero(dataset.region([Span("c", 35, 100)]).masked).tolist() == [*range(5), *range(15, 25)]


def test_a_faulty_row_is_named(tmp_path):
    (path := tmp_path / "repeats").write_text(BED + "c\t9\n")
    with pytest.raises(InputError, match="line 3"):
        list(read_repeats(Source(path)))


def test_genes_in_annotated_transposons_go_to_their_file(small, small_model, tmp_path):
    (path := tmp_path / "repeats.bed").write_text(f"{small.test.sequence}\t0\t30000\tDNA/hAT\n")
    options = {"repeats": path, "regions": f"{small.test.sequence}:1-60000", "threads": 1}
    genes = small_model.predict(small.test.genome, **options)
    genes.write(transposons=(aside := tmp_path / "transposons.gff3"))
    assert aside.read_text().count("reason=in an annotated transposon") == len(genes.transposons) > 3
    assert all(gene.end > 30_000 for gene in genes)
    unfiltered = small_model.predict(small.test.genome, filter_transposons=False, **options)
    assert len(unfiltered) == len(genes) + len(genes.transposons)
