"""Matches and templates made from known polygons, with no learning and no search."""

import numpy as np

from activebasis import simulate
from activebasis.hong.method import Hong
from activebasis.search.found import Found
from activebasis.search.matches import Matches
from activebasis.settings import Settings
from activebasis.strokes.gabor import stroke_layer
from activebasis.templates.sketch import Sketch
from activebasis.templates.template import Template

STROKES = 36


def strokes_along(polygon, count=STROKES):
    """Return rows of x, y, angle, length and strength, evenly spaced along a polygon."""
    closed = np.vstack([polygon, polygon[:1]]) @ (1, 1j)
    travelled = np.r_[0, np.abs(np.diff(closed)).cumsum()]
    ends = np.interp(np.linspace(0, travelled[-1], count + 1), travelled, closed)
    centre, step = (ends[1:] + ends[:-1]) / 2, np.diff(ends)
    angle = -np.angle(step, deg=True) % 180
    return np.c_[centre.real, centre.imag, angle, 1.2 * np.abs(step), np.ones(count)]


def true_outlines(truth, size):
    rows = zip(*vars(truth).values(), strict=True)
    return [simulate.outline(kind, size * scale, x, y, angle) for kind, x, y, angle, scale in rows]


def found_at(truth, size, scores=None):
    """Return what a perfect search of a simulated scene would; kinds are numbered in order."""
    kinds = list(dict.fromkeys(truth.kind))
    matches = Matches.at(
        truth.x,
        truth.y,
        template=np.array([kinds.index(kind) for kind in truth.kind], int),
        angle=truth.angle,
        scale=truth.scale,
        score=np.linspace(0.95, 0.25, len(truth)) if scores is None else scores,
    )
    sides = np.reshape([np.ptp(simulate.outline(k, size), axis=0) for k in truth.kind], (-1, 2))
    strokes = tuple(map(strokes_along, true_outlines(truth, size)))
    return Found(matches, *sides.T * truth.scale, truth.angle, np.zeros(len(truth), bool), strokes)


def dictionary_of(shapes, size=60):
    """Return a template for each kind in a mapping from kinds to the simulator's shapes."""
    layer = stroke_layer(Settings().strokes)
    templates = []
    for kind, shape in shapes.items():
        polygon = simulate.outline(shape, size)
        dx, dy, angle, _, _ = strokes_along(polygon).T
        channel = np.rint(angle * layer.turns / layer.period).astype(int) % layer.turns
        sketch = Sketch(channel, dy, dx, np.linspace(1.5, 0.5, STROKES), np.zeros(STROKES))
        templates.append(Template(sketch, 1.0, *np.ptp(polygon, axis=0), (1.0,), 0.5, kind))
    return Hong(tuple(templates), Settings())
