"""Writing the tables, pictures and exports of searches. Runs in the worker."""

import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
from msgspec import structs

from activebasis.api import Detections
from activebasis.api.channels import to_search
from activebasis.api.finding import Searched
from activebasis.api.provenance import Run
from activebasis.api.record import Record, record_of
from activebasis.api.results import REPORT, exported_files, file_stems, result_files
from activebasis.app.catalogue import Image
from activebasis.app.results import Search
from activebasis.app.searching import Result, Searches, by_stack, counted_in
from activebasis.app.store import Store
from activebasis.app.tiles import View
from activebasis.errors import InputError, require
from activebasis.files.folder import publish
from activebasis.files.whole import writing
from activebasis.parallel import stream
from activebasis.pictures.encode import jpeg_bytes, png_bytes
from activebasis.pictures.entry import RUN_PIXELS, THUMBNAIL_PIXELS, Picture, reduced_part
from activebasis.progress import steps
from activebasis.reading.pages import Page

DRAWN = {"overlay": ".png", "svg": ".svg"}
"""The exports that are pictures."""


def _record(store: Store, search: Search) -> Record:
    return msgspec.msgpack.decode(store.read(search.file(store, "record")), type=Record)


def write_tables(store: Store, searches: Searches, run: Run, notes: list[str]) -> None:
    """Write the tables and the report of some searches that are done."""
    files = result_files(run, lambda: (_record(store, one) for one, _ in searches), (), notes)
    publish(store.out, files)


def write_report(
    store: Store, searches: Searches, run: Run, notes: list[str], view: View, path: Path
) -> None:
    """Write the report with its images as a tab shows them."""
    budget = int(np.clip(RUN_PIXELS / max(len(searches), 1), *THUMBNAIL_PIXELS))

    def in_view(search: Search, image: Image) -> Record:
        rgb = view.picture(to_search(run.model.settings, None, [image.loaded()])[0])

        def again(old: Picture) -> Picture:
            return Picture(old.box, jpeg_bytes(reduced_part(rgb, (0, 255), old.box, budget)))

        record = _record(store, search)
        marks = [structs.replace(m, crop=m.crop and again(m.crop)) for m in record.entry.marks]
        entry = structs.replace(record.entry, thumbnail=again(record.entry.thumbnail), marks=marks)
        return structs.replace(record, entry=entry)

    records = [in_view(*one) for one in steps("Exporting", searches)]
    store.write(path, dict(result_files(run, lambda: records, (), notes))[REPORT])


def write_export(
    store: Store, searches: Searches, export: str, marks: Sequence[str], view: View, path: Path
) -> None:
    """Write a ZIP of what `--export` writes. The images are searched again for it."""
    require(searches, "no image could be searched, so there is nothing to export")
    keys, stacks = [image.key for _, image in searches], by_stack(searches)
    stems = dict(zip(keys, file_stems([image.page for _, image in searches]), strict=True))

    def work(stack: Searches) -> dict[str, Record]:
        results = zip(stack, counted_in(store, stack, exported), strict=True)
        return {image.key: _succeeded(one) for (_, image), one in results}

    def exported(search: Search, one: Searched) -> Record:
        found, stem = one.found, stems[search.image]
        record = record_of(found, stem, {export} - DRAWN.keys(), len(keys))
        if suffix := DRAWN.get(export):
            record.files[f"{export}/{stem}{suffix}"] = _picture(found, marks, view, suffix)
        return record

    records = {}
    with writing(store.out), zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        with stream(work, stacks) as results:
            for _, own in zip(steps("Exporting", stacks), results, strict=True):
                for key, record in own.items():
                    for name, content in record.files.items():
                        archive.writestr(name, content)
                    records[key] = structs.replace(record, files={})
        kinds = store.model(searches[0][0].version).kinds
        for name, text in exported_files(kinds, lambda: (records[key] for key in keys), [export]):
            archive.writestr(name, text if isinstance(text, bytes) else "".join(text))


def write_picture(
    store: Store, stack: Searches, key: str, marks: Sequence[str], view: View, path: Path
) -> None:
    """Write one image of a stack with its objects marked, as SVG or else as PNG."""

    def draw(search: Search, one: Searched) -> bytes:
        return _picture(one.found, marks, view, path.suffix) if search.image == key else b""

    number = [image.key for _, image in stack].index(key)
    store.write(path, _succeeded(counted_in(store, stack, draw)[number]))


def _succeeded(result: Result | str) -> Result:
    if isinstance(result, str):
        raise InputError(result)
    return result


def _picture(found: Detections, marks: Sequence[str], view: View, suffix: str) -> bytes:
    if view != View():
        shown = Page(view.picture(found.source), found.source.name)
        found = replace(found, source=shown, checksum=None, traced=found.outlines)
    return found.draw_svg(*marks).encode() if suffix == ".svg" else png_bytes(found.draw(*marks))
