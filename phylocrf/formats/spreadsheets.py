"""Users' text in the tables that we write, which are often opened in a spreadsheet."""

import re


def as_text(value: str) -> str:
    """On one line. A leading quote keeps a spreadsheet from taking a name for a formula."""
    return re.sub(r"^(?= *[-+=@])", "'", re.sub(r"\s", " ", value))
