import os

import pytest

from phylocrf.errors import InputError
from phylocrf.workflows.cache import Steps


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "source").write_text("one")
    return path


def ran(source, setting=1):
    calls = []
    steps = Steps(source.parent / "out", ["copy"], [source])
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
    copy.write_text("edited")
    assert ran(source, setting=2)
    copy.unlink()
    assert ran(source, setting=2)
    (copy.parent / "steps.json").write_text("{")
    assert ran(source, setting=2)
    assert copy.read_text() == "two"


def test_an_input_is_never_an_output(source):
    with pytest.raises(InputError, match="is an input"):
        Steps(source.parent, ["source"], [f"track={source}"])


def test_inputs_must_be_plain_files_and_are_checked_first(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, problem in (("pipe", "plain file"), ("absent", "no such file")):
        with pytest.raises(InputError, match=problem):
            Steps(tmp_path / "out", [], [tmp_path / name])
    assert not (tmp_path / "out").exists()
