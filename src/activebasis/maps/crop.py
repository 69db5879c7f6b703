"""Cutting posed windows out of a stack, so that they lie as the template does."""

import math

import cv2
import numpy as np

from activebasis.arrays import Array, bare_kernel
from activebasis.maps.layer import Layer


def crop(
    maps: Array, layer: Layer, centres: Array, matrices: Array, shape: tuple[int, int]
) -> Array:
    """Return crops (crop, channel, row, column) around centres (crop, 2), given as x and y.

    Responses are moved and their channels rolled; nothing is filtered again. A crop's centre
    is at (rows // 2, columns // 2), and what lies beyond the maps is 0.
    """
    crops = np.zeros((len(centres), layer.channels, *shape), maps.dtype)
    channels = layer.turned(np.arange(layer.channels), matrices)
    places = np.empty((2, math.prod(shape)), np.uint32)
    centres = np.ascontiguousarray(centres, float)
    flat, cuts = maps.reshape(len(maps), -1), crops.reshape(*crops.shape[:2], places.shape[1])
    _crop(flat, maps.shape[1:], channels, centres, matrices, shape, places, cuts)
    return crops


def interleaved(crops: Array) -> Array:
    """Return byte crops as (channel, row, column, crop), in which sums over them vectorise."""
    # NumPy's own transposition takes several times as long.
    return cv2.transpose(crops.reshape(len(crops), -1)).reshape(*crops.shape[1:], len(crops))


@bare_kernel
def _crop(
    maps: Array,
    whole: tuple[int, ...],
    channels: Array,
    centres: Array,
    matrices: Array,
    shape: tuple[int, int],
    places: Array,
    crops: Array,
) -> None:
    rows, columns = shape
    for k in range(len(crops)):
        # Every channel is read at the same places, so they are worked out once.
        inside = 0
        for row in range(rows):
            for column in range(columns):
                dx, dy = column - columns // 2, row - rows // 2
                x = np.rint(centres[k, 0] + matrices[k, 0, 0] * dx + matrices[k, 0, 1] * dy)
                y = np.rint(centres[k, 1] + matrices[k, 1, 0] * dx + matrices[k, 1, 1] * dy)
                if 0 <= y < whole[0] and 0 <= x < whole[1]:
                    places[0, inside], places[1, inside] = y * whole[1] + x, row * columns + column
                    inside += 1
        for channel in range(0, crops.shape[1], 2):  # Two at a time share the reading of places.
            other = min(channel + 1, crops.shape[1] - 1)
            one, two = maps[channels[k, channel]], maps[channels[k, other]]
            first, second = crops[k, channel], crops[k, other]
            for i in range(inside):
                source, target = places[0, i], places[1, i]
                first[target], second[target] = one[source], two[source]
