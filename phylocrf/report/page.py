"""HTML pages that need no other file."""

import base64
from typing import Any

import jinja2
from matplotlib.figure import Figure

from phylocrf.report.style import rendered
from phylocrf.version import __version__


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("phylocrf.report"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"image": _image, "grouped": "{:,.0f}".format, "bases": _bases, "signed": _signed}
    return environment.get_template(template).render(version=__version__, **values)


def _image(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(rendered(figure, "svg")).decode()


def _bases(count: int) -> str:
    return f"{count / 1e6:,.1f} Mb" if count >= 1e6 else f"{count / 1e3:,.0f} kb"


def _signed(value: float) -> str:
    return f"{value:+.1f}".replace("-", "\N{MINUS SIGN}")
