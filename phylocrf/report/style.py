"""The look that all figures share."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# From Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, YELLOW = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#e69f00"
INK, GREY, FAINT = "#22272e", "#6e7781", "#d8dee4"
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, YELLOW, INK, GREY)
WIDTH = 10.0

_STYLE: dict[Any, Any] = {
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "grid.color": FAINT,
    "legend.frameon": False,
    "savefig.dpi": 150,
    "svg.hashsalt": "phylocrf",  # the same figure gives the same file
    "text.color": INK,
    "text.parse_math": False,  # a $ in a user's name is a $
    "xtick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw within this, or decorate with it. The caller's own matplotlib settings come back afterwards."""
    with matplotlib.rc_context(_STYLE):
        yield


@styled()
def rendered(figure: Figure, extension: str) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format=extension, metadata={"Date": None} if extension == "svg" else None)
    return image.getvalue()
