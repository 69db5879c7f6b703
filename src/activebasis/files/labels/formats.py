"""Which files hold the labels, and in which format."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path, PurePath

from activebasis.errors import InputError, require
from activebasis.files.labels.archives import is_archive, read_archive
from activebasis.files.labels.cell_counter import read_cell_counter
from activebasis.files.labels.coco import read_coco
from activebasis.files.labels.geojson import read_geojson
from activebasis.files.labels.imagej import read_imagej
from activebasis.files.labels.labelme import read_labelme
from activebasis.files.labels.masks import read_label_image
from activebasis.files.labels.matching import ENDING
from activebasis.files.labels.sheet import Sheet, bytes_of, json_of
from activebasis.files.labels.table import read_table
from activebasis.files.labels.voc import read_voc
from activebasis.files.labels.yolo import NAME_FILES, is_yolo, read_yolo
from activebasis.names import MODEL, RUN_FOLDER
from activebasis.reading.folders import LABEL_FOLDERS, READABLE, files_in
from activebasis.reading.pages import Page
from activebasis.reading.tiff_metadata import imagej_metadata

FORMATS = {
    **dict.fromkeys([".json", ".geojson"], "json"),
    **dict.fromkeys([".csv", ".tsv", ".xls"], "table"),  # Older ImageJs call their text .xls.
    **dict.fromkeys([".roi", ".zip"], "imagej"),
    **dict.fromkeys(READABLE, "image"),
    ".txt": "text",
    ".xml": "xml",
}
XML_ROOTS = {"counter": rb"<CellCounter_Marker_File", "voc": rb"<annotation[ >]\s*\S"}
"""XML is recognised by its root element, since microscopes leave other XML beside their images."""
NOT_LABELS = (*NAME_FILES, MODEL, "notes.json")
"""Other files that programs write into a folder of labels."""
KNOWN = (
    "COCO, Pascal VOC, LabelMe, GeoJSON, YOLO, CSV, ImageJ selections, Cell Counter markers or a "
    "label image"
)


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
    stems = {PurePath(page.name).stem for page in images}
    readers: dict[str, Callable[[Path], Iterable[Sheet]]] = {
        "image": read_label_image,
        "json": _json,
        "voc": lambda file: [read_voc(file)],
        "archive": lambda file: read_archive(file, lambda folder: read_sheets(folder, images)),
    }
    read = readers.get(form, lambda file: read_table(file, stems))
    return [sheet for file in files for sheet in read(file)]


def _label_files(path: Path, images: Sequence[Page]) -> tuple[str, Sequence[Path]]:
    require(os.path.exists(path), f"{path}: there is no such file or folder")
    if (path / RUN_FOLDER).is_dir() and (path / "detections.csv").is_file():
        path /= "detections.csv"
    given = {os.path.abspath(file) for page in images for file in page.paths}
    form, files = _chosen(path, given) if path.is_dir() else (_format(path, given), [path])
    is_cvats = not form and path.suffix.lower() == ".xml" and b"<annotations>" in bytes_of(path)
    require(not is_cvats, f"{path}: this is CVAT's own XML; export the task as COCO instead")
    require(form, f"{path}: labels cannot be read from such a file; give {KNOWN}")
    return form, files


def _format(path: Path, given: Collection[str]) -> str:
    form = FORMATS.get(path.suffix.lower(), "")
    if form == "text" and is_yolo(path):
        return "yolo"
    if form == "xml":
        return next((n for n, root in XML_ROOTS.items() if re.search(root, bytes_of(path))), "")
    if path.suffix.lower() == ".zip" and is_archive(path):
        return "archive"
    notes = imagej_metadata(path) if form == "image" else {}
    # A label image may have been saved with a selection active, which is then no label.
    is_mask = ENDING.search(path.stem) or (given and os.path.abspath(path) not in given)
    return "overlay" if "Overlays" in notes or ("ROI" in notes and not is_mask) else form


def _chosen(folder: Path, given: set[str]) -> tuple[str, Sequence[Path]]:
    """Return a folder's format and its files. Images, text and zips count only as a last resort."""
    found = defaultdict(list)
    for path in files_in(folder):
        if path.name not in NOT_LABELS and path.is_file():
            found[_format(path, given)].append(path)
    if forms := [f for f in ("json", "table", "yolo", "imagej", "counter", "voc") if found[f]]:
        samples = " and ".join(found[form][0].name for form in forms)
        advice = "name one file, or keep each format in a folder of its own"
        require(len(forms) == 1, f"{folder}: {samples} are of different formats; {advice}")
        return forms[0], found[forms[0]]
    masks = [path for path in found["image"] if ENDING.search(path.stem)]
    filed = [
        path
        for path in found["image"]
        if {*map(str.casefold, path.relative_to(folder).parts)} & {*LABEL_FOLDERS}
    ]
    others = [path for path in found["image"] if os.path.abspath(path) not in given]
    if given - set(map(os.path.abspath, found["image"])):  # The folder lies inside the images' own.
        others = others or found["image"]
    ranked = [("image", masks), ("overlay", found["overlay"]), ("image", filed or others)]
    for form, files in [*ranked, ("text", found["text"]), ("archive", found["archive"])]:
        if files:
            return form, files
    aside = ", only files that were also given as images" if found["image"] else ""
    raise InputError(f"{folder}: the folder holds no labels{aside}")


def _json(path: Path) -> list[Sheet]:
    content = json_of(path)
    keys = content.keys() if isinstance(content, dict) else set()
    if keys & {"images", "annotations"}:
        return read_coco(path, content)
    return (read_labelme if keys >= {"shapes", "imagePath"} else read_geojson)(path, content)
