"""Inputs on which a model would give wrong genes: each is put right, left out or refused."""

import gzip
import re
from dataclasses import replace

import numpy as np
import pytest

import phylocrf
from phylocrf import InputError
from phylocrf.dataset import Dataset
from phylocrf.formats.genes.read import read_genes
from phylocrf.genome.genetic_code import CODONS, GeneticCode
from phylocrf.genome.region import Region, Span
from phylocrf.grammar.satellites import without_satellites
from phylocrf.model.scoring import RegionFeatures
from phylocrf.model.weight_sets import Correction, WeightSet
from phylocrf.prediction.stop_codons import genetic_code_of
from tests.conftest import ROOT

RANDOM = np.random.default_rng(0)


def letters(half):
    return half.genome.read_text().split()[1]


def fasta(folder, **sequences):
    (path := folder / "genome.fa").write_text("".join(f">{name}\n{text}\n" for name, text in sequences.items()))
    return path


def random_dna(length):
    return "".join(RANDOM.choice(list("ACGT"), length))


def as_bases(text):
    return np.array(["ACGTN".index(letter) for letter in text], np.uint8)


@pytest.mark.parametrize("unit", ["A", "CAG", "TTAGGG", "ATGGCAGGTAAGTTTTGCAG", random_dna(178)])
def test_a_satellite_holds_no_gene(small, small_model, tmp_path, unit):
    genome = fasta(tmp_path, chromosome=letters(small.test)[:20_000] + unit * (30_000 // len(unit)))
    genes = list(small_model.predict(genome))
    assert genes
    assert max(gene.end for gene in genes) < 20_030


def test_a_repeat_of_a_proteins_length_is_kept():
    bases = as_bases(random_dna(2000) + random_dna(27) * 100 + random_dna(2000))
    assert (without_satellites(bases) == bases).all()


def test_no_sequence_blows_up_the_lattice(small_model):
    pieces = ["ATGGCC", "CAGGTC", "AAGGTGAGC", "CTTTTCTTTCAG", "GCC", "GAC", "CCA", "GGC"]  # with no stop in frame
    bases = as_bases("".join(RANDOM.choice(pieces, 60_000)))
    region = Region((Span("open", 0, len(bases)),), bases, bases < 0, np.empty((0, len(bases)), np.uint8))
    sensors = replace(
        small_model.sensors, families={name: small_model.sensors.families[name] for name in ("signals", "lengths")}
    )
    assert len(RegionFeatures(region, sensors).candidates().lattice.sources) < 30 * len(bases) + 2_000_000


def test_no_protein_is_a_few_residues_long(small, small_model, tmp_path):
    text = letters(small.test)
    genome = fasta(tmp_path, **{f"piece{at}": text[at : at + 250] for at in range(0, 100_000, 250)})
    usual, every = (
        [len(protein) for _, protein in small_model.predict(genome, **options).proteins()]
        for options in ({}, {"min_protein_length": 0})
    )
    assert min(every) < 30 <= min(usual)
    assert usual == [length for length in every if length >= 30]


def test_a_hard_mask_is_named(small, small_model, tmp_path):
    genome = fasta(tmp_path, masked=re.sub("[a-z]", "N", letters(small.train)))
    for call in (
        lambda: small_model.predict(genome),
        lambda: phylocrf.check(genome=genome),
        lambda: phylocrf.train(genome=genome),
    ):
        with pytest.raises(InputError, match="hard-masked"):
            call()
    assert len(small_model.predict(genome, force=True))


def test_a_model_that_does_not_fit_is_refused_but_not_on_a_single_locus(small, small_model, tmp_path):
    intronless = Correction((), WeightSet(final={"lengths.intron": -50}))
    provenance = replace(small_model.provenance, composition=(1 / 64,) * 64)
    foreign = replace(small_model, corrections=(*small_model.corrections, intronless), provenance=provenance)
    with pytest.raises(InputError, match="does not fit this genome"):
        foreign.predict(small.test.genome)
    assert len(foreign.predict(small.test.genome, force=True))
    assert foreign.predict(fasta(tmp_path, locus=letters(small.test)[:15_000])).bases == 15_000
    assert len(replace(small_model, provenance=provenance).predict(small.test.genome)) > 30


def test_the_genetic_code_is_told_from_the_genome(small, small_model, tmp_path):
    text = list(letters(small.train).upper())
    for transcript in (gene.transcripts[0] for gene in read_genes(small.train.genes)):
        coding = [at for start, end in transcript.exons for at in range(start, end)][
            :: 1 if transcript.strand == "+" else -1
        ]
        glutamine, changed = (("CAA", "CAG"), "T") if transcript.strand == "+" else (("GTT", "GTC"), "A")
        for first in range(0, len(coding), 3):
            if "".join(text[at] for at in coding[first : first + 3]) in glutamine and RANDOM.random() < 0.9:
                text[coding[first]] = changed
    genome = fasta(tmp_path, ciliate="".join(text))
    for path, number in ((genome, 6), (ROOT / "alignments" / "example" / "test" / "genome.fa.gz", 1)):
        with Dataset.open(genome=path) as dataset:
            assert genetic_code_of(dataset) == number
    with pytest.raises(InputError, match="read through TAA and TAG, as in genetic code 6"):
        phylocrf.train(genome=genome, config={"genetic_code": 1})
    with pytest.raises(InputError, match="read through"):
        replace(small_model, provenance=replace(small_model.provenance, composition=())).predict(genome)


def test_organelles_are_reported_and_left_out(small, small_model, tmp_path, caplog):
    code, text = GeneticCode.from_ncbi(1).amino_acids, letters(small.test)
    genes = ["".join(CODONS[code.index(letter)] for letter in peptide) for peptide in ("WFFGHPEVY", "GYVLPWGQM")]
    genome = fasta(
        tmp_path,
        nuclear=text[:30_000] + genes[0],
        chrM=text[30_000:50_000],
        contig7=genes[0] + text[50_000:70_000] + genes[1],
    )
    assert {gene.sequence for gene in small_model.predict(genome)} == {"nuclear"}
    assert "chrM, contig7" in caplog.text
    assert {gene.sequence for gene in small_model.predict(genome, force=True)} == {"nuclear", "chrM", "contig7"}


def test_no_output_replaces_an_input_and_no_region_is_no_gene(small, small_model, tmp_path):
    genome = fasta(tmp_path, locus=letters(small.test)[:15_000])
    for call in (small_model.predict(genome).write, phylocrf.train(genome=genome).save):
        with pytest.raises(InputError, match="is an input"):
            call(genome)
    assert len(small_model.predict(genome, regions=[])) == 0


def test_a_mammals_pseudogenes_do_not_pass_for_another_code(shared, tmp_path):
    records = gzip.decompress((shared / "data" / "human" / "train" / "genome.fa.gz").read_bytes()).split(b">")[1:]
    (genome := tmp_path / "half.fa").write_bytes(b"".join(b">" + record for record in records[1::2]))
    with Dataset.open(genome=genome) as dataset:
        assert genetic_code_of(dataset) == 1
