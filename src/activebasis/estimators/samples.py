"""A list of images as scikit-learn sees it: one sample for each item."""

import os
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from activebasis.errors import InputError, require
from activebasis.reading.pages import Images, Page, pages_of


def one_page_each(images: Images) -> list[Page]:
    """Return a page for each item of a list, or of an array whose first axis counts images."""
    if isinstance(images, str | os.PathLike | Page) or not isinstance(images, Iterable):
        raise InputError("a list of images is needed; put a single one in a list")
    pages = []
    for number, image in enumerate(images):
        flat = isinstance(image, np.ndarray) and image.ndim < 2
        require(not flat, "a list of images is needed, not rows of numbers")
        own = pages_of(image)
        require(own, f"image-{number}: there is no image in this item")
        many = f"{own[0].name}: each item must be one image, but this is the first of {len(own)}"
        require(len(own) == 1, many)
        pages.append(replace(own[0], name=f"image-{number}") if own[0].name == "image" else own[0])
    require(pages, "the list of images is empty")
    return pages
