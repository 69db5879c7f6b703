"""Simulated objects with a known tree of parts, some of which turn about hinges."""

from dataclasses import dataclass

import cv2
import numpy as np

from activebasis import simulate
from activebasis.maps.layer import pose_matrices

SIDE = 140
"""Pixels along a picture's side."""
FINE = 4
"""Pictures are drawn this many times too large, and reduced."""


def _polygon(text: str) -> np.ndarray:
    return np.array([corner.split(",") for corner in text.split()], float)


def _disc(radius: float, x: float, y: float) -> np.ndarray:
    return simulate.outline("disc", 2 * radius, x, y)


TREE = {
    "top": {"head": _disc(13, 0, -34), "wings": _polygon("-42,-24 0,-18 42,-24 40,-8 0,-2 -40,-8")},
    "bottom": {
        "trunk": _polygon("-7,-26 7,-26 7,30 -7,30"),
        "tail": _polygon("0,16 26,42 -14,42"),
    },
}
"""A rigid object of two halves, each of two parts."""
BODY = _polygon("-22,-20 -8,-20 0,-40 8,-20 22,-20 22,6 12,34 -22,34")
ARM = _polygon("-4,-5 26,-5 26,-12 40,0 26,12 26,5 -4,5")
"""Points along x from its hinge."""
SHOULDERS = (((20, -10), 0.0), ((-20, -10), 180.0))
"""Each arm's hinge on the body, and its angle at rest."""
SWING = 45.0
"""Degrees that each arm turns either way."""


@dataclass(frozen=True)
class Picture:
    """One object in clutter."""

    image: np.ndarray
    outline: np.ndarray
    """(points, 2) of x, y along the edge of the object."""
    centre: np.ndarray
    angle: float
    hinges: np.ndarray
    """(arm, 2) of x, y."""
    arms: np.ndarray
    """Each arm's angle against the body, in degrees from its rest."""


def picture(rng: np.random.Generator, *, hinged: bool, clutter: int = 12) -> Picture:
    """Return the rigid tree, or the body with two arms, at a random place and angle."""
    centre, angle = SIDE / 2 + rng.uniform(-8, 8, 2), rng.uniform(-180, 180)
    matrix, arms = pose_matrices(angle, rng.uniform(0.95, 1.05))[0], rng.uniform(-SWING, SWING, 2)
    pieces = [part for half in TREE.values() for part in half.values()]
    if hinged:
        turned = zip(SHOULDERS, arms, strict=True)
        pieces = [BODY, *(ARM @ pose_matrices(rest + by)[0].T + at for (at, rest), by in turned)]
    mask = np.zeros((SIDE * FINE, SIDE * FINE), np.uint8)
    for piece in pieces:
        corners = (piece @ matrix.T + centre + 0.5) * FINE - 0.5
        cv2.fillPoly(mask, [np.rint(corners).astype(np.int32)], 1)
    edges = np.vstack(cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0])[::FINE, 0]
    cover = cv2.resize(mask.astype(float), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    ground = clutter_only(rng, clutter, noise=0)
    image = ground + (rng.uniform(50, 90) - ground) * cover + rng.normal(0, 4, cover.shape)
    hinges = np.array([at for at, _ in SHOULDERS]) @ matrix.T + centre
    pixels = image.clip(0, 255).astype(np.uint8)
    return Picture(pixels, (edges + 0.5) / FINE - 0.5, centre, angle, hinges, arms)


def clutter_only(rng: np.random.Generator, clutter: int = 12, noise: float = 4) -> np.ndarray:
    """Return stray lines, no two alike."""
    seed = int(rng.integers(2**31))
    return simulate.scene({}, image_shape=(SIDE, SIDE), clutter=clutter, noise=noise, seed=seed)[0]
