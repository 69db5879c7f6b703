"""The rows and numbers of a table, as spreadsheets in any country save it."""

import csv
import io
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from activebasis.errors import InputError, require
from activebasis.files.labels.sheet import text_of
from activebasis.files.tables import unguarded

DELIMITERS = ",;\t|"
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")
AMBIGUOUS = re.compile(r"[-+]?[1-9]\d?[.,]\d{3}")
"""As 1,234: a plausible number of pixels whether the sign marks decimals or thousands."""
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([., '’\xa0\u202f]\d{3})+")
"""A whole number with separators for thousands."""
BLANKS = ("", "nan", "na", "n/a", "null")


@dataclass(frozen=True)
class Row:
    """One row's cells, by the column names of `Table.header`."""

    where: str
    """The file and line, for messages."""
    cells: dict[str, str]
    decimal: str = "."

    def text(self, column: str | None) -> str:
        """Return a cell, without the apostrophe that keeps a spreadsheet from running it."""
        return unguarded(self.cells.get(column, "")) if column else ""

    def number(self, column: str) -> float | None:
        """Return a cell's number, or None if it is blank."""
        cell = self.text(column).replace("−", "-")
        if cell.casefold() in BLANKS:
            return None
        whole, mark, fraction = cell.partition(self.decimal)
        if GROUPED.fullmatch(whole):
            whole = re.sub(r"[^-\d]", "", whole)
        plain = f"{whole}.{fraction}" if mark else whole
        finite = NUMBER.fullmatch(plain) and math.isfinite(float(plain))
        require(finite, f"{self.where}: {column} is {cell!r}, which is no number")
        return float(plain)


class Table(NamedTuple):
    """The rows under a header."""

    titles: list[str]
    """The columns' names as they are written."""
    header: list[str]
    """The same in lower case, without spaces, punctuation or a unit of pixels."""
    rows: list[Row]


def read_cells(
    path: Path, is_header: Callable[[Collection[str]], object], numeric: Collection[str]
) -> Table:
    """Return the table under the first row that `is_header` accepts; an empty one if none is.

    Each delimiter is tried in turn. The `numeric` columns decide the decimal mark.
    """
    text = text_of(path)
    for delimiter in DELIMITERS:
        lines = _lines(text, delimiter, path)
        for _, cells in lines:
            if is_header(header := _header(cells)):
                twice = [name for name in numeric if header.count(name) > 1]
                require(not twice, f"{path}: two columns are called {''.join(twice[:1])}")
                body = [(where, _named(header, row, where)) for where, row in lines if row != cells]
                numbers = [(where, row.get(name, "")) for where, row in body for name in numeric]
                decimal = _decimal_mark(numbers, delimiter)
                return Table(cells, header, [Row(where, row, decimal) for where, row in body])
    return Table([], [], [])


def _header(cells: list[str]) -> list[str]:
    """Return names in lower case, without spaces, punctuation or a unit of pixels.

    The unit stays where the bare name is taken, as Cell Counter has both X and X(pixel).
    """
    whole = [re.sub(r"[\W_]", "", cell.casefold()) for cell in cells]
    bare = [re.sub(r"[\W_]+(px|pixels?)\W*$|[\W_]", "", cell.casefold()) for cell in cells]
    return [long if short in whole else short for long, short in zip(whole, bare, strict=True)]


def _lines(text: str, delimiter: str, path: Path) -> Iterator[tuple[str, list[str]]]:
    """Yield where each row is and its cells, except for empty rows and comments."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells) and not (cells[0].startswith("#") and not any(cells[1:])):
                yield f"{path}, line {reader.line_num}", cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: this is not CSV: {error}") from None


def _named(header: list[str], cells: list[str], where: str) -> dict[str, str]:
    counts = f"{len(cells)} cells, but the header has {len(header)}"
    advice = "a decimal comma needs quotes, or semicolons between the cells"
    require(not any(cells[len(header) :]), f"{where}: the row has {counts}; {advice}")
    named: dict[str, str] = {}
    for name, cell in zip(header, cells, strict=False):
        named.setdefault(name, cell)  # ImageJ has Area, and later %Area.
    return named


def _decimal_mark(cells: Iterable[tuple[str, str]], delimiter: str) -> str:
    """Return "." or ",", as the unambiguous numbers show. Refuse a mixture, or a guess."""
    shown: dict[str, tuple[str, str]] = {}
    doubts = []
    for where, cell in cells:
        if marked := re.search(r"([.,])\d+([eE][-+]?\d+)?$", cell):
            if not AMBIGUOUS.fullmatch(cell):
                shown.setdefault(marked[1], (where, cell))
            elif marked[1] == "," or delimiter == ";":
                doubts.append((where, cell))
    if len(shown) > 1:
        (_, first), (where, second) = shown.values()
        raise InputError(f"{where}: {second} and {first} have different decimal marks; use one")
    if doubts and not shown:
        where, cell = doubts[0]
        raise InputError(
            f"{where}: {cell} may have decimals or thousands; save the numbers with no mark "
            "for thousands, and with more or fewer than three decimals"
        )
    return next(iter(shown), ".")
