"""A folder of results, each of which is made again only when something that it depends on has changed."""

import hashlib
import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Self

import filelock
import msgspec

from phylocrf.dataset.stored import STORE, check_replaceable, file_digest
from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, atomic, check_outputs, input_paths, split_name
from phylocrf.version import __version__

log = logging.getLogger(__name__)


class _Done(msgspec.Struct):
    recipe: str
    outputs: list[str]
    seconds: float


class Steps:
    """Holds the folder's lock until its `with` block ends. Steps may run on several threads."""

    def __init__(
        self,
        folder: FilePath,
        outputs: Sequence[str],
        inputs: Iterable[FilePath | None],
        overwrite: bool = False,
        label: str = "",
    ) -> None:
        """Refuses, before any work, inputs that cannot be read and outputs that cannot or must not be written.

        In notes, `label` stands before each output's name.
        """
        files = [item for item in inputs if item is not None]
        for path in (Path(split_name(item)[1]) for item in files):
            if not path.is_file():
                problem = "is read more than once, so it must be a plain file" if path.exists() else "no such file"
                raise InputError(problem, path)
        self.folder, self._label = make_folder(folder), label
        self._ledger = self.folder / "steps.json"
        check_outputs([self._ledger, *(self.folder / name for name in outputs)], files)
        self._file_digest, self._overwrite = cache(_file_digest), overwrite
        self._done: dict[str, _Done] = {}
        self._recording = threading.Lock()
        with ExitStack() as stack:
            stack.enter_context(_locked(self.folder))
            with suppress(FileNotFoundError):
                try:
                    self._done = msgspec.json.decode(self._ledger.read_bytes(), type=dict[str, _Done])
                except (msgspec.DecodeError, UnicodeDecodeError):
                    self._refuse([self._ledger.name])
            self._check_ours(outputs)
            self._lock = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._lock.close()

    def _check_ours(self, outputs: Sequence[str]) -> None:
        made = {digest for done in self._done.values() for digest in done.outputs}
        paths = {name: self.folder / name for name in outputs}
        self._refuse([name for name, path in paths.items() if path.is_file() and self._digest(path) not in made])

    def _refuse(self, names: list[str]) -> None:
        if names and not self._overwrite:
            problem = f"this run would replace {', '.join(names)}, which phylocrf did not make or someone has changed"
            raise InputError(f"{problem}: choose another folder, or give --overwrite", self.folder)

    def run(self, outputs: Sequence[str], depends_on: object, make: Callable[..., object]) -> float:
        """Call `make` with the outputs' paths, unless they are up to date. Returns the CPU seconds that making took.

        `depends_on` is anything that JSON can hold. A Path in it stands for that file's content.
        """
        paths = [self.folder / name for name in outputs]
        recipe = hashlib.sha256(msgspec.json.encode([__version__, depends_on], enc_hook=self._digest)).hexdigest()
        done = self._done.get(outputs[0])
        if done and done.recipe == recipe and done.outputs == [self._digest(path) for path in paths if path.exists()]:
            log.info("%s is up to date", self._label + outputs[0])
            return done.seconds
        self._check_ours(outputs)  # again, since earlier steps may have taken hours
        log.info("making %s", self._label + outputs[0])
        started = sum(os.times()[:4])
        make(*paths)
        seconds = sum(os.times()[:4]) - started
        done = _Done(recipe, [self._digest(path) for path in paths], seconds)
        with self._recording, atomic(self._ledger) as draft:
            self._done = self._done | {outputs[0]: done}  # a new one, since another thread may be reading the old
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(self._done)))
        return seconds

    def _digest(self, path: Path) -> str:
        status = path.stat()
        return self._file_digest(path, (status.st_ino, status.st_mtime_ns, status.st_size))


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    path = folder / ".phylocrf.lock"
    try:
        held = filelock.FileLock(path, timeout=0).acquire()
    except filelock.Timeout:
        raise InputError("another run is using this folder", folder) from None
    with held:
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def _file_digest(path: Path, version: object) -> str:
    return file_digest(path)


def contents(items: Iterable[FilePath | None]) -> list[tuple[str | None, Path]]:
    """Files, each perhaps as NAME=FILE, in the form for `depends_on`."""
    return [(name, Path(path)) for name, path in (split_name(item) for item in items if item is not None)]


def whereabouts(items: Iterable[FilePath | None]) -> list[str]:
    """For the `depends_on` of a stored alignment, which watches its files where they lie."""
    return [str(path) for path in input_paths(items)]


@contextmanager
def store_folder(folder: FilePath) -> Iterator[Path]:
    """A folder in which an alignment may be stored. If it is new and nothing comes of it, it is removed."""
    is_new, path = not Path(folder).exists(), make_folder(folder)
    try:
        check_replaceable(path / STORE)
        yield path
    except BaseException:
        if is_new:
            with suppress(OSError):
                path.rmdir()
        raise


def make_folder(folder: FilePath) -> Path:
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot be made a folder: {error.strerror}", folder) from None
    return Path(folder)
