"""Exact stroke scores at given poses, and where each stroke moved to (Hong et al., §2.5)."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from activebasis.arrays import Array
from activebasis.maps.layer import TOP
from activebasis.maps.pool import deform
from activebasis.search.matches import Matches
from activebasis.search.poses import level_zoom, posed_strokes
from activebasis.strokes.gabor import stroke_bars
from activebasis.strokes.scene import Level, Scene
from activebasis.templates.template import Dictionary, Template


def by_level(
    scene: Scene, dictionary: Dictionary, matches: Matches
) -> Iterator[tuple[Array, Template, Level]]:
    """Yield the rows of the matches that share a template and a level."""
    for index in np.unique(matches.template):
        template, rows = dictionary.templates[index], np.flatnonzero(matches.template == index)
        # A refined scale stays with the levels that were scanned.
        scale = np.clip(matches.scale[rows], *template.scale_range)
        if not dictionary.settings.search.levels:
            scanned = np.array(template.scales)
            scale = scanned[np.abs(np.log(scale[:, None] / scanned)).argmin(1)]
        zooms = level_zoom(template, scale, dictionary.settings.search)
        for zoom in np.unique(zooms).tolist():
            yield rows[zooms == zoom], template, scene.level(zoom)


def deformed(scene: Scene, dictionary: Dictionary, matches: Matches) -> tuple[Matches, Array]:
    """Return the matches scored exactly by their strokes, and the strokes as in `Found`.

    The strokes are (match, stroke, 5), filled up with zeros for the shorter templates.
    """
    settings = dictionary.settings.strokes
    bars = np.zeros((len(matches), dictionary.most_strokes, 5), np.float32)
    score, ratio = np.zeros((2, len(matches)))
    for rows, template, level in by_level(scene, dictionary, matches):
        own, strokes = matches[rows], template.strokes
        placed = posed_strokes(dictionary, own, level.zoom, level.place(own.x, own.y))
        codes, moved = deform(level.stack.codes, level.layer.moves, placed)
        strength = codes / TOP
        angle, length = stroke_bars(np.arange(level.layer.channels), settings)
        x, y = level.locate(moved[..., 2], moved[..., 1])
        channel, own_bars = moved[..., 0], np.empty((*strength.shape, 5), np.float32)
        columns = x, y, angle.take(channel), (length / level.zoom).take(channel), strength
        for column, values in enumerate(columns):
            own_bars[..., column] = values
        bars[rows, : len(strokes)] = own_bars
        total = strength @ strokes.weight
        score[rows] = np.clip(total / strokes.weight.sum(), 0, 1)
        ratio[rows] = total * settings.saturation - strokes.log_z.sum()
    return replace(matches, score=score, log_likelihood=ratio), bars


def best_pixel(scene: Scene, dictionary: Dictionary, matches: Matches) -> Matches:
    """Move each match to the best of the positions that the coarse scan stepped over."""
    reach = dictionary.settings.search.stride - 1
    steps = np.array(sorted(product(range(-reach, reach + 1), repeat=2), key=np.linalg.norm))
    x, y = matches.x.copy(), matches.y.copy()
    for rows, template, level in by_level(scene, dictionary, matches):
        own = matches[rows]
        placed = posed_strokes(dictionary, own, level.zoom, level.place(own.x, own.y))
        tried = placed[:, None] + np.c_[np.zeros(len(steps), int), steps][:, None]
        codes, _ = deform(
            level.stack.codes, level.layer.moves, tried.reshape(-1, *placed.shape[1:])
        )
        best = steps[(codes @ template.strokes.weight).reshape(len(own), -1).argmax(1)]
        y[rows] += best[:, 0] / level.zoom
        x[rows] += best[:, 1] / level.zoom
    return replace(matches, x=x, y=y)
