"""Which files hold the labels, and in which format."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import msgspec

from activebasis.errors import InputError, require
from activebasis.files.labels.cell_counter import is_cell_counter, read_cell_counter
from activebasis.files.labels.coco import read_coco
from activebasis.files.labels.geojson import read_geojson
from activebasis.files.labels.imagej import has_overlay, read_imagej
from activebasis.files.labels.masks import read_label_image
from activebasis.files.labels.matching import ENDING, FOLDERS
from activebasis.files.labels.sheet import Sheet, text_of
from activebasis.files.labels.table import read_table
from activebasis.files.labels.yolo import NAME_FILES, is_yolo, read_yolo
from activebasis.names import MODEL, RUN_FOLDER
from activebasis.reading.folders import READABLE, natural_order
from activebasis.reading.pages import Page

FORMATS = {
    **dict.fromkeys([".json", ".geojson"], "json"),
    **dict.fromkeys([".csv", ".tsv", ".xls"], "table"),  # Older ImageJs call their text .xls.
    **dict.fromkeys([".roi", ".zip"], "imagej"),
    **dict.fromkeys(READABLE, "image"),
    ".txt": "text",
    ".xml": "counter",
}
BESIDE_LABELS = (*NAME_FILES, MODEL, "notes.json")
"""What programs write in a folder of labels that is none."""


def without_label_images(pages: Sequence[Page], path: Path) -> list[Page]:
    """Return some pages, less those that are read as the label images of a file or a folder."""
    form, files = _label_files(path, pages)
    masks = {os.path.abspath(file) for file in files if form == "image"}
    return [page for page in pages if masks.isdisjoint(map(os.path.abspath, page.paths))]


def read_sheets(path: Path, images: Sequence[Page]) -> list[Sheet]:
    """Return all that a file or a folder holds of labels for some images."""
    form, files = _label_files(path, images)
    if form == "yolo":
        return read_yolo(files, path if path.is_dir() else path.parent)
    if form in ("imagej", "overlay"):
        return read_imagej(files)
    if form == "counter":
        return read_cell_counter(files)
    if form == "image":
        return [sheet for file in files for sheet in read_label_image(file)]
    return [sheet for file in files for sheet in (_json if form == "json" else read_table)(file)]


def _label_files(path: Path, images: Sequence[Page]) -> tuple[str | None, Sequence[Path]]:
    require(os.path.exists(path), f"{path}: there is no such file or folder")
    if (path / RUN_FOLDER).is_dir() and (path / "detections.csv").is_file():
        path /= "detections.csv"
    form, files = _chosen(path, images) if path.is_dir() else (_format(path), [path])
    known = "COCO, GeoJSON, YOLO, CSV, ImageJ selections, Cell Counter markers or a label image"
    require(form, f"{path}: labels cannot be read from such a file; give {known}")
    return form, files


def _format(path: Path) -> str | None:
    form = FORMATS.get(path.suffix.lower())
    if form == "text" and is_yolo(path):
        return "yolo"
    if form == "counter" and not is_cell_counter(path):
        return None
    return "overlay" if form == "image" and has_overlay(path) else form


def _chosen(folder: Path, images: Sequence[Page]) -> tuple[str, Sequence[Path]]:
    """Return a folder's one format and its files. Images and text count only if all else lacks."""
    found = defaultdict(list)
    for path in sorted(folder.rglob("*"), key=natural_order):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if not hidden and path.name not in BESIDE_LABELS and path.is_file():
            found[_format(path)].append(path)
    if forms := [form for form in ("json", "table", "yolo", "imagej", "counter") if found[form]]:
        samples = " and ".join(found[form][0].name for form in forms)
        advice = "name one file, or keep each format in a folder of its own"
        require(len(forms) == 1, f"{folder}: {samples} are of different formats; {advice}")
        return forms[0], found[forms[0]]
    masks = [path for path in found["image"] if ENDING.search(path.stem)]
    filed = [path for path in found["image"] if {*path.relative_to(folder).parts} & {*FOLDERS}]
    given = {os.path.abspath(path) for page in images for path in page.paths}
    others = [path for path in found["image"] if os.path.abspath(path) not in given]
    if given - set(map(os.path.abspath, found["image"])):  # The folder lies inside the images' own.
        others = others or found["image"]
    ranked = [("image", masks), ("overlay", found["overlay"]), ("image", filed or others)]
    for form, files in [*ranked, ("text", found["text"])]:
        if files:
            return form, files
    aside = ", only files that were also given as images" * bool(found["image"])
    raise InputError(f"{folder}: the folder holds no labels{aside}")


def _json(path: Path) -> list[Sheet]:
    try:
        content = msgspec.json.decode(text_of(path))
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: the file is cut off or damaged: {error}") from None
    is_coco = isinstance(content, dict) and content.keys() & {"images", "annotations"}
    return (read_coco if is_coco else read_geojson)(path, content)
