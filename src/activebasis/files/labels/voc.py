"""Labels from Pascal VOC's XML, as labelImg, CVAT and others write it."""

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
    first = int(all(end.strip().isdecimal() and int(end) for end in ends))
    boxed = all(one.find("bndbox") is not None for one in objects)
    require(boxed, f"{path}: an object has no bndbox")
    with refusing(f"{path}: a coordinate or size is no number:", ValueError, OverflowError):
        marks = [_mark(one, first) for one in objects]
        rows, columns = (int(float(root.findtext(f"size/{s}") or 0)) for s in ("height", "width"))
    image = root.findtext("filename", "").strip() or None
    return Sheet(path, marks, image, shape=(rows, columns) if rows else None, namesake=True)


def _mark(one: Element, first: int) -> Mark:
    left, top, right, bottom = (float(one.findtext(f"bndbox/{end}", "")) for end in ENDS)
    return Mark.around([left - first, top - first, right, bottom], one.findtext("name"))
