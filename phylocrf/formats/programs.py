"""Running an outside program."""

import subprocess
from pathlib import Path
from typing import IO

from phylocrf.errors import InputError


def run(
    command: list[str], folder: Path, given: bytes = b"", output: IO[bytes] | None = None, excused: str | None = None
) -> bytes:
    """What the program prints, or nothing if it fails with the `excused` complaint."""
    done = subprocess.run(command, cwd=folder, input=given, stdout=output or subprocess.PIPE, stderr=subprocess.PIPE)
    if not done.returncode:
        return done.stdout
    complaint = done.stderr.decode(errors="replace").strip()
    if excused and excused in complaint:
        return b""
    last_line = complaint.rpartition("\n")[2] or "it may have run out of memory"
    raise InputError(f"{command[0]} failed with status {done.returncode}: {last_line}")
