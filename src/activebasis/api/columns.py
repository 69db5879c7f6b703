"""The columns of detections.csv, and their order."""

import re
from collections.abc import Iterable, Sequence

from activebasis.exact.gauge import COLUMN as GAUGE
from activebasis.outlines.intensity import AROUND, STATISTICS
from activebasis.units import POWERS, UNITS

_PROMISED = "image page kind template x y angle scale width height score"
_FURTHER = "label area length breadth tilt aspect mirrored inverted at_border log_likelihood"
COLUMNS = (*_PROMISED.split(), *_FURTHER.split())
"""These come first, and are followed by any in a unit of length."""
LATER = ("perimeter", "circularity", "marked")
INSPECTED = ("visible", "residual", "defect")
"""Only an exact model has these."""
JUDGED = ("largest_defect", "passed")
"""An exact model has these too. They come last, before its gauges."""
PLACED = ("region", "z_first", "z_last", "nearest")
CONTAINS = "contains_"
"""Before a kind's name, in the column that counts that kind inside each object."""
MOST_NESTED = 8
"""A model of more kinds has no such columns."""

_PHYSICAL = re.compile(f"({'|'.join(POWERS)})_({'|'.join(UNITS)})2?")
_INTENSITY = re.compile(f"({'|'.join(STATISTICS + AROUND)})_(.+)", re.DOTALL)


def is_physical(name: str) -> bool:
    """Return whether a column is in a unit of length."""
    return bool(_PHYSICAL.fullmatch(name))


def is_intensity(name: str) -> bool:
    """Return whether a column is of one channel, by its number or its name."""
    return bool(_INTENSITY.fullmatch(name))


def nested(kinds: Sequence[str]) -> Sequence[str]:
    """Return those of a model's kinds that are counted inside its others."""
    return kinds if 1 < len(kinds) <= MOST_NESTED else ()


def added_by(
    kinds: Sequence[str], inspects: bool, inner: Sequence[str] = (), gauges: Iterable[str] = ()
) -> list[str]:
    """Return the columns that depend on the model, and on the kinds of one that lies inside it."""
    held = (CONTAINS + kind for kind in (*nested(kinds), *inner))
    return [*(INSPECTED + JUDGED) * inspects, *held, *(GAUGE + name for name in gauges)]


def is_inspected(name: str) -> bool:
    """Return whether only an exact model has a column."""
    return name in INSPECTED + JUDGED or name.startswith(GAUGE)


def column_names(table: Iterable[str]) -> list[str]:
    """Return the columns that a gate can compare."""
    return [name for name in table if name != "image"]


def in_order(names: Iterable[str]) -> list[str]:
    """Return each name once. Those of earlier releases come first, and keep their places."""
    fixed = (*COLUMNS, *LATER, *INSPECTED, "t", "z")

    def rank(name: str) -> tuple[float, int | str, int]:
        if physical := _PHYSICAL.fullmatch(name):
            place = len(fixed) + 2 if physical[1] in PLACED else len(COLUMNS) - 0.5
            return place, UNITS.index(physical[2]), list(POWERS).index(physical[1])
        if intensity := _INTENSITY.fullmatch(name):
            statistic, channel = (STATISTICS + AROUND).index(intensity[1]), intensity[2]
            if not re.fullmatch("[0-9]+", channel):
                return len(fixed) + 5, channel, statistic
            return len(fixed) + 4 * (intensity[1] in AROUND), int(channel), statistic
        if name in JUDGED:
            return len(fixed) + 6, JUDGED.index(name), 0
        if name.startswith(GAUGE):
            return len(fixed) + 7, name, 0
        if name in PLACED:
            return len(fixed) + 1, PLACED.index(name), 0
        return (len(fixed) + 3, name, 0) if name.startswith(CONTAINS) else (fixed.index(name), 0, 0)

    return sorted(set(names), key=rank)
