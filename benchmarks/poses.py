"""How exactly rigid parts are located, as they turn in steps of 0.1 degree.

python benchmarks/poses.py DATA
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import activebasis as ab
from activebasis import simulate
from activebasis.polygons import render

ANGLES = np.concatenate([start + np.arange(20) / 10 for start in (-1, 44, -128)])
NOISE = 3.0
PHOTOGRAPHS = {"Src3.png": (625, 535, 160, 120), "sbm_case1_train.png": (130, 110, 270, 270)}
"""Boxes around one part of each: left, top, width, height."""


def simulated(shape: str, size: float, x: float, y: float, angle: float) -> np.ndarray:
    side = 3 * int(size)
    return 200 - 120 * render([simulate.outline(shape, size, x, y, angle)], (side, side))


def photographed(image: np.ndarray, box: tuple, x: float, y: float, angle: float) -> np.ndarray:
    centre = np.add(box[:2], np.divide(box[2:], 2)) - 0.5
    matrix = cv2.getRotationMatrix2D(centre, angle, 1)
    matrix[:, 2] += np.subtract((x, y), centre)
    side = 3 * max(box[2:])
    return cv2.warpAffine(image, matrix, (side, side), None, cv2.INTER_LANCZOS4, cv2.BORDER_REFLECT)


def report(name: str, view: Callable[..., np.ndarray], width: float, height: float) -> None:
    """Learn from the part at angle 0, then print the errors over all angles and random shifts."""
    rng, middle = np.random.default_rng(0), 1.5 * max(width, height) - 0.5
    box = (middle + 0.5 - width / 2, middle + 0.5 - height / 2, width, height)
    model = ab.learn(examples=[ab.Example(view(middle, middle, 0), box)])
    period, errors = 360 / max(model.templates[0].symmetry, 1), []
    for angle in ANGLES:
        x, y = middle + rng.uniform(-3, 3, 2)
        image = view(x, y, angle)
        found = model.find(image + rng.normal(0, NOISE, image.shape))
        gaps = np.hypot(found.x - x, found.y - y)
        turn = (found.angle[gaps.argmin()] - angle + period / 2) % period - period / 2
        errors.append((gaps.min(), abs(turn)))
    pixels, degrees = np.sqrt(np.mean(np.square(errors), axis=0))
    print(f"{name:22}{pixels:8.3f}{degrees:9.3f}{np.max(errors, axis=0)[1]:9.3f}", flush=True)


if __name__ == "__main__":
    print(f"{'part':22}{'RMS px':>8}{'RMS deg':>9}{'worst':>9}")
    for shape, size in (("fish", 40), ("hexagon", 60), ("bracket", 80), ("hammer", 200)):
        sides = np.ptp(simulate.outline(shape, size), axis=0)
        report(f"{shape}, {size} px", partial(simulated, shape, size), *sides)
    for name, box in PHOTOGRAPHS.items():
        path = Path(sys.argv[1], "unlabelled", "machine_vision", name)
        image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE).astype(np.float32)
        report(name, partial(photographed, image, box), *box[2:])
