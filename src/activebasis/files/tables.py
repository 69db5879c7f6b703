"""Tables as CSV that spreadsheets and programs read alike."""

import csv
import io
from collections.abc import Iterable

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
"""A spreadsheet runs a cell that starts with one of these."""
DIGITS = 7
"""Significant digits: a hundredth of a pixel across the largest image, in any unit."""


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Return rows as lines of CSV. Text that looks like a formula gets an apostrophe before it."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str):
        return "'" + value if value.startswith(FORMULA_STARTS) else value
    if isinstance(value, float):
        return f"{value:.{DIGITS}g}"
    return int(value) if isinstance(value, bool) else value
