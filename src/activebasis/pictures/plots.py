"""Figures in Matplotlib, which is imported only when one is drawn."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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
    """Give a figure of some inches, to be drawn and saved inside. It warns of no missing letter."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with _styling, rc_context(STYLE), warnings.catch_warnings(action="ignore"):  # type: ignore[arg-type]
        yield Figure((width, height), layout="constrained")
