"""What a command tells its user on stderr: notes, warnings, progress and faults."""

import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from phylocrf.errors import InputError

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Notes(logging.Handler):
    """Looks up sys.stderr for each record, so that notes appear above a running progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def say(message: str) -> None:
    print(message, file=sys.stderr)


@contextmanager
def reporting() -> Iterator[None]:
    """Print the library's notes, and end any fault in one line and the customary exit status."""
    logger, handler, received = logging.getLogger("phylocrf"), Notes(), []

    def stop(number: int, frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    heeded = [number for number in _STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]  # as under nohup
    previous = {number: signal.signal(number, stop) for number in heeded}
    try:
        yield
        sys.stdout.flush()
    except BaseException as error:
        if received:  # whatever the code that was interrupted has made of it
            _fail(f"stopped by {signal.Signals(received[0]).name}", 128 + received[0])
        if isinstance(error, InputError):
            _fail(f"error: {error}", 1)
        if isinstance(error, BrokenPipeError):
            _fail("stopped: the output was closed", 128 + signal.SIGPIPE)
        if isinstance(error, OSError):
            _fail(f"error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}", 1)
        if isinstance(error, MemoryError):
            _fail("error: out of memory; fewer --threads need less", 1)
        raise
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)
        for number, action in previous.items():
            signal.signal(number, action)


def _fail(message: str, status: int) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:  # Python would try again as it exits, and complain
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    with suppress(OSError):
        say(message)
    sys.exit(status)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None] | None]:
    """A callback that shows the current stage on a terminal. Elsewhere there is none."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = [progress.TextColumn("{task.description}", markup=False), progress.BarColumn()]
    columns += [progress.TaskProgressColumn(), progress.TimeElapsedColumn()]
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("reading", total=None)
        yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total or None)
