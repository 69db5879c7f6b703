"""The arguments that steer learning and finding, checked alike for Python and the command line."""

from collections.abc import Callable
from functools import partial
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require, require_within
from activebasis.reading.pages import Image, one_page
from activebasis.units import PixelSize

Region: TypeAlias = "tuple[float, float, float, float] | Image"


def check_controls(**controls: Any) -> dict[str, Any]:
    """Refuse any of these arguments of `learn` and `find` that is out of range; return them all."""
    for name, value in controls.items():
        if value is not None:
            _CHECKS[name](name, value)
    return controls


def region_mask(region: Region, shape: tuple[int, int], name: str) -> Array:
    """Return where centres may lie in an image: inside a box, or where a mask is not zero."""
    rows, columns = shape
    if _are_numbers(region, 4):
        left, top, width, height = np.asarray(region, float)
        y, x = np.arange(rows) + 0.5, np.arange(columns) + 0.5
        mask = np.outer((top <= y) & (y < top + height), (left <= x) & (x < left + width))
        require(mask.any(), f"{name}: the region covers none of its {columns}x{rows} pixels")
        return mask
    assert not isinstance(region, tuple)
    mask = read_mask(region)
    sides = f"{mask.shape[1]}x{mask.shape[0]} pixels, but the image is {columns}x{rows}"
    require(mask.shape == shape, f"{name}: the region's mask is {sides}")
    return mask


def read_mask(image: Image) -> Array:
    """Return (rows, columns) bool: where an image is above zero in any colour."""
    return np.asarray((np.atleast_3d(one_page(image).read()) > 0).any(axis=2))


def _are_numbers(values: object, count: int) -> bool:
    listed = isinstance(values, tuple | list | np.ndarray) and len(values) == count
    return listed and all(isinstance(value, Real) for value in values)  # type: ignore[attr-defined]


def _check_count(name: str, count: int, least: int) -> None:
    whole = isinstance(count, Integral) and count >= least
    require(whole, f"{name} must be a whole number from {least} up, not {count!r}")


def _check_range(name: str, ends: tuple[float, float], low: float, high: float) -> None:
    require(_are_numbers(ends, 2), f"{name} must be (least, greatest), not {ends!r}")
    require_within(name, tuple(ends), low, high)
    require(ends[0] <= ends[1], f"{name} must go from the least to the greatest")


_CHECKS: dict[str, Callable[[str, Any], object]] = {
    "size": partial(require_within, low=4, high=100_000),
    "templates": partial(_check_count, least=1),
    "seed": partial(_check_count, least=0),
    "angles": partial(_check_range, low=-360, high=360),
    "scales": partial(_check_range, low=0.05, high=20),
    "min_score": partial(require_within, low=0, high=1),
    "max_count": partial(_check_count, least=1),
    "pixel_size": lambda _, text: PixelSize.parse(text),
}
