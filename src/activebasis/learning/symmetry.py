"""Detecting rotational symmetry."""

import numpy as np
from scipy.ndimage import map_coordinates

from activebasis.templates.patch import Patch
from activebasis.templates.template import ROUND

MOST_REPEATS = 24
TOLERANCE = 0.025
"""Share of a rigid object's edge energy that sampling on a square grid leaves unexplained."""
MOST_SCATTER = 0.35
"""The cap on the tolerance for scatter. Matches of both polarities scatter more, and would
otherwise pass for symmetric."""


def symmetry_of(patch: Patch, scatter: float) -> int:
    """Return how many times a patch repeats in a full turn, or `ROUND`.

    An object that repeats n times has energy only at angular frequencies that n divides.
    Asymmetry counts only if it exceeds the `scatter` of the matches about their mean.
    """
    middle = len(patch.weights) // 2
    radii, turns = np.arange(1, middle)[:, None], np.linspace(0, 2 * np.pi, 240, endpoint=False)
    places = middle + radii * np.sin(turns), middle + radii * np.cos(turns)
    rim = patch.used & (patch.weights < 0.7)
    ground = np.median(patch.values[:, rim if rim.any() else patch.used], axis=1)
    figure = (patch.values - ground[:, None, None]) * patch.weights
    polar = np.array([map_coordinates(plane, places, order=3) for plane in figure])
    frequency = np.abs(np.fft.fftfreq(len(turns), 1 / len(turns)))
    # Edges rather than areas, so that a small notch counts.
    outward = np.abs(np.fft.fft(np.gradient(polar, axis=1))) ** 2
    around = np.abs(np.fft.fft(polar) * np.minimum(frequency / radii, 1)) ** 2
    energy = ((outward + around) * radii).sum((0, 1))
    energy /= energy.sum() + 1e-30
    tolerance, turning = TOLERANCE + min(scatter, MOST_SCATTER), 1 - energy[0]
    if turning < tolerance:
        return ROUND
    broken = {n: energy[frequency % n != 0].sum() for n in range(1, MOST_REPEATS + 1)}
    return max(n for n, share in broken.items() if share <= min(tolerance, turning / 3))
