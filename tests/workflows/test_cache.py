import hashlib
import json
import os

import pytest

from phylocrf.errors import InputError
from phylocrf.workflows.cache import Steps


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "source").write_text("one")
    return path


def ran(source, setting=1, overwrite=False):
    calls = []
    with Steps(source.parent / "out", ["copy"], [source], overwrite) as steps:
        steps.run(["copy"], [source, setting], lambda path: calls.append(path.write_text(source.read_text())))
    return bool(calls)


def test_a_step_is_redone_only_when_something_changed(source):
    copy = source.parent / "out" / "copy"
    assert ran(source)
    assert not ran(source)
    os.utime(source, (0, 0))
    assert not ran(source)
    source.write_text("two")
    os.utime(source, (0, 0))
    assert ran(source)
    assert ran(source, setting=2)
    copy.unlink()
    assert ran(source, setting=2)
    assert copy.read_text() == "two"


@pytest.mark.parametrize("name", ["copy", "steps.json"])
@pytest.mark.parametrize("after_a_run", [False, True])
def test_a_users_file_is_replaced_only_with_overwrite(source, name, after_a_run):
    (source.parent / "out").mkdir()
    assert not after_a_run or ran(source)
    (theirs := source.parent / "out" / name).write_text("theirs")
    with pytest.raises(InputError, match=f"{name}.*--overwrite"):
        ran(source)
    assert theirs.read_text() == "theirs"
    assert ran(source, overwrite=True)
    assert not ran(source)


def test_a_folder_of_an_older_release_is_ours(source):
    (source.parent / "out").mkdir()
    (source.parent / "out" / "copy").write_text("old")
    ledger = {"copy": {"recipe": "0", "outputs": [hashlib.sha256(b"old").hexdigest()], "seconds": 1.0}}
    (source.parent / "out" / "steps.json").write_text(json.dumps(ledger))
    assert ran(source)


def test_a_folder_takes_one_run_at_a_time(source):
    with Steps(source.parent / "out", [], []), pytest.raises(InputError, match="another run"):
        ran(source)
    assert ran(source)


def test_an_input_is_never_an_output(source):
    with pytest.raises(InputError, match="is an input"):
        Steps(source.parent, ["source"], [f"track={source}"])


def test_inputs_must_be_plain_files_and_are_checked_first(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, problem in (("pipe", "plain file"), ("absent", "no such file")):
        with pytest.raises(InputError, match=problem):
            Steps(tmp_path / "out", [], [tmp_path / name])
    assert not (tmp_path / "out").exists()
