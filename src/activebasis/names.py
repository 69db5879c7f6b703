"""What the files in a folder of results are called, and how names and counts are written."""

import sys
from collections.abc import Sequence
from enum import StrEnum

MODEL = "model.json"
REVIEW, SUMMARY = "review.csv", "summary.csv"
GROUPS, GROUPS_PLOT = "groups.csv", "groups.svg"
RECORD, METHODS = "run.json", "methods.txt"
EVIDENCE = "evidence"
"""The subfolder of the pictures that explain a classifier's labels."""
MISTAKES, PLOT = "mistakes", "found-against-true.png"
"""The subfolder of an evaluation's pictures, and its plot."""
RUN_FOLDER = ".activebasis"
"""Holds a run's lock and unfinished work. It also marks a folder of results, whose exports are not
read as input images."""


class Export(StrEnum):
    """The formats of other tools. Each but COCO has a subfolder of its name."""

    LABELS = "labels"
    IMAGEJ = "imagej"
    GEOJSON = "geojson"
    COCO = "coco"
    YOLO = "yolo"
    OVERLAY = "overlay"
    PARSES = "parses"
    SVG = "svg"


MARKS = ("dots", "outlines", "strokes", "numbers", "legend", "scale", "defects", "sketch")
"""What an overlay can show."""
USUAL_MARKS = ("dots", "outlines")
BORDERS = ("centre", "inside", "frame")
"""The rules for an object that the border cuts."""


def as_text(name: str) -> str:
    """Return a file's name as valid Unicode, with any undecodable bytes escaped."""
    return name.encode(errors=sys.getfilesystemencodeerrors()).decode(errors="backslashreplace")


def printable(name: str) -> str:
    """Return a name with spaces for the characters that XML forbids or a font cannot show."""
    return "".join(letter if letter.isprintable() else " " for letter in name)


def counted(count: int, noun: str) -> str:
    """Return "1 image" or "2 images"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Sequence[str], most: int = 5) -> str:
    """Return the first few names, and how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
