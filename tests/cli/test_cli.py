import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import phylocrf
from phylocrf.cli import app
from phylocrf.formats.genes.read import read_genes
from phylocrf.formats.newick import parse_tree

PHYLOCRF = [sys.executable, "-m", "phylocrf"]


def files(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            app([str(argument) for argument in arguments], prog_name="phylocrf")
        output = capsys.readouterr()
        assert stop.value.code == status, output.err
        return output

    return run


@pytest.fixture
def predicting(small, small_model_file):
    return ["predict", "--model", small_model_file, "--genome", small.test.genome, "--alignment", small.test.alignment]


def test_every_public_name_is_there_and_is_no_module():
    for _ in range(2):
        assert [getattr(phylocrf, name).__name__ for name in phylocrf.__all__] == phylocrf.__all__


def test_help_and_predict_import_only_what_they_need(predicting):
    def imported(*arguments):
        command = [sys.executable, "-X", "importtime", *PHYLOCRF[1:], *arguments]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
        return {line.split("|")[-1].strip() for line in lines}

    assert not imported("--help") & {"numpy", "numba", "rich"}
    assert not imported(*predicting) & {"Bio", "matplotlib", "dask", "rich", "scipy.optimize"}


def test_train_predict_evaluate_and_inspect(run, small, tmp_path):
    model, genes, half = tmp_path / "model", tmp_path / "genes.gff3", small.train
    inputs = ["--genes", half.genes, "--genome", half.genome, "--alignment", half.alignment, "--tree", small.tree]
    assert "informant  alyrata" in run("check", *inputs).out
    assert not run("train", *inputs, "--target", small.target, "--preset", "phylohmm", "-o", model).out
    assert "phylohmm" in run("inspect", model).out
    predicted = run("predict", "--model", model, "--genome", small.test.genome, "--alignment", small.test.alignment)
    genes.write_text(predicted.out)
    assert f"predicted {len(read_genes(genes))} genes" in predicted.err
    scores = json.loads(run("evaluate", small.test.genes, genes, "--json").out)
    assert scores == phylocrf.evaluate(small.test.genes, genes).as_dict()
    assert scores["nucleotide"]["f1"] > 80


def test_predict_writes_every_output(run, predicting, small, tmp_path):
    outputs = {"-o": "genes.bed", "--proteins": "p.faa", "--cds": "c.fna", "--posteriors": "coding.bw"}
    options = ["--prefix", "At", "--isoforms", "--decode", "viterbi", "--region", f"{small.test.sequence}:1-50000"]
    run(*predicting, *options, *(word for flag, name in outputs.items() for word in (flag, tmp_path / name)))
    assert files(tmp_path) == ["c.fna", "coding.minus.bw", "coding.plus.bw", "genes.bed", "p.faa"]
    rows = [line.split("\t") for line in (tmp_path / "genes.bed").read_text().splitlines()]
    assert (len(rows[0]), rows[0][3]) == (12, "At1.t1")
    assert max(int(row[1]) for row in rows) < 50_000


def test_tree_conserve_and_plot(run, predicting, small, tmp_path):
    maf = small.test.alignment
    assert sorted(parse_tree(run("tree", "--alignment", maf).out).species) == ["aarenosa", "alyrata", "athaliana"]
    fixed = ["--rho", 0.3, "--transitions", 0.02, 0.01, "--elements", tmp_path / "elements.bed"]
    assert "rho 0.3, transitions 0.02,0.01" in run("conserve", "--alignment", maf, *fixed, "-o", tmp_path / "c.bw").err
    plotting = ["plot", *predicting[1:], "--genes", small.test.genes, "--region", f"{small.test.sequence}:9000-20000"]
    run(*plotting, "-o", tmp_path / "locus.png")
    assert (tmp_path / "locus.png").read_bytes().startswith(b"\x89PNG")
    assert "ends in .png" in run(*plotting, "-o", tmp_path / "locus.doc", status=1).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--genome", "absent.fa"], "absent.fa: cannot be read"),
        (["--model", "absent.model"], "absent.model"),
        (["--target", "mouse"], "mouse"),
        (["--region", "chr9"], "region chr9"),
        (["--min-probability", "nan"], "from 0 to 1"),
        (["--work-dir", "/dev/null/work"], "/dev/null/work"),
        (["--genome", "absent.fa", "--proteins", "absent/p.faa"], "absent/p.faa: cannot be written"),
        (["--proteins", "genes.gff3"], "two outputs"),
    ],
)
def test_a_mistake_is_one_line_and_harms_nothing(run, predicting, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (genes := tmp_path / "genes.gff3").write_text("earlier")
    (line,) = run(*predicting, *arguments, "-o", genes, status=1).err.splitlines()
    assert line.startswith("error: ")
    assert message in line
    assert (files(tmp_path), genes.read_text()) == (["genes.gff3"], "earlier")


def test_an_input_is_not_overwritten(run, predicting, small, small_model_file):
    assert "is an input" in run(*predicting, "-o", small_model_file, status=1).err
    training = ["train", "--genes", small.train.genes, "--genome", small.train.genome]
    assert "is an input" in run(*training, "-o", small.train.genes, status=1).err


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_nothing_behind(small_model_file, tmp_path, stop):
    os.mkfifo(pipe := tmp_path / "genome.fa")
    command = [*PHYLOCRF, "predict", "--model", small_model_file, "--genome", pipe, "-o", tmp_path / "genes.gff3"]
    process = subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),  # a shell's background jobs ignore SIGINT
    )
    with pipe.open("w"):  # returns once the command is reading
        process.send_signal(stop)
    assert (process.communicate()[1], process.returncode) == (f"stopped by {stop.name}\n", 128 + stop)
    assert files(tmp_path) == ["genome.fa"]


@pytest.mark.parametrize(
    ("device", "status", "message"),
    [(None, 141, "stopped: the output was closed\n"), ("/dev/full", 1, "error: No space left on device\n")],
)
def test_a_closed_pipe_and_a_full_disk(predicting, tmp_path, device, status, message):
    reading, writing = os.pipe()
    os.close(reading)
    with Path(device).open("w") if device else os.fdopen(writing, "w") as stdout:
        command = [*PHYLOCRF, *predicting, "--proteins", tmp_path / "p.faa"]
        done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)
    assert done.returncode == status
    assert done.stderr.endswith(message.partition(": ")[2])
    assert (len(done.stderr.splitlines()), files(tmp_path)) == (1, [])


def test_kernels_are_kept_where_package_and_home_cannot_be_written(tmp_path):
    (tmp_path / "__pycache__").touch()  # a file in a folder's place stops even root
    (tmp_path / "one.py").write_text("from phylocrf.compiled import kernel\n@kernel\ndef one():\n    return 1\n")
    nowhere = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull, "NUMBA_CACHE_DIR": "", "TMPDIR": str(tmp_path)}
    command = [sys.executable, "-c", "from one import one; print(one(), len(one.stats.cache_hits))"]
    runs = [subprocess.check_output(command, cwd=tmp_path, env=os.environ | nowhere) for _ in range(2)]
    assert runs == [b"1 0\n", b"1 1\n"]
