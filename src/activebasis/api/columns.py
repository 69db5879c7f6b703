"""The columns of detections.csv, and their order."""

import re
from collections.abc import Iterable

from activebasis.outlines.intensity import STATISTICS
from activebasis.units import POWERS, UNITS

_PROMISED = "image page kind template x y angle scale width height score"
_FURTHER = "label area length breadth tilt aspect mirrored inverted at_border log_likelihood"
COLUMNS = (*_PROMISED.split(), *_FURTHER.split())
"""These come first, and are followed by any in a unit of length."""
LATER = ("perimeter", "circularity", "marked")
INSPECTED = ("visible", "residual", "defect")
"""Only an exact model has these."""

_PHYSICAL = re.compile(f"({'|'.join(POWERS)})_({'|'.join(UNITS)})2?")
_INTENSITY = re.compile(f"({'|'.join(STATISTICS)})_([0-9]+)")
OPTIONAL = re.compile(f"t|z|{_PHYSICAL.pattern}|{_INTENSITY.pattern}")
"""The names that depend on the image."""


def in_order(names: Iterable[str]) -> list[str]:
    """Return each name once. Channels come last, so that their number moves no other column."""
    fixed = (*COLUMNS, *LATER, *INSPECTED, "t", "z")

    def rank(name: str) -> tuple[float, int, int]:
        if physical := _PHYSICAL.fullmatch(name):
            return len(COLUMNS) - 0.5, UNITS.index(physical[2]), list(POWERS).index(physical[1])
        if intensity := _INTENSITY.fullmatch(name):
            return len(fixed), int(intensity[2]), STATISTICS.index(intensity[1])
        return fixed.index(name), 0, 0

    return sorted(set(names), key=rank)
