"""Arrays in JSON: as lists of numbers, or packed if they are pictures or rows of features."""

import base64
from typing import Any

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require

PACKED = {"uint8": "u1", "float16": "<f2"}


def as_json(array: Array) -> Any:
    """Return an array as a file holds it."""
    name = array.dtype.name
    if name not in PACKED:
        return array.tolist()
    text = base64.b64encode(array.astype(PACKED[name]).tobytes()).decode()
    return {"dtype": name, "shape": array.shape, "base64": text}


def from_json(_: type, values: Any) -> Array:
    """Return the array that `as_json` gave some values for."""
    if isinstance(values, dict):
        flat = np.frombuffer(base64.b64decode(values["base64"]), PACKED[values["dtype"]])
        values = flat.reshape(values["shape"])
    array = np.array(values)
    numbers = array.ndim and array.dtype.kind in "bifu" and np.isfinite(array).all()
    require(numbers and array.dtype != np.uint64, "a list of finite numbers is needed")
    return array
