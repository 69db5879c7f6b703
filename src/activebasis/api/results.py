"""The files of a run: its tables, a report, and exports for other tools."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, takewhile
from pathlib import Path

import numpy as np

from activebasis.analysis.review import doubt
from activebasis.api.columns import COLUMNS, LATER, in_order
from activebasis.api.controls import check_controls
from activebasis.api.detections import Detections, pages_found
from activebasis.api.provenance import Run, record_bytes
from activebasis.api.record import Record, record_of
from activebasis.api.summaries import SheetPath, check_study, study_of
from activebasis.api.tables import Records, Tables
from activebasis.errors import require
from activebasis.files import exports
from activebasis.files.folder import claimed, publish
from activebasis.files.tables import csv_text, rearranged
from activebasis.files.whole import Content
from activebasis.names import GROUPS, GROUPS_PLOT, METHODS, RECORD, REVIEW, SUMMARY, Export
from activebasis.parallel import each
from activebasis.pictures.failures import MOST_SHOWN
from activebasis.pictures.hierarchy import hierarchy_figures
from activebasis.pictures.learning import learning_figures
from activebasis.pictures.report import Findings, Verdicts, render_report
from activebasis.reading.pages import Page

DETECTIONS, COUNTS, REPORT = "detections.csv", "counts.csv", "report.html"
LONGEST_STEM = 220
"""In bytes. File systems allow a name 255, and a page's number and a suffix may follow."""


def export(
    found: Detections | Iterable[Detections],
    folder: str | os.PathLike[str],
    *formats: str,
    overwrite: bool = False,
    marks: Sequence[str] = (),
    group: str | None = None,
    gates: Mapping[str, str] | None = None,
    sheet: SheetPath = None,
) -> None:
    """Write one model's detections as the command line does: the tables, a report and exports.

    Args:
        found: What `find` or `find_all` returned.
        folder: Where to write. It is made if it is missing.
        formats: Any of "labels", "imagej", "geojson", "coco", "yolo", "overlay", "svg", "parses".
        overwrite: Whether to replace earlier results in the folder.
        marks: What "overlay" and "svg" show, as for `Detections.draw`. Alone, adds "overlay".
        group: As for `summary`.
        gates: As for `summary`.
        sheet: As for `summary`.
    """
    pages, study = pages_found(found, "export"), study_of(group, gates, sheet)
    dictionary, marks = pages[0].dictionary, [marks] if isinstance(marks, str) else marks
    alike = all(page.dictionary.kinds == dictionary.kinds for page in pages)
    require(alike, "detections of different models cannot share a table")
    check_controls(marks=marks)
    check_study(study, pages)
    formats = tuple(with_overlay(formats, marks))
    run = Run(dictionary, pages[0].rules, study, pages[0].controls)
    with claimed(Path(folder), result_names(formats, study.is_grouped), overwrite=overwrite):
        stems = zip(pages, file_stems([page.source for page in pages]), strict=True)
        records = each(lambda named: record_of(*named, formats, len(pages), marks=marks), stems)
        publish(Path(folder), result_files(run, lambda: records, formats))


def with_overlay(formats: Sequence[str] | None, marks: object) -> list[str]:
    """Return the formats to export. Marks with no picture to show them add an overlay."""
    formats = list(formats or ())
    is_drawn = Export.OVERLAY in formats or Export.SVG in formats
    return [*formats, Export.OVERLAY] if marks and not is_drawn else formats


def result_names(formats: Collection[str], grouped: bool = False) -> list[str]:
    """Return the files and subfolders that a run writes."""
    for name in formats:
        require(name in list(Export), f"no export is called {name!r}; choose {', '.join(Export)}")
    exported = ["coco.json" if name == "coco" else name for name in formats]
    tables = [DETECTIONS, COUNTS, REVIEW, SUMMARY, *[GROUPS, GROUPS_PLOT] * grouped]
    return [*tables, REPORT, RECORD, METHODS, *exported]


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


def result_files(
    run: Run, records: Records, formats: Collection[str], problems: Sequence[str] = ()
) -> Iterator[tuple[str, Content]]:
    """Yield each file's name and content. Records are read anew for each, one at a time."""
    header = in_order(chain(COLUMNS, LATER, {c for record in records() for c in record.columns}))
    rows = (rearranged(record.rows, record.columns, header) for record in records())
    yield DETECTIONS, chain([csv_text([header])], rows)
    counts = ((r.name, r.page, kind, count) for r in records() for kind, count in r.counts.items())
    yield COUNTS, [csv_text(chain([("image", "page", "kind", "count")], counts))]
    yield REVIEW, [csv_text([("image", "page", "count", "doubtful", "why"), *to_review(records())])]
    tables, left_out = Tables.of(run.study, records), Counter[str]()
    yield from tables.files()
    for record in records():
        left_out.update({why: len(marks) for why, marks in record.entry.left_out.items()})
    made = run.record(
        images=len(set(tables.units)),
        objects=sum(row["count"] for rows in tables.pages for row in rows),
        left_out=dict(left_out),
        linked="z_first" in header,
        problems=problems,
    )
    yield RECORD, record_bytes(made)
    yield METHODS, [methods := run.methods(made), "\n"]
    model, entries = run.model, (record.entry for record in records())
    figures = [*learning_figures(model), *hierarchy_figures(model)]
    plotted = tables.plotted(records, header)
    findings = Findings(run.rules.sentences(), methods, tables.comparison, tables.figure, plotted)
    if model.judges:
        findings = findings._replace(verdicts=_verdicts(records))
    yield REPORT, render_report(model, entries, problems, figures, run.floors, findings)
    yield from exported_files(model.kinds, records, formats)


def _verdicts(records: Records) -> Verdicts:
    counts = np.sum([(0, 0), *((r.passed, len(r.failed)) for r in records())], 0).tolist()
    failed = ((record.title, one) for record in records() for one in record.failed)
    return Verdicts(counts[0], counts[1], list(islice(failed, MOST_SHOWN)))


def exported_files(
    kinds: Sequence[str], records: Records, formats: Collection[str]
) -> Iterator[tuple[str, Content]]:
    """Yield the files for other tools."""
    if "coco" in formats:
        images = ((_coco_image(record), record.annotations) for record in records())
        yield "coco.json", exports.coco_json(kinds, images)
    if "yolo" in formats:
        yield "yolo/names.yaml", exports.yolo_names(kinds)
    for record in records():
        yield from record.files.items()


def to_review(records: Iterable[Record]) -> list[tuple[str, int, int, int, str]]:
    """Return the rows of review.csv, the least certain first."""
    rows = [(r.name, r.page, sum(r.counts.values()), r.doubtful, r.concern) for r in records]
    return sorted(rows, key=lambda row: (not row[4], -doubt(row[2], row[3])))


def _coco_image(record: Record) -> exports.Json:
    height, width = record.shape
    return {"file_name": record.name, "page": record.page, "width": width, "height": height}
