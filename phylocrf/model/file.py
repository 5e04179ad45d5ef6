"""The model file: a NumPy .npz whose entry `model` is JSON, in which each array stands as the name of its entry."""

from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import IO, Any, TypeVar

import msgspec
import numpy as np

from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, Source

FORMAT, VERSION = "phylocrf model", 1
MAX_BYTES = 1 << 28
"""What a file may hold or unpack to. A real model has about 2 MB."""

Built = TypeVar("Built")
Convert = Callable[[Any, Any], Any]
"""Turns a part of the JSON into a given dataclass, arrays included."""


def write_archive(stream: IO[bytes], content: Any) -> None:
    arrays: dict[str, Any] = {}

    def store(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := f"array_{len(arrays)}"] = np.ascontiguousarray(value)
        return name

    text = msgspec.json.encode({"format": FORMAT, "version": VERSION, "content": content}, enc_hook=store)
    np.savez(stream, model=np.frombuffer(text, np.uint8), **arrays)


def read_archive(path: FilePath, build: Callable[[dict[str, Any], Convert], Built]) -> Built:
    stream = BytesIO()
    for chunk in Source(path).chunks():
        if stream.write(chunk) and stream.tell() > MAX_BYTES:
            raise InputError(f"not a phylocrf model: it is larger than the limit of {MAX_BYTES >> 20} MB", path)
    if not stream.getvalue().startswith(b"PK"):
        raise InputError("not a phylocrf model", path)
    stream.seek(0)
    try:
        with np.load(stream, allow_pickle=False) as archive:
            if sum(entry.file_size for entry in archive.zip.infolist()) > MAX_BYTES:
                raise InputError(f"unpacks to more than the limit of {MAX_BYTES >> 20} MB", path)
            header = msgspec.json.decode(archive["model"].tobytes()) if "model" in archive else {}
            if header.get("format") != FORMAT:
                raise InputError("not a phylocrf model", path)
            if header["version"] > VERSION:
                raise InputError(
                    f"a newer phylocrf made this model (format {header['version']}): upgrade to use it", path
                )
            return build(header["content"], partial(msgspec.convert, dec_hook=lambda _, name: archive[name]))
    except InputError:
        raise
    except Exception:  # zipfile, NumPy and msgspec each have several for bytes that are not what they should be
        raise InputError("the model file is cut short or damaged", path) from None
