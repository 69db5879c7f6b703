"""A part of an image, given as a box or as a mask."""

from numbers import Real
from typing import TypeAlias

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import InputError, require
from activebasis.reading.pages import Image, one_page

Region: TypeAlias = "tuple[float, float, float, float] | Image"


def region_mask(region: Region, shape: tuple[int, int], name: str) -> Array:
    """Return where centres may lie in an image: inside a box, or where a mask is not zero."""
    rows, columns = shape
    if are_numbers(region, 4):
        left, top, width, height = np.asarray(region, float)
        y, x = np.arange(rows) + 0.5, np.arange(columns) + 0.5
        mask = np.outer((top <= y) & (y < top + height), (left <= x) & (x < left + width))
        require(mask.any(), f"{name}: the region covers none of its {columns}x{rows} pixels")
        return mask
    forms = "a mask, or four numbers: left, top, width, height"
    if isinstance(region, tuple):
        raise InputError(f"{name}: a region is {forms}")
    mask = read_mask(region)
    sides = f"{mask.shape[1]}x{mask.shape[0]} pixels, but the image is {columns}x{rows}"
    require(mask.shape == shape, f"{name}: the region's mask is {sides}")
    return mask


def read_mask(image: Image) -> Array:
    """Return (rows, columns) bool: where any stored value is above zero, and opaque.

    If all that is opaque is black, the mask is held in the transparency alone.
    """
    raster = one_page(image).raster()
    painted = (raster.stored[..., : None if raster.picture is None else 3] > 0).any(axis=2)
    if raster.alpha is None:
        return np.asarray(painted)
    painted &= raster.alpha
    return np.asarray(painted if painted.any() else raster.alpha)


def are_numbers(values: object, count: int) -> bool:
    """Return whether something is a sequence of so many real numbers."""
    listed = isinstance(values, tuple | list | np.ndarray) and len(values) == count
    return listed and all(isinstance(value, Real) for value in values)  # type: ignore[attr-defined]
