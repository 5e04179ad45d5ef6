"""The examples and the reference in the manual."""

import inspect
import re
import runpy
from pathlib import Path

from tests.alignments import GTR, simulated, texts, write_maf, write_mod


def run_examples(page):
    names = {}
    text = (Path(__file__).parents[1] / "docs" / page).read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    return names


def test_the_chain_examples_find_the_loaded_die():
    names = run_examples("chain.md")
    assert 0.4 < names["learned"].emissions_[:, 5].max() < 0.6
    assert all(names[model].score(names["X"], names["y"]) > 0.7 for model in ("crf", "bayesian", "semi"))


def test_the_conservation_examples_write_their_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_maf(tmp_path / "alignment.maf", texts(simulated(GTR, 5000)))
    write_mod(tmp_path / "neutral.mod", GTR)
    assert run_examples("conservation.md")["result"].aligned == 5000
    assert (tmp_path / "conserved.bw").exists() and (tmp_path / "conserved.bed").exists()


def test_the_reference_is_made_from_docstrings_that_name_every_parameter():
    api = runpy.run_path(str(Path(__file__).parents[1] / "docs" / "make_api.py"))
    assert api["PAGE"].read_text() == api["page"](), "run python docs/make_api.py"
    for name, value in api["public"]():
        parameters = () if inspect.isclass(value) else inspect.signature(value).parameters
        assert value.__doc__, name
        assert [word for word in parameters if word != "self" and word not in value.__doc__] == [], name
