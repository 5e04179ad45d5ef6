"""A family of features is one file."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from tests.conftest import ROOT

SENSOR = Path(__file__).with_name("purines.py")
SCRIPT = """
import json, sys, phylocrf.sensors.sequence
folder, genome, genes = sys.argv[1:]
phylocrf.sensors.sequence.__path__.append(folder)
models = [phylocrf.train(known, genome=genome) for known in (genes, None)]
models.append(phylocrf.train(genome=genome, config={"features": {"purines": False}}))
models[0].save(folder + "/saved.model")
models[0] = phylocrf.Model.load(folder + "/saved.model")
print(json.dumps([model.named_weights().get("purines.coding") for model in models]))
"""


def test_a_new_file_adds_a_sensor_whose_weight_moves(small, tmp_path):
    shutil.copy(SENSOR, tmp_path)
    command = [sys.executable, "-c", SCRIPT, tmp_path, small.train.genome, small.train.genes]
    supervised, unsupervised, switched_off = json.loads(subprocess.check_output(command, cwd=ROOT))
    assert abs(supervised) > 1e-4
    assert abs(unsupervised) > 1e-4
    assert switched_off is None


def test_the_manual_shows_that_file():
    assert SENSOR.read_text() in (ROOT / "docs" / "architecture.md").read_text()
