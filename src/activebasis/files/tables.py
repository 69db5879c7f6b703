"""Tables as CSV that spreadsheets and programs read alike."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence

CELL_START = r"(?:^|(?<=[;\t\r\n]))"
"""Where a cell may start: a spreadsheet that splits at semicolons or tabs ignores our quotes."""
FORMULA = r"""(?=['" ]*[-=+@\t\r])"""
"""The start of a formula. It matches after apostrophes too, so that a name's own apostrophe is
guarded as well and survives `unguarded`."""
DIGITS = 7
"""Significant digits: a hundredth of a pixel across the largest image, in any unit."""


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Return rows as lines of CSV. Text that looks like a formula gets an apostrophe before it."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def unguarded(cell: str) -> str:
    """Return a cell without the apostrophes that `csv_text` gave it."""
    return re.sub(f"{CELL_START}'{FORMULA}", "", cell) if "'" in cell else cell


def rearranged(text: str, columns: Sequence[str], header: Sequence[str]) -> str:
    """Return lines of CSV under a wider header, with blanks in the columns that they lack."""
    if list(columns) == list(header):
        return text
    wider = io.StringIO()
    rows = csv.DictReader(io.StringIO(text, newline=""), columns)
    csv.DictWriter(wider, header).writerows(rows)
    return wider.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str):
        return re.sub(CELL_START + FORMULA, "'", value)
    if isinstance(value, float):
        if value.is_integer() and 10**DIGITS <= abs(value) < 2**53:  # A sum of samples is exact.
            return int(value)
        return "" if math.isnan(value) else f"{value:.{DIGITS}g}"
    return int(value) if isinstance(value, bool) else value
