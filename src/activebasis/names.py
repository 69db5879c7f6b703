"""What the files in a folder of results are called."""

from enum import StrEnum

MODEL = "model.json"
EVIDENCE = "evidence"
"""The subfolder of the pictures that explain a classifier's labels."""
RUN_FOLDER = ".activebasis"
"""Holds a run's unfinished work, and marks a folder whose exports must not be taken for input."""


class Export(StrEnum):
    """The formats of other tools. Each but COCO has a subfolder of its name."""

    LABELS = "labels"
    IMAGEJ = "imagej"
    GEOJSON = "geojson"
    COCO = "coco"
    YOLO = "yolo"
    OVERLAY = "overlay"
    PARSES = "parses"
