"""Cutting posed windows out of a stack, so that they lie as the template does."""

import cv2
import numpy as np

from activebasis.arrays import Array, kernel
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
    _crop(maps, channels, np.ascontiguousarray(centres, float), matrices, crops)
    return crops


def interleaved(crops: Array) -> Array:
    """Return byte crops as (channel, row, column, crop), in which sums over them vectorise."""
    # NumPy's own transposition takes several times as long.
    return cv2.transpose(crops.reshape(len(crops), -1)).reshape(*crops.shape[1:], len(crops))


@kernel
def _crop(maps: Array, channels: Array, centres: Array, matrices: Array, crops: Array) -> None:
    count, _, rows, columns = crops.shape
    source, target = np.empty((2, rows * columns), np.uint32)
    for k in range(count):
        # Every channel is read at the same places, so they are worked out once.
        inside = 0
        for row in range(rows):
            for column in range(columns):
                dx, dy = column - columns // 2, row - rows // 2
                x = round(centres[k, 0] + matrices[k, 0, 0] * dx + matrices[k, 0, 1] * dy)
                y = round(centres[k, 1] + matrices[k, 1, 0] * dx + matrices[k, 1, 1] * dy)
                if 0 <= y < maps.shape[1] and 0 <= x < maps.shape[2]:
                    source[inside] = y * maps.shape[2] + x
                    target[inside] = row * columns + column
                    inside += 1
        for channel in range(crops.shape[1]):
            whole, cut = maps[channels[k, channel]].ravel(), crops[k, channel].ravel()
            for i in range(inside):
                cut[target[i]] = whole[source[i]]
