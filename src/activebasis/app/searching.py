"""Searching images, and writing what was found. Runs in the worker."""

import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from activebasis.analysis.summary import Study
from activebasis.api import Detections
from activebasis.api.channels import doubts_of
from activebasis.api.finding import stack_of
from activebasis.api.provenance import Run
from activebasis.api.record import Record, record_of
from activebasis.api.results import exported_files, file_stems, result_files
from activebasis.app.results import Search, Summary
from activebasis.app.store import Store
from activebasis.errors import InputError, require
from activebasis.files.folder import publish
from activebasis.files.whole import writing
from activebasis.parallel import each, stream
from activebasis.pictures.encode import png_bytes
from activebasis.pictures.entry import RUN_SKETCHES, marks_of
from activebasis.progress import steps
from activebasis.reading.fingerprint import fingerprint
from activebasis.reading.pages import Page

BY_SLICE = "Here an object counts in every slice that shows it; `activebasis find` counts it once."

Searches = Sequence[tuple[Search, Page]]


def search_images(store: Store, searches: Searches, images: int) -> list[Summary]:
    """Search some of so many images, and keep the results."""
    return each(lambda one: _searched(store, *one, images), searches)


def _find(store: Store, search: Search, page: Page) -> Detections:
    model = store.model(search.version)
    return model.find(page.loaded(), region=search.region, pixel_size=search.pixel_size)


def _searched(store: Store, search: Search, page: Page, images: int) -> Summary:
    try:
        found = _find(store, search, page)
        marks = marks_of(found.found, np.ones(len(found), bool), found.outlines, RUN_SKETCHES)
        kinds = [template.kind for template in found.dictionary.templates]
        record = record_of(found, "", (), images)
    except InputError as error:
        return Summary(search, problem=str(error))
    except MemoryError:
        return Summary(search, problem=f"{page}: there is not enough memory for this image")
    summary = Summary(search, found.counts, found.doubtful, _checked(found), _notes(found))
    objects = {"kinds": kinds, "marks": marks, "region": search.region}
    store.write(search.file(store, "record"), msgspec.msgpack.encode(record))
    store.write(search.file(store, "objects"), msgspec.json.encode(objects))
    store.write(search.file(store, "summary"), msgspec.json.encode(summary))
    return summary


def _notes(found: Detections) -> list[str]:
    """Return the doubts about an image, and its channel if the model did not name one."""
    page, notes = found.source, doubts_of(found.source)
    if found.dictionary.settings.channel == "auto" != page.channel:
        notes.append(f"The model names no channel, so channel {page.channel} is searched.")
    return notes + [BY_SLICE] * bool(stack_of(page))


def _checked(found: Detections) -> bool:
    checked = {marks.image for marks in found.dictionary.marks if marks.checked}
    return bool(checked) and fingerprint(found.source.read()) in checked


def write_tables(
    store: Store,
    searches: Sequence[Search],
    version: str,
    notes: list[str],
    study: Study,
    omitted: Sequence[str],
) -> None:
    """Write the tables and the report of some searches that are done."""

    def records() -> Iterator[Record]:
        files = (search.file(store, "record") for search in searches)
        return (msgspec.msgpack.decode(store.read(file), type=Record) for file in files)

    model = store.model(version)
    regions = {search.image: search.region for search in searches if search.region}
    controls = {"regions": regions, "pixel_size": searches[0].pixel_size if searches else None}
    run = Run(model.dictionary, model.rules, study, controls, "activebasis open", omitted)
    publish(store.out, result_files(run, records, (), notes))


def write_export(
    store: Store, searches: Searches, export: str, marks: Sequence[str], path: Path
) -> None:
    """Write a ZIP of what `--export` writes. The images are searched again for it."""
    require(searches, "no image could be searched, so there is nothing to export")
    stems = file_stems([page for _, page in searches])
    tasks = list(zip(searches, stems, strict=True))
    work = partial(_exported, store, export, marks, len(tasks))
    records = []
    with writing(store.out), zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        with stream(work, tasks) as results:
            for _, record in zip(steps("Exporting", tasks), results, strict=True):
                for name, content in record.files.items():
                    archive.writestr(name, content)
                records.append(msgspec.structs.replace(record, files={}))
        kinds = store.model(searches[0][0].version).kinds
        for name, text in exported_files(kinds, lambda: records, [export]):
            archive.writestr(name, text if isinstance(text, bytes) else "".join(text))


def _exported(
    store: Store,
    export: str,
    marks: Sequence[str],
    images: int,
    task: tuple[tuple[Search, Page], str],
) -> Record:
    (search, page), stem = task
    return record_of(_find(store, search, page), stem, [export], images, marks=marks)


def write_picture(
    store: Store, search: Search, page: Page, marks: Sequence[str], path: Path
) -> None:
    """Write one image with its objects marked, as SVG or else as PNG."""
    found = _find(store, search, page)
    svg = path.suffix == ".svg"
    store.write(path, found.draw_svg(*marks).encode() if svg else png_bytes(found.draw(*marks)))
