"""From aligned places in some images to the links of a new part (Algorithm 1, in any layer)."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import islice, product

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.hierarchy.overlap import layer_of, share_on, tolerance
from activebasis.hierarchy.part import Link, Part, moves_of, posed, stroke
from activebasis.hierarchy.patches import Patches
from activebasis.maps.crop import interleaved
from activebasis.maps.layer import TOP
from activebasis.maps.pool import deform, pool
from activebasis.settings import Settings
from activebasis.strokes.background import weight_table
from activebasis.templates.shared_sketch import shared_sketch

CENTRING = 0.25
"""Weight of the unpooled response. Parts have broad peaks, and errors add up over the layers."""
RIVALS = (0, -1, 1, -2, 2)
"""Turns, and cells across, within which two strokes respond to the same edge."""
FAINTEST = 0.7
"""An edge is shared if it has this share of the strongest edge's response, times `support`."""
FAINTEST_JOINED = 0.35
"""The same for an edge that continues a shared one: a head varies more in place than a body."""


def shared_links(
    patches: Patches,
    parts: Sequence[Part],
    most: int,
    window: Array,
    blocked: Array,
    settings: Settings,
) -> list[Link]:
    """Return up to `most` parts that the patches share, best first, while each gains γ a stroke.

    `window` is a square of weights around the poses. `blocked` is (turn, row, column) around
    them too, and no smaller: where no stroke may lie.
    """
    turns, radius = parts[0].turns, len(window) // 2
    # Counted by the open places, so that what lies beyond the square is blocked too.
    free = 1 - _inner(share_on(~blocked, parts), radius) <= tolerance(parts[0], settings)
    allowed = (free * window.astype(np.float32)).reshape(len(parts), turns, *window.shape)
    fitting = np.flatnonzero(allowed.any((1, 2, 3))).tolist()
    if not fitting or most <= 0:
        return []
    # Only the parts that fit are cropped, and only as far out as they do.
    farthest = int(np.abs(np.argwhere(allowed.any((0, 1))) - radius).max())
    parts, radius = [parts[i] for i in fitting], min(farthest + parts[0].shift, radius)
    crops = _crops(patches, parts, radius)
    allowed = np.concatenate(_inner(allowed[fitting], radius))
    picks, links = shared_sketch(crops, layer_of(parts, settings), allowed, CENTRING), []
    for channel, dy, dx, code in islice(picks, most):
        link = weighed(parts[channel // turns], channel % turns, dy, dx, code / TOP, settings)
        if gain(link, code / TOP, settings) <= 0:
            break
        links.append(link)
    return links


def unsupported(
    patches: Patches, radius: int, settings: Settings, *, ground: bool = False, joined: bool = False
) -> Array:
    """Return (turn, row, column), True where the patches share no edge or a better one is near.

    The paper has no such test. Without it, parts use their freedom of movement to draw one edge
    several times over, and a large part scores well while some of its strokes lie on nothing.
    With `ground`, only what exceeds each direction's mean counts: outdoors, most edges are level.
    With `joined`, a faint edge counts too where it continues a strong one.
    """
    turns = 2 * settings.strokes.orientations
    shared = _crops(patches, [stroke(turns)], radius).mean(-1, dtype=np.float32)
    if ground:
        usual = shared.sum((1, 2), keepdims=True) / max(np.count_nonzero(shared.any(0)), 1)
        shared = np.maximum(shared - usual, 0)
    support, strongest = settings.hierarchy.support, shared.max()
    ridges = shared >= support * pool(shared, _rival_moves(turns))
    sure: Array = ridges & (shared >= support * FAINTEST * strongest)
    if not joined:
        return ~sure
    faint: Array = ridges & (shared >= support * FAINTEST_JOINED * strongest)
    _, pieces = cv2.connectedComponents(faint.view(np.uint8).max(0))
    faint &= np.isin(pieces, pieces[sure.any(0)])
    return ~faint


def weighed(
    child: Part, turn: int, dy: float, dx: float, strength: float, settings: Settings
) -> Link:
    """Return a link whose strokes have the likeliest λ for their mean strength (§3.1)."""
    saturation, count = settings.strokes.saturation, len(child.strokes)
    table = weight_table(settings.strokes.background, saturation)
    weight, log_z = table.fit(strength * saturation, settings.sketch.max_weight)
    return Link(child, turn, dy, dx, weight * count, log_z * count)


def gain(link: Link, strength: float, settings: Settings) -> float:
    """Return the log-likelihood ratio (5) of a link's strokes, less γ for each."""
    ratio = link.weight * strength * settings.strokes.saturation - link.log_z
    return ratio - len(link.child.strokes) * settings.sketch.min_gain


def merit_of(part: Part, patches: Patches, settings: Settings) -> float:
    """Return the summed gain of a part's strokes, when each may move by one cell and no more.

    The part's own score would favour deep trees, whose many moves find edges anywhere.
    """
    moves, own = moves_of(part.turns, 1, (0, 0)), part.strokes
    codes = [
        deform(image.strokes, moves, posed(own, part.turns, at.matrices, at.centres))[0]
        for image, at in patches
    ]
    means = (np.vstack(codes).mean(0) / TOP).tolist() if codes else []
    links = (weighed(stroke(part.turns), 0, 0, 0, mean, settings) for mean in means)
    return sum(map(len, codes)) * sum(map(partial(gain, settings=settings), links, means))


def break_even(part: Part, settings: Settings) -> float:
    """Return the strength at which a part gains nothing."""
    cost = part.sketch.log_z.sum() + len(part.strokes) * settings.sketch.min_gain
    return float(cost / (part.sketch.weight.sum() * settings.strokes.saturation))


def distances(radius: int) -> Array:
    """Return a square in which each cell holds its distance from the centre."""
    steps = np.arange(-radius, radius + 1)
    away: Array = np.hypot(steps[:, None], steps)
    return away


def _crops(patches: Patches, parts: Sequence[Part], radius: int) -> Array:
    """Return (channel, row, column, patch): the maps of some parts around every pose."""
    return interleaved(np.vstack([image.crops(parts, at, radius) for image, at in patches]))


def _inner(maps: Array, radius: int) -> Array:
    middle = maps.shape[-1] // 2
    return maps[..., middle - radius : middle + radius + 1, middle - radius : middle + radius + 1]


@cache
def _rival_moves(turns: int) -> Array:
    """Return the moves to strokes that would draw the same edge: a little across, or turned."""
    turn, (change, step) = np.arange(turns)[:, None], np.array(list(product(RIVALS, RIVALS))).T
    angle = 2 * np.pi * turn / turns
    moves = np.broadcast_arrays((turn + change) % turns, step * np.cos(angle), step * np.sin(angle))
    return np.asarray(np.rint(np.stack(moves, -1)), np.int64)
