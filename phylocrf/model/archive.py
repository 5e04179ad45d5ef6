"""A NumPy .npz whose entry `model` is JSON, in which each array stands as the name of its entry. There is no pickle."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from typing import Any, TypeVar

import msgspec
import numpy as np

from phylocrf.errors import InputError
from phylocrf.formats.files import FilePath, Source

MAX_BYTES = 1 << 28
"""What a file may hold or unpack to. A real model has about 3 MB."""

Built = TypeVar("Built")
Convert = Callable[[Any, Any], Any]
"""Turns a part of the JSON into a given type, arrays included."""
Migration = Callable[[dict[str, Any]], dict[str, Any]]


@dataclass(frozen=True)
class Archive:
    """One kind of file."""

    name: str
    migrations: tuple[Migration, ...] = ()
    """The first takes the content of version 1 to that of version 2, and so on."""

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    def encode(self, content: Any) -> bytes:
        arrays: dict[str, Any] = {}

        def store(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            arrays[name := f"array_{len(arrays)}"] = np.ascontiguousarray(value)
            return name

        text = msgspec.json.encode({"format": self.name, "version": self.version, "content": content}, enc_hook=store)
        np.savez(stream := BytesIO(), model=np.frombuffer(text, np.uint8), **arrays)
        return stream.getvalue()

    def read(self, path: FilePath, build: Callable[[dict[str, Any], Convert], Built]) -> Built:
        """`build` is given the content, brought up to the present version."""
        stream = BytesIO()
        for chunk in Source(path).chunks():
            if stream.write(chunk) and stream.tell() > MAX_BYTES:
                raise InputError(f"not a {self.name}: it is larger than the limit of {MAX_BYTES >> 20} MB", path)
        if not stream.getvalue().startswith(b"PK"):
            raise InputError(f"not a {self.name}", path)
        stream.seek(0)
        try:
            with np.load(stream, allow_pickle=False) as archive:
                if sum(entry.file_size for entry in archive.zip.infolist()) > MAX_BYTES:
                    raise InputError(f"unpacks to more than the limit of {MAX_BYTES >> 20} MB", path)
                header = msgspec.json.decode(archive["model"].tobytes()) if "model" in archive else {}
                content = self._upgraded(header, path)
                return build(content, partial(msgspec.convert, dec_hook=lambda _, name: archive[name]))
        except InputError:
            raise
        except Exception:  # zipfile, NumPy and msgspec each have several for bytes that are not what they should be
            raise InputError("the file is cut short or damaged", path) from None

    def _upgraded(self, header: dict[str, Any], path: FilePath) -> dict[str, Any]:
        if header.get("format") != self.name:
            raise InputError(f"not a {self.name}", path)
        if header["version"] > self.version:
            raise InputError(f"a newer phylocrf made this model (format {header['version']}): upgrade to use it", path)
        content = header["content"]
        for migrate in self.migrations[header["version"] - 1 :]:
            content = migrate(content)
        return content
