"""One page's share of a run's files, made in a worker and kept until all pages are done."""

import threading
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from dataclasses import replace

import msgspec
import numpy as np

from activebasis.analysis.regions import areas_of, rings_of
from activebasis.api.detections import Detections
from activebasis.api.stacks import stack_of
from activebasis.arrays import Array
from activebasis.files import exports
from activebasis.files.tables import csv_text
from activebasis.pictures.encode import png_bytes
from activebasis.pictures.entry import Entry, marks_of, page_entry
from activebasis.pictures.failures import Failure, failures
from activebasis.pictures.marks import kind_colours
from activebasis.reading.planes import position_of
from activebasis.search.found import Found
from activebasis.search.matches import Matches
from activebasis.units import PixelSize

PER_PAGE = {
    "labels": (".tif", exports.labels_tiff),
    "imagej": (".zip", exports.imagej_zip),
    "geojson": (".geojson", exports.geojson),
    "yolo": (".txt", exports.yolo_text),
}
SMALL = 100**2
"""Square pixels. Measuring objects up to this size is mostly Python's work, under the GIL."""
_measuring = threading.Lock()
"""Threads that began together would contend for the GIL on every image. This sets them apart."""


class Record(msgspec.Struct):
    """All that one page adds to a run's files. It holds no pixels of the page's own."""

    name: str
    page: int
    shape: tuple[int, int]
    columns: list[str]
    rows: str
    """Its lines of detections.csv, in its own columns."""
    counts: dict[str, int]
    entry: Entry
    annotations: list[exports.Json]
    files: dict[str, bytes]
    doubtful: int
    notes: list[str] = []
    """What the user should know of a page that was searched all the same."""
    concern: str = ""
    """Why the image may be beyond the model."""
    cells: dict[str, tuple[str, bytes]] = {}
    """Each column's dtype and values, unrounded."""
    areas: dict[str, float] = {}
    """The square pixels of each region."""
    pixel_size: PixelSize | None = None
    unit: str = ""
    """The image that it is part of, as the slices of a stack are."""
    channels: tuple[str, ...] = ()
    failed: list[Failure] = []

    @property
    def title(self) -> str:
        """The image's name, with the page's number unless that is 0."""
        return f"{self.name}#{self.page}" if self.page else self.name

    @property
    def passed(self) -> int:
        """How many parts passed inspection."""
        return int(np.sum(self.column("passed") == 1))

    def column(self, name: str) -> Array | None:
        """Return a column of detections.csv, if the page has it."""
        return (
            np.frombuffer(self.cells[name][1], self.cells[name][0]) if name in self.cells else None
        )


def record_of(
    found: Detections,
    stem: str,
    formats: Collection[str],
    pages_in_run: int,
    rejected: Detections | None = None,
    marks: Sequence[str] = (),
    floor: float | None = None,
) -> Record:
    """Return one page's share of the files. Only the report has the rejected, down to `floor`."""
    page = found.source.loaded()  # Decoded once for all that follows.
    found, name, index, pixels = replace(found, source=page), page.name, page.index, page.read()
    with _measuring if (found.width * found.height < SMALL).all() else nullcontext():
        table = found.to_table()
    kinds, colours = found.dictionary.kinds, kind_colours(found.dictionary)
    place = position_of(page), page.layout.is_hyperstack, page.layout.orientation
    objects = exports.Objects(table, found.outlines, kinds, found.shape, colours, *place)
    files = {
        f"{kind}/{stem}{suffix}": encode(objects)
        for kind, (suffix, encode) in PER_PAGE.items()
        if kind in formats
    }
    if "parses" in formats:
        files[f"parses/{stem}.json"] = msgspec.json.encode(found.parses)
    if "overlay" in formats:
        files[f"overlay/{stem}.png"] = png_bytes(found.draw(*marks))
    if "svg" in formats:
        files[f"svg/{stem}.svg"] = found.draw_svg(*marks).encode()
    shown = _joined(found.found, rejected.found) if rejected else found.found
    accepted = np.arange(len(shown)) < len(found)
    entry = page_entry(name, index, pixels, shown, accepted, found.outlines, pages_in_run, floor)
    left_out = {
        why: marks_of(some.found, np.zeros(len(some), bool), None, 0)
        for why, some in found.left_out.items()
    }
    edges = [(n, [r.round(1).tolist() for r in rings_of(one)]) for n, one in found.regions.items()]
    faults = found.dictionary.faults(found.found, found.pixel_size)
    entry = msgspec.structs.replace(entry, left_out=left_out, regions=edges, scale=found.pixel_size)
    rows = csv_text(zip(*(column.tolist() for column in table.values()), strict=True))
    annotations = exports.coco_annotations(objects) if "coco" in formats else []
    return Record(
        name,
        index,
        found.shape,
        [*table],
        rows,
        found.counts,
        entry,
        annotations,
        files,
        found.doubtful,
        concern=found.found.concern,
        cells={n: (cells.dtype.str, cells.tobytes()) for n, cells in table.items() if n != "image"},
        areas=areas_of(found.regions, found.shape),
        pixel_size=found.pixel_size,
        unit=repr(stack_of(page) if "z_first" in table else (name, index)),
        channels=page.layout.channels,
        failed=failures(found.found, faults, lambda: found.draw("defects")),
    )


def _joined(first: Found, second: Found) -> Found:
    columns = vars(first).items()
    arrays = {k: np.append(v, vars(second)[k]) for k, v in columns if isinstance(v, np.ndarray)}
    matches = Matches.join([first.matches, second.matches])
    return Found(
        matches=matches, strokes=first.strokes + second.strokes, doubtful=0, concern="", **arrays
    )
