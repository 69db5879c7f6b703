"""Conditions on the columns of detections, such as `mean_1>300`. They are parsed, and never run."""

import math
import operator
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from difflib import get_close_matches
from typing import NamedTuple, Self

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import InputError, refusing, require

SIGNS = {">=": operator.ge, "<=": operator.le, "==": operator.eq, "!=": operator.ne}
SIGNS |= {">": operator.gt, "<": operator.lt}
TEXT = ("kind", "region")
"""The columns that are compared with a name."""
_CONDITION = re.compile(
    rf"""\s*([^<>=!]+?)\s*({"|".join(SIGNS)})\s*  # The column and the sign,
    (?:"([^"]*)"|'([^']*)'|([^<>=&]+?))           # a value with quotes or without,
    (?:\s*&+|\s+(?i:and)\s|(\s*$))                # and what joins it to the next, or the end.
    """,
    re.VERBOSE,
)

Columns = Callable[[str], Array | None]
"""Gives an image's column by its name, or None if the image lacks it."""


class Condition(NamedTuple):
    """One comparison."""

    column: str
    sign: str
    value: float | str

    def __str__(self) -> str:
        if not isinstance(self.value, str):
            return f"{self.column} {self.sign} {self.value:.10g}"
        if re.fullmatch(r"[\w-]+", self.value):
            return f"{self.column} {self.sign} {self.value}"
        quote = "'" if '"' in self.value else '"'
        return f"{self.column} {self.sign} {quote}{self.value}{quote}"


@dataclass(frozen=True)
class Gate:
    """Conditions that an object must all meet."""

    name: str
    conditions: tuple[Condition, ...]

    @classmethod
    def parse(cls, name: str, text: str) -> Self:
        """Read comparisons that are joined by `and` or `&`. A name may be in quotes."""
        require(isinstance(name, str) and name.strip(), f"the gate {text!r} needs a name")
        problem = f"the gate {name} is {text!r}, and not COLUMN>VALUE, such as mean_1>300"
        require(isinstance(text, str), problem)
        conditions, position, end = [], 0, None
        while end is None:
            if not (match := _CONDITION.match(text, position)):
                raise InputError(f"{problem}; the signs are {' '.join(SIGNS)}")
            column, sign, *forms, end = match.groups()
            value, position = "".join(filter(None, forms)), match.end()
            if column in TEXT:
                require(sign in ("==", "!="), f"the gate {name} needs == or != after {column}")
                conditions.append(Condition(column, sign, value))
                continue
            with refusing(f"{problem}: {value} is no number", ValueError):
                require(math.isfinite(float(value)), problem)
            conditions.append(Condition(column, sign, float(value)))
        return cls(name.strip(), tuple(conditions))

    def check(self, columns: Collection[str], kinds: Collection[str] | None = None) -> None:
        """Refuse a column that no image has, or a kind that the model lacks."""
        for column, _, value in self.conditions:
            if column not in columns:
                alike = ", ".join(get_close_matches(column, columns, 4, 0.5) or columns)
                lacking = f"the gate {self.name} needs a column {column!r}, which no image has"
                raise InputError(f"{lacking}; some that they have are {alike}")
            known = column != "kind" or kinds is None or value in kinds
            require(known, f"the gate {self.name} names a kind {value!r}, which the model lacks")

    def passed(self, columns: Columns) -> Array | None:
        """Return which objects pass; None if the image lacks a column. A blank cell never does."""
        each = []
        for column, sign, value in self.conditions:
            if (cells := columns(column)) is None:
                return None
            each.append(SIGNS[sign](cells, value) & (column in TEXT or ~np.isnan(cells)))
        return np.asarray(np.all(each, axis=0))

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions))
