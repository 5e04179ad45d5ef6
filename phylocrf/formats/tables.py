"""The rows and numbers of tables in text, as UCSC's tools, R and pandas write them."""

import re

MAX_COORDINATE = 1 << 40

_NOT_DATA = re.compile(r"\s*(#|$)|(track|browser)( |$)")


def is_data(line: str) -> bool:
    return not _NOT_DATA.match(line)


def columns(line: str) -> list[str]:
    """UCSC's formats may have tabs or spaces between their columns."""
    return [field.strip() for field in line.strip().split("\t")] if "\t" in line else line.split()


def coordinate(text: str) -> int:
    """A whole number, which may be written as 1e+05 or 100000.0."""
    if not (value := float(text)).is_integer():
        raise ValueError
    return int(value)


def integers(text: str) -> list[int]:
    return [int(item) for item in text.rstrip(", ").split(",")]
