"""Choosing the one plane that strokes are drawn from."""

from collections.abc import Sequence

import numpy as np

from activebasis.arrays import Array
from activebasis.settings import Settings
from activebasis.strokes.scene import GRAY, Colour

FIXED = {"gray": GRAY, "red": (1.0, 0.0, 0.0), "green": (0.0, 1.0, 0.0), "blue": (0.0, 0.0, 1.0)}


def choose_colour(settings: Settings, pictures: Sequence[Array]) -> Colour:
    """Return the channel asked for, or the mix of colours along which some pictures vary most."""
    if settings.channel != "auto":
        return FIXED.get(str(settings.channel), GRAY)  # Pages give any other channel as gray.
    spread = np.zeros((3, 3))
    for picture in (p for p in pictures if p.ndim == 3):
        step = max(1, min(picture.shape[:2]) // 200)
        colours = picture[::step, ::step].reshape(-1, 3).astype(float)
        colours = colours[np.isfinite(colours).all(1)]
        if len(colours) > 1 and np.ptp(colours, axis=0).any():
            own = np.cov(colours.T / np.abs(colours).max())
            spread += own / own.trace()
    if not spread.any():
        return GRAY
    axis = np.linalg.eigh(spread)[1][:, -1]
    # Lighter stays lighter, so that the model also works on a gray copy. No weight is quite 0,
    # which would ask for one channel alone.
    red, green, blue = (np.round(axis * np.copysign(3**-0.5, axis.sum()), 4) + 1e-6).tolist()
    return red, green, blue
