"""Changes to a view and its examples that leave the objects where they are."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from activebasis.appearance.inputs import SIZE
from activebasis.arrays import Array
from training.sprites import pick


def rotation(angle: float) -> Array:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def grain(rng: Generator, shape: tuple[int, ...], sigma: float) -> Array:
    """Return a colour camera's noise, blurred by `sigma` pixels, with a deviation of 1."""
    noise = rng.standard_normal(shape, np.float32)
    noise += rng.uniform(0, 1) * rng.standard_normal((*shape[:2], 1), np.float32)
    noise = cv2.GaussianBlur(noise, (0, 0), sigma)
    return noise / noise.std()


def other_optics(rng: Generator) -> Callable[[Array], Array]:
    """Return a filter that shows the same objects as another instrument might."""
    sort, sigma, body = rng.random(), rng.uniform(1, 4), rng.uniform(0.15, 0.8)
    slope = np.float32(rng.normal(0, 1, 2) @ np.mgrid[-1:2, -1:2].reshape(2, -1)).reshape(3, 3)
    edges = pick(rng, [-1, 1]) * rng.uniform(0.8, 2.5)

    def filtered(pixels: Array) -> Array:
        if sort < 0.4:  # Halos, as in phase contrast.
            detail = pixels - cv2.GaussianBlur(pixels, (0, 0), sigma)
        elif sort < 0.7:  # Relief, as in a side light.
            detail = cv2.filter2D(pixels, -1, slope / 6)
        else:  # Bright or dark rims.
            detail = (
                edges * cv2.morphologyEx(cv2.blur(pixels, (3, 3)), cv2.MORPH_GRADIENT, None) / 2
            )
        return 128 + 0.6 * (body * (pixels - 128) + detail)

    return filtered


def rule(rng: Generator, view: Array, crop: Array) -> None:
    """Lay bold lines over a view, and one over an example, as wires or a grid would."""
    tone = np.float32(pick(rng, [0, 255]))
    opacity, width = rng.uniform(0.3, 0.9), int(rng.integers(2, 9))
    angle = pick(rng, [0, rng.uniform(0, np.pi)])
    for image, count, reach in ((view, rng.integers(1, 6), len(view) / 2), (crop, 1, SIZE / 2)):
        lines = np.zeros(image.shape[:2], np.uint8)
        for _ in range(count):
            along, across = rotation(angle + pick(rng, [0, np.pi / 2]))
            middle = len(image) / 2 + across * rng.uniform(-reach, reach)
            cv2.polylines(
                lines,
                [np.int32([middle - len(view) * along, middle + len(view) * along])],
                False,
                255,
                width,
            )
        cover = cv2.GaussianBlur(np.float32(lines) * (opacity / 255), (0, 0), 0.8)[..., None]
        # Objects show through, with all their detail.
        image += cover * (tone - cv2.blur(image, (15, 15)))
