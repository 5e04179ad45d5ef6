import pytest
from Bio.Seq import translate

from phylocrf import InputError
from phylocrf.config import Features, load_settings
from phylocrf.genome.genetic_code import CODONS, GeneticCode
from phylocrf.sensors.registry import families


def test_presets_fill_in_what_is_not_said():
    assert load_settings().features.gaps
    assert not load_settings({"features": {"gaps": False}}).features.gaps
    assert not load_settings(preset="linear-chain").features.lengths
    baseline = load_settings({"preset": "linear-chain"}, preset="ghmm")
    assert not (baseline.train_weights or baseline.features.phylogeny or baseline.features.sites)
    assert load_settings(baseline) == baseline


def test_every_family_has_a_switch():
    assert set(Features.__struct_fields__) == set(families()) - {"latent"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rates: 2\nfeatures:\n  gasp: false\n", "line 3: features.gasp: unknown key; did you mean gaps?"),
        ("preset: hmm\n", "line 1: preset: expected one of phylocrf, linear-chain, phylohmm, ghmm, not hmm"),
        ("\nrates: 0\n", "line 2: rates: Expected `int` >= 1"),
        ("rates: 2\nrates: 3\n", "line 2: the key rates is repeated"),
        ("rates: [2\n", "line 2: not YAML"),
        ("- rates\n", "Expected `object`, got `array`"),
        ("preset: ghmm\nfeatures: {gaps: true}\n", "the ghmm preset is generative and cannot use gaps"),
        ("preset: phylohmm\nlatent_phylogeny: true\n", "latent_phylogeny needs train_weights"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (path := tmp_path / "settings.yaml").write_text(text)
    with pytest.raises(InputError) as error:
        load_settings(path)
    assert message in str(error.value)


@pytest.mark.parametrize("text", [b"\xef\xbb\xbfrates: 2\r\nmargin: 1e-1", "rates: 2\nmargin: 0.1\n".encode("utf-16")])
def test_yaml_as_windows_saves_it(tmp_path, text):
    (path := tmp_path / "settings.yaml").write_bytes(text)
    assert load_settings(path) == load_settings({"rates": 2, "margin": 0.1})


def test_genetic_codes():
    assert GeneticCode.from_ncbi(1).amino_acids == "".join(translate(codon) for codon in CODONS)
    assert [GeneticCode.from_ncbi(number).amino_acids.count("*") for number in (1, 2, 6)] == [3, 4, 1]
    for number, message in ((7, "there is no"), (27, "can also stand for amino acids")):
        with pytest.raises(InputError, match=message):
            GeneticCode.from_ncbi(number)
