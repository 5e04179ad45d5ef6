import re
import tomllib

import jinja2
import yaml

from phylocrf import __version__
from tests.conftest import ROOT


def test_the_conda_recipe_matches_the_package():
    def load_file_regex(load_file, regex_pattern, from_recipe_dir):
        return re.search(regex_pattern, (ROOT / "recipe" / load_file).read_text())

    def as_for_pip(requirements):
        return {re.sub(r" |-base\b|^python-", "", item) for item in requirements}

    template = jinja2.Template((ROOT / "recipe" / "meta.yaml").read_text())
    recipe = yaml.safe_load(template.render(load_file_regex=load_file_regex, PYTHON="python"))
    package = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project, python = package["project"], "python" + package["project"]["requires-python"]
    assert recipe["package"] == {"name": project["name"], "version": __version__}
    assert as_for_pip(recipe["requirements"]["run"]) == {python, *project["dependencies"]}
    assert as_for_pip(recipe["requirements"]["host"]) == {python, "pip", *package["build-system"]["requires"]}
    assert recipe["build"]["entry_points"] == [" = ".join(script) for script in project["scripts"].items()]
