"""The arguments that steer learning and finding, checked alike for Python and the command line."""

from collections.abc import Callable, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from activebasis.errors import require, require_whole, require_within
from activebasis.names import MARKS
from activebasis.reading.regions import are_numbers
from activebasis.settings import as_channel
from activebasis.units import PixelSize

MOST_TEMPLATES = 5000
"""As many as a model can hold."""
STEERING = ("angles", "scales", "inverted", "mirror", "appearance")
"""The arguments of `find` that replace the model's settings of those names."""
SEARCH = (*STEERING, "min_score", "max_count", "region", "pixel_size", "channel", "min_visible")
"""All that its results depend on."""


def check_controls(**controls: Any) -> dict[str, Any]:
    """Refuse any of these arguments of `learn` and `find` that is out of range; return them all."""
    for name, value in controls.items():
        if value is not None:
            _CHECKS[name](name, value)
    return controls


def given_controls(**controls: Any) -> dict[str, Any]:
    """Return those that are not None, so that every way to start a run records it alike."""
    return {name: value for name, value in controls.items() if value is not None}


def _check_switch(name: str, switch: object) -> None:
    known = isinstance(switch, Integral | np.bool_) and switch in (False, True)
    require(known, f"{name} must be True or False, not {switch!r}")


def _check_marks(_: str, marks: Sequence[str]) -> None:
    for mark in marks:
        require(mark in MARKS, f"no mark is called {mark!r}; choose from {', '.join(MARKS)}")


def _check_range(name: str, ends: tuple[float, float], low: float, high: float) -> None:
    require(are_numbers(ends, 2), f"{name} must be (least, greatest), not {ends!r}")
    require_within(name, tuple(ends), low, high)
    require(ends[0] <= ends[1], f"{name} must go from the least to the greatest")


_CHECKS: dict[str, Callable[[str, Any], object]] = {
    "size": partial(require_within, low=4, high=100_000),
    "templates": partial(require_whole, least=1, most=MOST_TEMPLATES),
    "windows": partial(require_whole, least=2, most=100_000),
    "seed": partial(require_whole, least=0),
    "angles": partial(_check_range, low=-360, high=360),
    "scales": partial(_check_range, low=0.05, high=20),
    "min_score": partial(require_within, low=0, high=1),
    "min_visible": partial(require_within, low=0, high=1),
    "max_defect": partial(require_within, low=0, high=1e12),
    "max_count": partial(require_whole, least=1),
    "pixel_size": lambda _, text: PixelSize.parse(text),
    "channel": lambda _, channel: as_channel(channel),
    "marks": _check_marks,
    "per_slice": _check_switch,
    **dict.fromkeys(("inverted", "mirror", "appearance", "hierarchy", "exact"), _check_switch),
}
