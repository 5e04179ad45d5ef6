"""The one exception for a user's mistakes."""

from os import PathLike


class InputError(Exception):
    """Something that the user can put right. The command line prints it without a traceback."""

    def __init__(self, problem: str, path: str | PathLike[str] | None = None, line: int | None = None) -> None:
        place = f"{path}, line {line}" if line else path
        super().__init__(f"{place}: {problem}" if path else problem)
