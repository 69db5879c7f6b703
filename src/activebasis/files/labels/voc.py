"""Labels from Pascal VOC's XML, as labelImg, CVAT and others write it."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element

from activebasis.errors import refusing, require
from activebasis.files.labels.sheet import Mark, Sheet, xml_of

ENDS = ("xmin", "ymin", "xmax", "ymax")


def read_voc(path: Path) -> Sheet:
    """Return a file's sheet. An object's parts are no objects."""
    root = xml_of(path)
    objects = [one for one in root.iterfind("object") if one.findtext("deleted", "").strip() != "1"]
    ends = [end.text or "" for one in objects for end in one.iterfind("bndbox/*")]
    # VOC numbers pixels from 1. Programs that write a 0 or decimals measure from the corner.
    first = int(all(re.fullmatch(r"0*[1-9]\d*", end.strip()) for end in ends))
    with refusing(f"{path}: a coordinate or size is no number:", ValueError, OverflowError):
        marks = [_mark(one, first, path) for one in objects]
        rows, columns = (int(float(root.findtext(f"size/{s}") or 0)) for s in ("height", "width"))
    image = root.findtext("filename", "").strip() or None
    return Sheet(path, marks, image, shape=(rows, columns) if rows else None, paired_by_stem=True)


def _mark(one: Element, first: int, path: Path) -> Mark:
    kind = one.findtext("name")
    # The first LabelMe, a web page, writes polygons in the same layout.
    corners = [float(p.findtext(axis, "")) for p in one.iterfind("polygon/pt") for axis in "xy"]
    if corners:
        return Mark.around(corners, kind).drawn_as([corners])
    require(one.find("bndbox") is not None, f"{path}: an object has no bndbox")
    left, top, right, bottom = (float(one.findtext(f"bndbox/{end}", "")) for end in ENDS)
    return Mark.around([left - first, top - first, right, bottom], kind)
