"""The summary of many images' counts."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from activebasis.analysis.gates import Gate
from activebasis.analysis.regions import areas_of
from activebasis.analysis.rules import Rules
from activebasis.analysis.summary import Counted, Study, as_columns
from activebasis.api.columns import COLUMNS, CONTAINS, LATER, column_names, is_intensity
from activebasis.api.detections import Detections, pages_found
from activebasis.api.finding import pixel_size_of
from activebasis.api.stacks import stack_of
from activebasis.arrays import Array
from activebasis.errors import InputError, require
from activebasis.files.samples import read_sheet
from activebasis.outlines.intensity import intensities
from activebasis.reading.pages import Page

SheetPath = str | os.PathLike[str] | None


def summary(
    found: Detections | Iterable[Detections],
    group: str | None = None,
    gates: Mapping[str, str] | None = None,
    sheet: SheetPath = None,
) -> dict[str, Array]:
    """Return the columns of summary.csv by name: a row for each image, page, kind and region.

    Args:
        found: What `find` or `find_all` returned.
        group: "folder", a column of the sheet, or a regular expression that captures the group
            in each image's name.
        gates: Conditions by name, such as {"positive": "mean_1>300"}. Each adds a count.
        sheet: A CSV file with a row for each image, whose columns are joined.
    """
    pages, study = pages_found(found, "summarise"), study_of(group, gates, sheet)
    check_study(study, pages)
    each = study.rows(map(_counted, pages), [page.source.name for page in pages])
    columns = as_columns([row for rows in each for row in rows])
    return {name: np.array(cells) for name, cells in columns.items()}


def study_of(group: str | None, gates: Mapping[str, str] | None, sheet: SheetPath) -> Study:
    """Return the arguments of `summary`, parsed and read."""
    require(isinstance(gates, Mapping | None), 'gates are given as {"positive": "mean_1>300"}')
    require(isinstance(sheet, str | os.PathLike | None), "a sheet is the path of a CSV file")
    parsed = tuple(Gate.parse(name, text) for name, text in (gates or {}).items())
    return Study(group, parsed, None if sheet is None else read_sheet(Path(sheet)))


def check_study(study: Study, pages: Sequence[Detections]) -> None:
    """Refuse a group, a sheet or a gate that fits none of some detections."""
    study.check([page.source.name for page in pages])
    wanted = {condition.column for gate in study.gates for condition in gate.conditions}
    known: dict[str, None] = {}
    for page in pages:
        if wanted <= known.keys():
            break
        known |= dict.fromkeys(column_names(page[:0].to_table()))
    for gate in study.gates:
        gate.check(known, {kind for page in pages for kind in page.dictionary.kinds})


def _counted(found: Detections) -> Counted:
    page, areas = found.source, areas_of(found.regions, found.shape)
    columns = partial(_column, found)
    return Counted(page.name, page.index, found.dictionary.kinds, areas, found.pixel_size, columns)


def _column(found: Detections, name: str) -> Array | None:
    """Return a column. Outlines that it needed are let go, as a million of them take gigabytes."""
    had_outlines, column = "outlines" in vars(found), getattr(found, name, None)
    if not had_outlines:
        vars(found).pop("outlines", None)
    return column


def check_before(
    study: Study,
    rules: Rules,
    pages: Sequence[Page],
    pixel_size: str | None,
    more: Collection[str],
    kinds: Collection[str] | None,
) -> None:
    """Do as `check_study` for pages that are yet to be searched.

    `more` are the columns that the model adds. `kinds` are its kinds, if it has been learned.
    """
    study.check([page.name for page in pages])
    wanted = {condition.column for gate in study.gates for condition in gate.conditions}
    known = [*COLUMNS, *LATER, "nearest", *more]
    known += [name for name in wanted if kinds is None and name.startswith(CONTAINS)]
    known += ["region"] * bool(rules.region and (rules.region.dish or any(rules.region.names)))
    # Only decoding tells gray from colour, so a few pages stand for all that name no channels.
    some = [
        *{page.layout.channels: page for page in pages}.values(),
        *pages[:: 1 + len(pages) // 8],
    ]
    for page in some:
        if any(map(is_intensity, wanted.difference(known))):
            with suppress(InputError):  # The search will report it.
                known += intensities([], page.raster().samples, page.layout.channels)
    for page in pages if wanted else ():
        size, layout = pixel_size_of(page, pixel_size), page.layout
        own = [*(size.columns() if size else ()), *["z_first", "z_last"] * bool(stack_of(page))]
        own += [axis for axis in ("t", "z") if getattr(layout, axis) is not None]
        known += [name for name in own if name not in known]
    for gate in study.gates if pages else ():
        gate.check(dict.fromkeys(column_names(known)), kinds)
