"""The check of appearance: polarity, flatness and colour, at the pose that the strokes found.

Each cue is a factor from 0 to 1, raised to a power that says how much it counts.
"""

import numpy as np

from activebasis.arrays import Array, kernel
from activebasis.search.correlation import compare, warp_as
from activebasis.search.matches import Matches
from activebasis.strokes.scene import Scene
from activebasis.templates.appearance import Appearance, Patch

CORRELATION_POWER, PALETTE_POWER = 0.9, 0.4
"""Correlation holds from one image to the next; the palette was fitted to one ground."""
EVENING = 0.5
"""Colours are divided by this power of a match's contrast, which varies with the light."""
LEAST_PALETTE = 0.1
"""The share of the object's colours below which nothing more is lost."""
FAINT_COST, STRONG_COST = 0.1, 0.05
"""For the squared log of the contrast's ratio. Clutter is more often fainter than stronger."""
LIGHTNESS_COST, HUE_COST = 0.01, 0.05
"""For the squared shift of the core's mean, in contrasts. Lighting moves lightness most."""


def appearance_score(scene: Scene, matches: Matches, appearance: Appearance) -> Array:
    """Return, from 0 to 1, how much each match looks like the object."""
    patch, core = appearance.patch, appearance.core
    values, inside = warp_as(scene, matches, patch)
    own = _resemblance(values, inside, patch, core, matches.inverted)
    score = own.copy()
    # What was fitted to colours says nothing about a gray image.
    if appearance.palette is not None and values.shape[1] == len(patch.values):
        share = palette_share(
            values, inside, patch.shares, np.flatnonzero(core), appearance.palette
        )
        score *= np.clip(share / appearance.palette_share, LEAST_PALETTE, 1) ** PALETTE_POWER
    for rival in appearance.rivals:
        score[_resemblance(values, inside, rival, core, matches.inverted) > own] = 0
    return score


def _resemblance(values: Array, inside: Array, patch: Patch, core: Array, inverted: Array) -> Array:
    """Return the correlation with a patch, less for another contrast or another mean colour."""
    seen = compare(values, inside, patch)
    looks, weights = patch.samples[: values.shape[1]], inside * core
    shift = np.einsum("mcp,mp->mc", values, weights) - weights @ looks.T
    shift = (shift / ((weights.sum(1) + 1e-9) * patch.contrast)[:, None]) ** 2 * ~inverted[:, None]
    gain = np.log(seen.gain)
    cost = np.where(gain < 0, FAINT_COST, STRONG_COST) * gain**2
    cost += LIGHTNESS_COST * shift[:, 0] + HUE_COST * shift[:, 1:].sum(1)
    resemblance: Array = np.clip(seen.correlation, 0, 1) ** CORRELATION_POWER / (1 + cost)
    return resemblance


@kernel
def palette_share(
    values: Array, inside: Array, shares: Array, core: Array, palette: Array
) -> Array:
    """Return the share of each match's core that has the object's colours.

    Colours are taken from the match's own mean and evened, so that ground and light may change.
    """
    count, channels, points = values.shape
    result, colours = np.empty(count), np.ones((channels + 1, len(core)), np.float32)
    odds = np.empty(len(core), np.float32)
    for m in range(count):
        power = np.float32(1e-9)
        for c in range(channels):
            mean = np.float32(0)
            for i in range(points):
                mean += shares[i] * values[m, c, i]
            for i in range(points):
                power += shares[i] * (values[m, c, i] - mean) ** 2
            for i in range(len(core)):
                colours[c, i] = values[m, c, core[i]] - mean
        colours[:channels] *= np.float32(power ** (-EVENING / 2))
        odds[:] = 0
        for a in range(channels + 1):
            for b in range(channels + 1):
                weight = np.float32(palette[a, b])
                for i in range(len(core)):
                    odds[i] += weight * colours[a, i] * colours[b, i]
        total, seen = 0.0, 1e-9
        for i in range(len(core)):
            # An algebraic stand-in for the logistic function, which is several times slower.
            total += inside[m, core[i]] * (0.5 + 0.5 * odds[i] / np.sqrt(3 + odds[i] ** 2))
            seen += inside[m, core[i]]
        result[m] = total / seen
    return result
