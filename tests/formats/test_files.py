import bz2
import gzip
import lzma
import os
import threading
from pathlib import Path

import pysam
import pytest

from phylocrf.errors import InputError
from phylocrf.formats import files
from phylocrf.formats.files import Source, atomic, atomic_text, check_outputs, split_name
from tests.formats.made_up import write

TEXT = b"first\n\nthird line\nlast\n"
FORMS = {
    "plain": lambda text: text,
    "windows": lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
    "carriage returns": lambda text: text.replace(b"\n", b"\r"),
    "no last newline": lambda text: text[:-1],
    "gzip": gzip.compress,
    "several gzip members": lambda text: gzip.compress(text[:8]) + gzip.compress(text[8:]) + gzip.compress(b""),
    "xz": lzma.compress,
    "bzip2": bz2.compress,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("chunk", [3, 4, 1000])
def test_every_form_gives_the_same_lines_from_a_file_or_a_pipe(tmp_path, monkeypatch, form, chunk):
    monkeypatch.setattr(files, "CHUNK", chunk)
    out, into = os.pipe()
    os.write(into, FORMS[form](TEXT))
    os.close(into)
    for path in write(tmp_path / "input", FORMS[form](TEXT)), f"/dev/fd/{out}":
        assert list(Source(path).lines()) == [(1, "first"), (2, ""), (3, "third line"), (4, "last")]
    os.close(out)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(TEXT * 99)[:-12], "cut short"),
        (lzma.compress(TEXT)[:-20], "cut short"),
        (gzip.compress(TEXT)[:10] + b"\xff" * 30, "cannot be read"),
        (TEXT.decode().encode("utf-16"), "UTF-16"),
        (gzip.compress(b"x" * (files.MAX_LINE + 1), 1), "longer than the limit"),
    ],
    ids=range(5),
)
def test_unreadable_content(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        list(Source(write(tmp_path / "input", content)).lines())


def test_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"absent\.fa: cannot be read: No such file"):
        Source(tmp_path / "absent.fa")


def test_a_name_is_split_off_unless_the_file_has_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "k=3.bam", "")
    assert split_name("rna=a/b=c.bam") == ("rna", "a/b=c.bam")
    assert split_name("k=3.bam") == (None, "k=3.bam")
    assert split_name("runs/k=4.bam") == (None, "runs/k=4.bam")


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, fault):
    path = write(tmp_path / "out.gff3", "old")
    with pytest.raises((KeyboardInterrupt, InputError)), atomic_text(path) as stream:
        stream.write("new")
        raise fault
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_writing_follows_a_link_keeps_the_mode_and_compresses(tmp_path):
    real = write(tmp_path / "real", "old")
    real.chmod(0o640)
    (tmp_path / "link.gz").symlink_to(real)
    with atomic_text(tmp_path / "link.gz") as stream:
        stream.write("new")
    assert gzip.decompress(real.read_bytes()) == b"new"
    assert real.stat().st_mode & 0o777 == 0o640


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe, received = tmp_path / "pipe", []
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: received.append(pipe.read_text()), daemon=True)
    reader.start()
    with atomic(pipe) as draft:
        draft.write_text("genes")
    reader.join()
    assert received == ["genes"]
    assert pipe.is_fifo()


def test_a_descriptor_keeps_what_was_written_before(tmp_path):
    with write(tmp_path / "log", "before ").open("a") as log, atomic_text(f"/dev/fd/{log.fileno()}") as stream:
        stream.write("after")
    assert (tmp_path / "log").read_text() == "before after"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk():
    with pytest.raises(InputError, match="No space left"), atomic_text("/dev/full") as stream:
        stream.write("genes")


def test_outputs_are_checked_beforehand(tmp_path):
    source = write(tmp_path / "in.gff3", "x")
    (tmp_path / "alias").hardlink_to(source)
    for outputs, message in [
        ([tmp_path / "alias"], "is an input"),
        ([tmp_path], "is a folder"),
        ([tmp_path / "absent" / "out"], "No such file"),
        ([tmp_path / "out", None, tmp_path / "out"], "two outputs"),
    ]:
        with pytest.raises(InputError, match=message):
            check_outputs(outputs, [None, f"track={source}"])
    check_outputs([tmp_path / "out", "/dev/null", "/dev/null"], [source])
    assert len(list(tmp_path.iterdir())) == 2


def test_content_and_not_the_name_tells_the_compression(tmp_path):
    for name, content in ("plain.gz", TEXT), ("gzip.xz", gzip.compress(TEXT)):
        assert b"".join(Source(write(tmp_path / name, content)).chunks()) == TEXT


def test_bgzf_needs_its_end_marker(tmp_path):
    with pysam.BGZFile(str(path := tmp_path / "text.gz"), "wb") as stream:
        stream.write(TEXT)
    assert b"".join(Source(path).chunks()) == TEXT
    with pytest.raises(InputError, match="cut short"):
        list(Source(write(path, path.read_bytes()[:-28])).chunks())


def test_the_file_behind_standard_input_is_an_input(tmp_path):
    path, saved = write(tmp_path / "genome.fa", TEXT), os.dup(0)
    try:
        with path.open() as file:
            os.dup2(file.fileno(), 0)
        assert Source("-").head == TEXT
        with pytest.raises(InputError, match="is an input"):
            check_outputs([path], ["-"])
    finally:
        os.dup2(saved, 0)
        os.close(saved)
