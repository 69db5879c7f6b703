"""The files of a run: its tables, a report, and exports for other tools."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, takewhile
from pathlib import Path

import msgspec
import numpy as np

from activebasis import __version__
from activebasis.analysis.review import doubt
from activebasis.api.columns import COLUMNS, LATER, in_order
from activebasis.api.controls import check_controls
from activebasis.api.detections import Detections
from activebasis.appearance.network import score_digest
from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.files import exports
from activebasis.files.folder import claimed, publish
from activebasis.files.tables import csv_text, rearranged
from activebasis.files.whole import Content
from activebasis.names import REVIEW, Export
from activebasis.parallel import each
from activebasis.pictures.encode import png_bytes
from activebasis.pictures.hierarchy import hierarchy_figures
from activebasis.pictures.learning import learning_figures
from activebasis.pictures.marks import kind_colours
from activebasis.pictures.report import Entry, page_entry, render_report
from activebasis.reading.pages import Page
from activebasis.reading.planes import position_of
from activebasis.search.found import Found
from activebasis.search.matches import Matches
from activebasis.templates.template import Dictionary

PER_PAGE = {
    "labels": (".tif", exports.labels_tiff),
    "imagej": (".zip", exports.imagej_zip),
    "geojson": (".geojson", exports.geojson),
    "yolo": (".txt", exports.yolo_text),
}
LONGEST_STEM = 220
"""In bytes. File systems allow a name 255, and a page's number and a suffix may follow."""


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


def export(
    found: Detections | Iterable[Detections],
    folder: str | os.PathLike[str],
    *formats: str,
    overwrite: bool = False,
    marks: Sequence[str] = (),
) -> None:
    """Write one model's detections as the command line does: the tables, a report and exports.

    Args:
        found: What `find` or `find_all` returned.
        folder: Where to write. It is made if it is missing.
        formats: Any of "labels", "imagej", "geojson", "coco", "yolo", "overlay", "svg", "parses".
        overwrite: Whether to replace earlier results in the folder.
        marks: What "overlay" and "svg" show, as for `Detections.draw`.
    """
    pages = [found] if isinstance(found, Detections) else list(found)
    require(pages, "there is nothing to export")
    require(all(isinstance(p, Detections) for p in pages), "export takes what `find` returns")
    dictionary, marks = pages[0].dictionary, [marks] if isinstance(marks, str) else marks
    alike = all(page.dictionary.kinds == dictionary.kinds for page in pages)
    require(alike, "detections of different models cannot share a table")
    check_controls(marks=marks)
    with claimed(Path(folder), result_names(formats), overwrite=overwrite):
        stems = zip(pages, file_stems([page.source for page in pages]), strict=True)
        records = each(lambda named: record_of(*named, formats, len(pages), marks=marks), stems)
        publish(Path(folder), result_files(dictionary, lambda: records, formats))


def release() -> str:
    """Return a name for all of the package that results depend on: its version and its weights."""
    return f"{__version__}+{score_digest()}"


def result_names(formats: Collection[str]) -> list[str]:
    """Return the files and subfolders that a run writes."""
    for name in formats:
        require(name in list(Export), f"no export is called {name!r}; choose {', '.join(Export)}")
    exported = ["coco.json" if name == "coco" else name for name in formats]
    return ["detections.csv", "counts.csv", REVIEW, "report.html", *exported]


def file_stems(pages: Sequence[Page]) -> list[str]:
    """Return a different name for each page's exports, which mirrors the folders of the input."""
    paths = [Path(os.path.abspath(page.name)) for page in pages]
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    paths = [Path(*path.parts[max(shared, 1) :]) for path in paths]
    stacks = {page.name for page in pages if page.index}
    namesakes = Counter(str(path.with_suffix("")).casefold() for path in set(paths))
    stems, used = [], Counter[str]()
    for page, path in zip(pages, paths, strict=True):
        bare = path.with_suffix("")
        named = path if namesakes[str(bare).casefold()] > 1 else bare
        short = named.name.encode(errors="replace")[:LONGEST_STEM].decode(errors="ignore")
        stem = named.with_name(short).as_posix()
        stem += f"-page{page.index}" if page.name in stacks else ""
        used[stem.casefold()] += 1
        stems.append(stem + (f"~{used[stem.casefold()]}" if used[stem.casefold()] > 1 else ""))
    return stems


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
    table, kinds, colours = found.to_table(), found.dictionary.kinds, kind_colours(found.dictionary)
    place = position_of(page), page.layout.is_hyperstack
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
    )


def _joined(first: Found, second: Found) -> Found:
    columns = vars(first).items()
    arrays = {k: np.append(v, vars(second)[k]) for k, v in columns if isinstance(v, np.ndarray)}
    matches = Matches.join([first.matches, second.matches])
    return Found(
        matches=matches, strokes=first.strokes + second.strokes, doubtful=0, concern="", **arrays
    )


def result_files(
    dictionary: Dictionary,
    records: Callable[[], Iterable[Record]],
    formats: Collection[str],
    problems: Sequence[str] = (),
    floors: Array | None = None,
) -> Iterator[tuple[str, Content]]:
    """Yield each file's name and content. Records are read anew for each, one at a time."""
    header = in_order(chain(COLUMNS, LATER, {c for record in records() for c in record.columns}))
    rows = (rearranged(record.rows, record.columns, header) for record in records())
    yield "detections.csv", chain([csv_text([header])], rows)
    counts = ((r.name, r.page, kind, count) for r in records() for kind, count in r.counts.items())
    yield "counts.csv", [csv_text(chain([("image", "page", "kind", "count")], counts))]
    yield REVIEW, [csv_text([("image", "page", "count", "doubtful", "why"), *to_review(records())])]
    entries = (record.entry for record in records())
    figures = [*learning_figures(dictionary), *hierarchy_figures(dictionary)]
    yield "report.html", render_report(dictionary, entries, problems, figures, floors)
    if "coco" in formats:
        images = ((_coco_image(record), record.annotations) for record in records())
        yield "coco.json", exports.coco_json(dictionary.kinds, images)
    if "yolo" in formats:
        yield "yolo/names.yaml", exports.yolo_names(dictionary.kinds)
    for record in records():
        yield from record.files.items()


def to_review(records: Iterable[Record]) -> list[tuple[str, int, int, int, str]]:
    """Return each page's name, number, count, doubtful matches and concern, the least certain first."""
    rows = [(r.name, r.page, sum(r.counts.values()), r.doubtful, r.concern) for r in records]
    return sorted(rows, key=lambda row: (not row[4], -doubt(row[2], row[3])))


def _coco_image(record: Record) -> exports.Json:
    height, width = record.shape
    return {"file_name": record.name, "page": record.page, "width": width, "height": height}
