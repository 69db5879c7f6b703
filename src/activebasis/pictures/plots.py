"""Figures in Matplotlib, which is imported only when one is drawn."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from activebasis.arrays import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DPI = 100
STYLE = {
    "svg.fonttype": "none",  # Text stays text, to be edited.
    "svg.hashsalt": "activebasis",  # The same results are the same bytes.
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_styling = threading.Lock()
"""Matplotlib's settings belong to the whole process."""


@contextmanager
def plotting(width: float, height: float) -> Iterator["Figure"]:
    """Give a figure of a size in inches, to be drawn and saved inside the block."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with _styling, rc_context(STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        yield Figure((width, height), layout="constrained")


def pixels_of(figure: "Figure") -> Array:
    """Return a figure as (rows, columns, 3) uint8."""
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=DPI)
    return np.array(Image.open(file).convert("RGB"))
