"""An audit of many images' detections, and its files."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import msgspec
import numpy as np

from activebasis import __version__
from activebasis.analysis.audit import Audit, Estimate, Surveyed, draw_audit
from activebasis.api.controls import check_controls
from activebasis.api.detections import Detections, pages_found
from activebasis.api.provenance import Run, record_bytes
from activebasis.arrays import Array
from activebasis.errors import refusing, require
from activebasis.files.labels.cells import read_cells
from activebasis.files.labels.sheet import text_of
from activebasis.files.tables import csv_text
from activebasis.files.whole import Content
from activebasis.pictures.audit import render_audit, window_picture
from activebasis.pictures.tones import tone_range

FILES = TABLE, PAGE, RECORD = "audit.csv", "audit.html", "audit.json"
ESTIMATE = "estimate.txt"
BY_SLICE = "a person cannot tell in which slice an object is counted; audit the stack's projection"
UNKNOWN_SIZE = 30.0
"""Pixels that an object is taken to measure, if the model has no template."""


def audit(found: Detections | Iterable[Detections], windows: int = 30, seed: int = 0) -> Audit:
    """Draw small windows at random, in which a person's counts give an unbiased total.

    Args:
        found: What `find_all` returned. Each window's `index` is into this list.
        windows: How many. There are fewer only if the images are too small for so many.
        seed: The same detections and seed give the same windows.
    """
    pages = pages_found(found, "audit")
    check_controls(windows=windows, seed=seed)
    require(windows is not None and seed is not None, "windows and seed must be whole numbers")
    for page in pages:
        require("z_first" not in page.added, f"{page.source.name}: {BY_SLICE}")
    return draw_audit(list(map(surveyed, pages)), windows, seed)


def surveyed(found: Detections) -> Surveyed:
    """Return what an audit needs of one image."""
    sizes = [one.equivalent_size * one.usual_scale for one in found.dictionary.templates]
    size = float(np.median(sizes)) if sizes else UNKNOWN_SIZE
    return Surveyed(found.shape, found.found.matches.centres, found.doubtful, size, found.regions)


def audit_files(
    drawn: Audit, found: Sequence[Detections], run: Run
) -> Iterator[tuple[str, Content]]:
    """Yield the page of windows, the table to fill in, and the record that `read_audit` needs."""
    pages = [found[window.index].source for window in drawn.windows]
    rows = (
        (number, "", page.name, page.index, *window.box)
        for number, (window, page) in enumerate(zip(drawn.windows, pages, strict=True), 1)
    )
    header = ("window", "count", "image", "page", "left", "top", "width", "height")
    yield TABLE, [csv_text([header, *rows])]
    yield RECORD, record_bytes(run.record(images=len(found), audit=drawn))
    yield PAGE, render_audit(_pictures(drawn, found), run.rules.sentences())


def _pictures(drawn: Audit, found: Sequence[Detections]) -> Iterator[tuple[str, Array]]:
    for index, windows in groupby(drawn.windows, attrgetter("index")):
        page, image = found[index].source, surveyed(found[index])
        pixels = page.read()
        tones = tone_range(pixels)
        for window in windows:
            yield str(page), window_picture(pixels, tones, window.box, image.size, image.regions)


class _Record(msgspec.Struct):
    audit: Audit


def read_audit(folder: Path) -> tuple[Audit, list[float]]:
    """Return the audit in a folder, and the counts that a person has filled in."""
    with refusing(f"{folder / RECORD}: the audit's record is damaged:", msgspec.DecodeError):
        drawn = msgspec.json.decode(text_of(folder / RECORD), type=_Record).audit
    columns = {"window", "count"}
    _, header, rows = read_cells(folder / TABLE, columns.issubset, columns)
    require(header, f"{folder / TABLE}: it needs the columns window and count")
    counts: dict[float | None, float | None] = {}
    for row in rows:
        if row.text("window").isdecimal():  # A row of totals may have been added.
            require(row.number("window") not in counts, f"{row.where}: the window is there twice")
            counts[row.number("window")] = row.number("count")
    numbers = range(1, len(drawn.windows) + 1)
    for number in numbers:
        lacking = f"{folder / TABLE}: window {number} has no count; write 0 if it is empty"
        require(counts.get(number) is not None, lacking)
    return drawn, [counts[number] or 0 for number in numbers]


def audit_methods(drawn: Audit, estimate: Estimate) -> str:
    """Return a paragraph for a paper."""
    return (
        f"The automatic count of {drawn.found:,} was audited by counting by eye in "
        f"{len(drawn.windows)} windows, which activebasis {__version__} drew at random with known "
        "probabilities. Weighting each window's error by the inverse of its probability gives an "
        f"unbiased total of {estimate}."
    )
