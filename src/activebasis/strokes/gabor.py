"""The Gabor filters, and the moves and overlaps of the strokes that they stand for."""

from functools import cache

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.maps.layer import Layer
from activebasis.settings import StrokeSettings


def filter_radius(scale: float) -> int:
    """Return the radius of a filter's support: 8 pixels at the paper's scale of 0.7."""
    return round(scale * 8 / 0.7)


@cache
def gabor_bank(scale: float, frequency: float, orientations: int) -> Array:
    """Return (orientation, row, column) of cosine + i * sine, each of zero mean and unit norm.

    Orientation 0 is a horizontal bar, and orientations turn anticlockwise.
    """
    radius = filter_radius(scale)
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    angle = np.arange(orientations)[:, None, None] * np.pi / orientations
    across = (y * np.cos(angle) + x * np.sin(angle)) / scale
    along = (x * np.cos(angle) - y * np.sin(angle)) / scale
    envelope = np.exp(-(across**2) / 25 - along**2 / 100) * (np.hypot(x, y) <= radius)
    cosine, sine = envelope * np.cos(frequency * across), envelope * np.sin(frequency * across)
    cosine -= envelope * cosine.sum((1, 2), keepdims=True) / envelope.sum((1, 2), keepdims=True)
    even, odd = (f / np.linalg.norm(f, axis=(1, 2), keepdims=True) for f in (cosine, sine))
    bank: Array = even + 1j * odd
    return bank


@cache
def stroke_layer(settings: StrokeSettings) -> Layer:
    """Return the layer whose channels are the filters' scales, each at every orientation.

    With polarity, a stroke has a direction: its lighter side is on its right.
    """
    sides = 2 if settings.polarity else 1
    turns = sides * settings.orientations

    def moves_of(channel: int) -> list[tuple[int, int, int]]:
        band, turn = divmod(channel, turns)
        angle = np.pi * turn / settings.orientations
        # Wider strokes move farther, in proportion.
        step = settings.scales[band] / settings.scales[0]
        dy, dx = step * np.cos(angle), step * np.sin(angle)
        return [
            (band * turns + (turn + change) % turns, round(shift * dy), round(shift * dx))
            for shift in sorted(range(-settings.shift, settings.shift + 1), key=abs)
            for change in sorted(range(-settings.turn, settings.turn + 1), key=abs)
        ]

    @cache
    def inhibited(channel: int) -> Array:
        band, turn = divmod(channel, turns)
        bank = gabor_bank(settings.scales[band], settings.frequency, settings.orientations)
        overlaps = np.tile(correlations(bank, turn % settings.orientations), (sides, 1, 1))
        reach = bank.shape[1] - 1
        places: Array = np.argwhere(overlaps >= settings.overlap)
        places += (band * turns, -reach, -reach)
        return places

    moves = np.array([moves_of(channel) for channel in range(turns * len(settings.scales))])
    return Layer(turns, 180.0 * sides, moves, inhibited)


def correlations(bank: Array, orientation: int) -> Array:
    """Return the summed squared inner products of one filter with all, at every offset."""
    own, radius = bank[orientation], bank.shape[1] // 2
    padded = np.pad(np.array([own.real, own.imag]), ((0, 0), (radius, radius), (radius, radius)))

    def overlap(other: Array) -> Array:
        products = [
            cv2.filter2D(one, -1, part.copy(), borderType=cv2.BORDER_CONSTANT)
            for one in padded
            for part in (other.real, other.imag)
        ]
        total: Array = np.square(products).sum(0)
        return total

    return np.array([overlap(other) for other in bank])


def stroke_bars(channel: Array, settings: StrokeSettings) -> tuple[Array, Array]:
    """Return the angle in degrees, and the length in working pixels, of strokes drawn as bars."""
    layer = stroke_layer(settings)
    lengths = np.array([1.5 * filter_radius(scale) for scale in settings.scales])
    return layer.angle(channel), lengths[channel // layer.turns]
