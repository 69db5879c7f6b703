"""Example crops, which are the network's only description of a kind."""

import math
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from activebasis.appearance.inputs import CROP, SIZE
from activebasis.arrays import Array
from activebasis.errors import require, require_within
from activebasis.strokes.scene import GRAY, OPPONENTS, Scene

TO_RGB = np.linalg.inv(OPPONENTS)
MOST_SHOWN, MOST_EXAMPLES = 6, 12
"""Crops that the network is shown of one template: of objects that learning picks, and of the
user's examples. Each adds a twentieth to its work."""


@dataclass(frozen=True, eq=False)
class Crop:
    """An object and its surroundings, upright, at the zoom where its box is `SIZE` pixels."""

    codes: Array
    """(CROP, CROP, 1 or 3) of uint8: gray or RGB."""
    low: float
    """The tones of codes 0 and 255, as `Tones.scaled` gives them."""
    high: float
    width: float
    """The object's upright box, in the input's pixels."""
    height: float

    def __post_init__(self) -> None:
        require(self.codes.shape in ((CROP, CROP, 1), (CROP, CROP, 3)), "a crop is misshapen")
        require_within("a crop's tones", (self.low, self.high), -1e5, 1e5)
        require_within("a crop's box", (self.width, self.height), 0.1, 1e6)

    @classmethod
    def of(cls, pixels: Array, width: float, height: float) -> Self:
        """Return the crop of some scaled tones, in 8 bits."""
        low, high = round(float(pixels.min()), 5), round(float(pixels.max()), 5)
        codes = np.rint((pixels - low) * (255 / (high - low or 1))).clip(0, 255).astype(np.uint8)
        return cls(codes, low, high, round(width, 3), round(height, 3))

    @property
    def size(self) -> float:
        """The box's equivalent size, in the input's pixels."""
        return math.sqrt(self.width * self.height)

    @property
    def pixels(self) -> Array:
        """The scaled tones."""
        return self.codes * np.float32((self.high - self.low) / 255) + np.float32(self.low)

    def gray(self) -> Self:
        """Return the crop without its hues."""
        return self.of(as_gray(self.pixels), self.width, self.height)

    def inverted(self) -> Self:
        """Return the crop with light and dark swapped."""
        return replace(self, low=1 - self.low, high=1 - self.high)


def crop_at(scene: Scene, x: float, y: float, width: float, height: float) -> Crop:
    """Return the crop of a box around a centre. Beyond the image, its border is repeated."""
    zoom = SIZE / math.sqrt(width * height)
    corner = np.array([x, y]) * zoom - (CROP - 1) / 2
    return Crop.of(resampled(scene, zoom, corner, (CROP, CROP)), width, height)


def resampled(scene: Scene, zoom: float, corner: Array, sides: tuple[int, int]) -> Array:
    """Return (row, column, gray or RGB), whose pixel i lies at the input's (corner + i) / zoom."""
    depth = max(math.floor(0.4 - math.log2(zoom)), 0)
    matrix = np.c_[np.eye(2) / zoom, corner / zoom - scene.origin] / 2**depth
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    pixels = cv2.warpAffine(scene.octave(depth), matrix, sides, None, flags, cv2.BORDER_REPLICATE)
    return cv2.transform(pixels, TO_RGB) if scene.channels == 3 else pixels[..., None]


def as_gray(pixels: Array) -> Array:
    """Return pixels (..., 1 or 3) with one channel."""
    return pixels if pixels.shape[-1] == 1 else pixels @ np.array(GRAY, "f")[:, None]
