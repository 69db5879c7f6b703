"""Labels and examples from the files of other programs."""

import os
import warnings
from pathlib import Path

import numpy as np

from activebasis.errors import InputWarning, require
from activebasis.files.labels.formats import read_sheets, without_label_images
from activebasis.files.labels.matching import match_images
from activebasis.files.labels.placing import place_sheets, warn_of_spellings
from activebasis.files.rois import Box, read_rois
from activebasis.learning.example import Example
from activebasis.learning.labels import Labels
from activebasis.reading.orientation import upright_boxes
from activebasis.reading.pages import Images, Page, pages_of


def read_labels(path: str | os.PathLike[str], images: "Images | None" = None) -> list[Labels]:
    """Return the labels of each image, or page of a stack, that a file or a folder marks.

    Args:
        path: COCO, Pascal VOC, LabelMe, YOLO, label images, ImageJ's selections or markers,
            GeoJSON or a table; or a folder or a zip of them.
        images: The images, if they are neither beside the labels nor where those say. Labels that
            name no image go to the one with the stem of their file's name.
    """
    named = isinstance(path, str | os.PathLike) and os.fspath(path)
    require(named, "labels are read from the path of a file or a folder")
    with warnings.catch_warnings(action="ignore", category=InputWarning):  # Of label images.
        pages = [] if images is None else pages_of(images)
    sheets = read_sheets(Path(path), pages)
    pages = without_label_images(pages, Path(path))
    require(sheets, f"{path}: it holds no labels")
    labels = place_sheets(zip(sheets, match_images(sheets, pages), strict=True))
    warn_of_spellings(labels, os.fspath(path))
    return labels


def examples_from_rois(
    image: Images, rois: str | os.PathLike[str], kind: str | None = None
) -> list[Example]:
    """Return an example for the box around each ImageJ selection in a .roi, .zip or .tif file."""
    pages = pages_of(image)
    if len(pages) == 1:  # The page may have been taken out of the stack that they were drawn on.
        return [_example(pages[0], box, kind) for _, box in read_rois(Path(rois))]
    boxes = read_rois(Path(rois), pages)
    last = max(index for index, _ in boxes)
    require(last < len(pages), f"{rois}: a selection is on page {last}, which the image lacks")
    return [_example(pages[index], box, kind) for index, box in boxes]


def _example(page: Page, box: Box, kind: str | None) -> Example:
    if (turn := page.layout.orientation) > 1:
        box = tuple(upright_boxes(np.array(box), page.shape, turn).tolist())
    return Example(page, box, kind)
