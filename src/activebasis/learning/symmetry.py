"""Detecting rotational symmetry."""

from functools import lru_cache

import numpy as np
from scipy.ndimage import map_coordinates

from activebasis.arrays import Array
from activebasis.templates.patch import Patch
from activebasis.templates.template import ROUND

TURNS = np.linspace(0, 2 * np.pi, 240, endpoint=False)
FREQUENCY = np.abs(np.fft.fftfreq(len(TURNS), 1 / len(TURNS)))
"""Cycles in a full turn."""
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
    energy = _edge_energy(patch)
    tolerance, turning = TOLERANCE + min(scatter, MOST_SCATTER), 1 - energy[0]
    if turning < tolerance:
        return ROUND
    broken = {n: energy[FREQUENCY % n != 0].sum() for n in range(1, MOST_REPEATS + 1)}
    return max(n for n, share in broken.items() if share <= min(tolerance, turning / 3))


@lru_cache(maxsize=64)
def beyond_oval(patch: Patch) -> float:
    """Return the share of a patch's edge energy that a shaded oval would not have."""
    return float(_edge_energy(patch)[FREQUENCY > 2].sum())


def _edge_energy(patch: Patch) -> Array:
    """Return the share of a patch's edge energy at each `FREQUENCY`."""
    middle = len(patch.weights) // 2
    radii = np.arange(1, middle)[:, None]
    places = middle + radii * np.sin(TURNS), middle + radii * np.cos(TURNS)
    rim = patch.used & (patch.weights < 0.7)
    ground = np.median(patch.values[:, rim if rim.any() else patch.used], axis=1)
    figure = (patch.values - ground[:, None, None]) * patch.weights
    polar = np.array([map_coordinates(plane, places, order=3) for plane in figure])
    # Edges rather than areas, so that a small notch counts.
    outward = np.abs(np.fft.fft(np.gradient(polar, axis=1))) ** 2
    around = np.abs(np.fft.fft(polar) * np.minimum(FREQUENCY / radii, 1)) ** 2
    energy = ((outward + around) * radii).sum((0, 1))
    return np.asarray(energy / (energy.sum() + 1e-30))
