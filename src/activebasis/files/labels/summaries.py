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
LAST_ROWS = 4
"""So many last rows are checked: a mean or a sum, then perhaps a deviation, minimum and maximum."""
ROUNDING = 0.051
"""A mean may be shown with one decimal."""


def without_summaries(
    rows: Sequence[Row], coordinates: Sequence[str], kind: str | None
) -> list[Row]:
    """Drop the rows that are named after a statistic, or that hold the others' mean or sum.

    A kind may be called Mean or Max, so a word in that column counts only in the last rows, and
    only if no other row has it.
    """
    rows = list(rows)
    kinds = [row.text(kind) for row in rows]
    while len(rows) > 1 and STATISTIC.fullmatch(last := kinds[len(rows) - 1]):
        if kinds.count(last) > 1:
            break
        rows.pop()
    objects: list[Row] = []
    for number, row in enumerate(rows):
        first = next((name for name, cell in row.cells.items() if cell), None)
        named = any(STATISTIC.fullmatch(row.text(name)) for name in {first, "label"} - {kind})
        at_end = number >= len(rows) - LAST_ROWS
        if not (
            named
            or (at_end and _stands_out(row, objects, kind) and _sums_up(row, objects, coordinates))
        ):
            objects.append(row)
    return objects


def _stands_out(row: Row, above: Sequence[Row], kind: str | None) -> bool:
    """Return whether a row's first cell is text under numbers, or a new blank or kind."""
    column, cell = next(iter(row.cells.items()))
    others = {other.cells[column] for other in above}
    numbered = all(map(NUMBER.fullmatch, others))
    is_word = not NUMBER.fullmatch(cell.replace(",", "."))
    return cell not in others and is_word and (numbered or not cell or column == kind)


def _sums_up(row: Row, above: Sequence[Row], columns: Sequence[str]) -> bool:
    """Return whether a row has the means or the sums of those above, whatever its language."""
    try:
        table = np.array(
            [[one.number(column) for column in columns] for one in (*above, row)], float
        )
    except InputError:  # Reading the row will say so.
        return False
    others = table[:-1][np.isfinite(table[:-1]).all(axis=1)]
    return len(others) > 1 and any(
        np.allclose(table[-1], of(others, axis=0), 0, ROUNDING) for of in (np.mean, np.sum)
    )
