"""A row for each image, kind and region: its group, its count and its density."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from activebasis.analysis.gates import Columns, Gate
from activebasis.analysis.samples import Sample, SampleSheet
from activebasis.errors import InputWarning, refusing, require
from activebasis.names import listed
from activebasis.units import PixelSize

FIRST = ("image", "page", "kind", "group", "count", "region", "area", "density")
CFU = "cfu_per_ml"
FOLDER = "folder"
_RESERVED = re.compile("|".join((*FIRST, CFU, r"area_\w+2", r"density_per_\w+2")))

Row = dict[str, Any]


class Counted(NamedTuple):
    """What a summary needs of one page."""

    image: str
    page: int
    kinds: Sequence[str]
    areas: Mapping[str, float]
    """Square pixels of each region."""
    pixel: PixelSize | None
    columns: Columns


@dataclass(frozen=True)
class Study:
    """The design of an experiment: its groups, gates and sample sheet."""

    group: str | None = None
    """`FOLDER`, a column of the sheet, or a regular expression."""
    gates: tuple[Gate, ...] = ()
    sheet: SampleSheet | None = None

    def __post_init__(self) -> None:
        require(isinstance(self.group, str | None), f"a group is text, not {self.group!r}")
        problem = f"the group {self.group!r} is no pattern:"
        with refusing(problem, re.error, OverflowError, RecursionError):
            re.compile("" if self._column else self.group or "")
        names = [gate.name for gate in self.gates]
        for name in names:
            require(not _RESERVED.fullmatch(name), f"the gate {name} is named like another column")
            require(names.count(name) == 1, f"two gates are called {name}")

    @property
    def _column(self) -> str | None:
        """The sheet's column that holds the groups."""
        columns, wanted = self.sheet.columns if self.sheet else (), self.group or "group"
        return next((name for name in columns if name.casefold() == wanted.casefold()), None)

    @property
    def is_grouped(self) -> bool:
        """Whether there are groups to compare."""
        return bool(self.group or self._column)

    def check(self, images: Sequence[str]) -> None:
        """Refuse a pattern or a sheet that fits none of some images, and warn if it skips any."""
        if not images:
            return
        skipped = {}
        if self.group and not self._column:
            skipped["no group"] = [image for image in images if not self._named_group(image)]
            forms = "a group is folder, a column of the sheet, or a pattern found in the names"
            problem = f"the group {self.group!r} fits no image, such as {images[0]}; {forms}"
            require(len(skipped["no group"]) < len(images), problem)
        if self.sheet:
            joined = self.sheet.joined(images)
            skipped[f"no row in {self.sheet.name}"] = [one for one in images if one not in joined]
        for what, some in skipped.items():
            if names := list(dict.fromkeys(some)):
                have = "have" if len(names) > 1 else "has"
                warnings.warn(f"{listed(names, 1)} {have} {what}", InputWarning, stacklevel=4)

    def _named_group(self, image: str) -> str:
        """Return the folder's name, or what the pattern captures: in the name, or else the path."""
        if self.group == FOLDER:
            return os.path.basename(os.path.dirname(os.path.abspath(image)))
        for text in (os.path.basename(image), image) if self.group else ():
            if match := re.search(self.group or "", text):
                return " ".join(filter(None, match.groups())) or match[0]
        return ""

    def rows(self, pages: Iterable[Counted], images: Sequence[str]) -> Iterator[list[Row]]:
        """Yield the rows of each page. `images` are the names of all."""
        samples = self.sheet.joined(images) if self.sheet and images else {}
        for page in pages:
            yield list(self._rows_of(page, samples.get(page.image, {})))

    def _rows_of(self, page: Counted, samples: Mapping[str, Sample]) -> Iterator[Row]:
        kinds, regions = page.columns("kind"), page.columns("region")
        passed = {gate.name: gate.passed(page.columns) for gate in self.gates}
        group = "" if self._column else self._named_group(page.image)
        for kind in page.kinds:
            of_kind = np.asarray(kinds == kind)
            for region, area in page.areas.items():
                own = of_kind if regions is None else of_kind & (regions == region)
                count = int(own.sum())
                density = count / area if area else np.nan
                firsts = page.image, page.page, kind, group, count, region, area, density
                row: Row = dict(zip(FIRST, firsts, strict=True))
                if page.pixel:
                    factor, unit = page.pixel.length**2, f"{page.pixel.unit}2"
                    row |= {f"area_{unit}": area * factor, f"density_per_{unit}": density / factor}
                for name, passes in passed.items():
                    row[name] = np.nan if passes is None else int(np.sum(passes & own))
                yield row | self._joined(samples.get(region.casefold()) or samples.get(""), row)

    def _joined(self, sample: Sample | None, row: Row) -> Row:
        """Return the columns that the sheet adds to a row. A name that is taken gets a prefix."""
        if not self.sheet:
            return {}
        cells, gates = sample.cells if sample else {}, [gate.name for gate in self.gates]
        joined = {
            f"sheet_{name}" if _RESERVED.fullmatch(name) or name in gates else name: cells.get(
                name, ""
            )
            for name in self.sheet.columns
            if name != "group" or name != self._column
        }
        if self._column:
            group = cells.get(self._column, "")
            joined["group"] = group if isinstance(group, str) else f"{group:.10g}"
        if self.sheet.has_dilutions:
            joined[CFU] = row["count"] * (sample.per_colony if sample else np.nan)
        return joined


def as_columns(rows: Sequence[Row]) -> dict[str, list[Any]]:
    """Return rows by column. A cell that a row lacks is NaN, or in a column of text, blank."""
    names = dict.fromkeys([*FIRST, *(name for row in rows for name in row)])
    columns = {}
    for name in names:
        cells = [row.get(name, "") for row in rows]
        numeric = any(not isinstance(cell, str) for cell in cells)
        columns[name] = [np.nan if numeric and cell == "" else cell for cell in cells]
    return columns
