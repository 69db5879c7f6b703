"""The rows of a table that sum up the others, and are no objects."""

import re
from collections.abc import Sequence

import numpy as np

from activebasis.errors import InputError
from activebasis.files.labels.cells import NUMBER, Row

STATISTIC = re.compile(
    r"(grand |sub ?)?(mean|average|avg|median|s\.?d|std(ev)?|std\.? ?dev|standard deviation|sem"
    r"|min(imum)?|max(imum)?|sum|total|count)[.:]?",
    re.IGNORECASE,
)
ROUNDING = 0.051
"""A mean may be shown with one decimal."""


def without_summaries(
    rows: Sequence[Row], coordinates: Sequence[str], kind: str | None
) -> list[Row]:
    """Return the rows but those that a statistic's name or their own numbers show to be summaries.

    A kind may be called Mean or Max, so that column counts only in the last rows, and only once.
    """
    rows = list(rows)
    kinds = [row.text(kind) for row in rows]
    while len(rows) > 1 and STATISTIC.fullmatch(last := kinds[len(rows) - 1]):
        if kinds.count(last) > 1:
            break
        rows.pop()
    objects: list[Row] = []
    titles: set[str] = set()
    above: list[list[float]] = []
    for row in rows:
        first = next((name for name, cell in row.cells.items() if cell), None)
        if any(STATISTIC.fullmatch(row.text(name)) for name in {first, "label"} - {kind}):
            continue
        title, numbers = next(iter(row.cells.values())), _numbers(row, coordinates)
        # In any language, it has a first cell of its own, and the means or sums of the rows above.
        is_new = title not in titles and not NUMBER.fullmatch(title.replace(",", "."))
        at_end = any(row is late for late in rows[-4:])
        if not (is_new and at_end and _sums_up(numbers, above)):
            objects.append(row)
            titles.add(title)
            above += [numbers] * bool(numbers)
    return objects


def _numbers(row: Row, columns: Sequence[str]) -> list[float]:
    try:
        numbers = [row.number(column) for column in columns]
    except InputError:  # Reading the row will say so.
        return []
    return [] if None in numbers else numbers  # type: ignore[return-value]


def _sums_up(numbers: list[float], above: list[list[float]]) -> bool:
    if not numbers or len(above) < 2:
        return False
    return any(np.allclose(numbers, of(above, axis=0), 0, ROUNDING) for of in (np.mean, np.sum))
