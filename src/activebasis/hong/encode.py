"""Encoding an image by a dictionary (Hong et al., §3.3, step I).

A match's score is its strokes' weighted mean strength, which rises with the log-likelihood ratio.
A template's threshold is the score at which that ratio just pays nγ.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.spatial import KDTree

from activebasis.arrays import Array
from activebasis.maps.scan import BLANK
from activebasis.search.deformation import best_pixel, deformed
from activebasis.search.explain import PARALLEL, explain_away
from activebasis.search.found import joined
from activebasis.search.matches import Matches
from activebasis.search.scan import scan_candidates
from activebasis.search.spacing import space_out
from activebasis.search.tiles import InCore, by_tile
from activebasis.strokes.gabor import stroke_layer
from activebasis.strokes.scene import Scene
from activebasis.templates.template import Dictionary

Encoding = tuple[Matches, Array]
"""A page's matches and their strokes."""


def encode_roughly(scene: Scene, dictionary: Dictionary, min_score: float | None) -> Matches:
    """Return a scene's matches for learning. The scan's poses will do, as strokes can shift."""
    floors = dictionary.thresholds if min_score is None else 0 * dictionary.thresholds + min_score
    search = dictionary.settings.search
    if not search.explain_away and not search.edges_once:
        return _coarse_candidates(scene, dictionary, floors)
    return pursue(*rough_candidates(scene, dictionary, floors), dictionary, floors)[1]


def encode_image(pixels: Array, dictionary: Dictionary, floors: Array) -> Encoding:
    """Return the matches that explain an image of any size, best first, and their strokes.

    The templates of each resolution encode it on their own, so a house hides no window (§4.1).
    """
    zooms = np.array([template.zoom for template in dictionary.templates])
    if len(set(zooms)) < 2:
        return _encode_at_one_zoom(pixels, dictionary, floors)
    encodings = []
    for own in (np.flatnonzero(zooms == zoom) for zoom in np.unique(zooms)):
        some = dictionary.with_templates(own.tolist())
        matches, strokes = _encode_at_one_zoom(pixels, some, floors[own])
        encodings.append((replace(matches, template=own[matches.template]), strokes))
    matches, strokes = merged(encodings, dictionary)
    rows = np.argsort(-matches.score, kind="stable")
    return matches[rows], strokes[rows]


def pursue(
    matches: Matches, strokes: Array, dictionary: Dictionary, floors: Array
) -> tuple[Array, Matches]:
    """Return the rows that the pursuit picks, best first, and their matches as it rescored them."""
    rows, search = space_out(matches, dictionary), dictionary.settings.search
    matches = matches[rows]
    if search.explain_away:
        picked, scores = explain_away(matches, strokes[rows], dictionary, np.maximum(floors, BLANK))
        return rows[picked], replace(matches[picked], score=scores)
    if search.edges_once:
        matches = _on_free_edges(matches, strokes[rows], dictionary, floors)
    picked = np.flatnonzero(matches.score >= floors[matches.template])
    picked = picked[np.argsort(-matches.score[picked], kind="stable")]
    return rows[picked], matches[picked]


def merged(encodings: Sequence[Encoding], dictionary: Dictionary) -> Encoding:
    """Return as one the encodings by parts of a dictionary, whose longest templates differ."""
    longest = dictionary.most_strokes
    padded = [(m, np.pad(s, ((0, 0), (0, longest - s.shape[1]), (0, 0)))) for m, s in encodings]
    return joined(padded, dictionary)


def _encode_at_one_zoom(pixels: Array, dictionary: Dictionary, floors: Array) -> Encoding:
    def work(tile: Scene, in_core: InCore) -> Encoding:
        coarse = _coarse_candidates(tile, dictionary, floors)
        matches, strokes = deformed(tile, dictionary, best_pixel(tile, dictionary, coarse))
        rows, _ = pursue(matches, strokes, dictionary, floors)
        rows = rows[in_core(matches[rows])]
        return matches[rows], strokes[rows]

    matches, strokes = joined(by_tile(pixels, dictionary, work), dictionary)
    rows, picked = pursue(matches, strokes, dictionary, floors)
    return picked, strokes[rows]


def rough_candidates(scene: Scene, dictionary: Dictionary, floors: Array) -> Encoding:
    """Return the scan's peaks that lie ρD apart, scored exactly, and their strokes."""
    return deformed(scene, dictionary, _coarse_candidates(scene, _peaks_only(dictionary), floors))


@lru_cache(maxsize=1)  # The scan's plan is kept for each dictionary, and so serves every page.
def _peaks_only(dictionary: Dictionary) -> Dictionary:
    """Return the dictionary as it is scanned for explaining away: for each template's peaks."""
    search = replace(dictionary.settings.search, explain_away=True)
    return replace(dictionary, settings=replace(dictionary.settings, search=search))


def _coarse_candidates(scene: Scene, dictionary: Dictionary, floors: Array) -> Matches:
    scanned = scan_candidates(scene, dictionary, floors)
    return scanned[space_out(scanned, dictionary)]


def _on_free_edges(
    matches: Matches, strokes: Array, dictionary: Dictionary, floors: Array
) -> Matches:
    """Score matches in turn. A stroke on an edge that an earlier one drew gains nothing (§3.4).

    ρD alone lets off-centre templates count one edge several times, and learning then favours them.
    """
    settings = dictionary.settings.strokes
    score, ratio = matches.score.copy(), matches.log_likelihood.copy()
    later, earlier = _same_edges(strokes, stroke_layer(settings).period)
    pairs = np.searchsorted(later, np.arange(len(matches) + 1) * strokes.shape[1])
    drawn = np.zeros(strokes.shape[:2], bool)
    gains, full = np.zeros(drawn.shape), np.zeros(len(matches))
    for index in np.unique(matches.template).tolist():
        own, rows = dictionary.templates[index].strokes, matches.template == index
        earned = own.weight * settings.saturation * strokes[rows, : len(own), 4] - own.log_z
        gains[rows, : len(own)], full[rows] = earned.clip(0), own.weight.sum() * settings.saturation
    stroke, floor = later % strokes.shape[1], floors[matches.template]
    for row, some in enumerate(map(slice, pairs[:-1], pairs[1:])):
        taken = np.zeros(strokes.shape[1], bool)
        taken[stroke[some][drawn.take(earlier[some])]] = True
        lost = gains[row] @ taken
        ratio[row] -= lost
        score[row] -= lost / full[row]
        if score[row] >= floor[row]:
            drawn[row] = gains[row] > 0
    return replace(matches, score=score.clip(0), log_likelihood=ratio)


def _same_edges(strokes: Array, period: float) -> tuple[Array, Array]:
    """Return the flat numbers of the pairs of strokes that draw one edge, sorted by the later."""
    bars = strokes.reshape(-1, 5)
    real = np.flatnonzero(bars[:, 3])
    near = KDTree(bars[real, :2]).query_pairs(bars[:, 3].max(initial=0) / 2, output_type="ndarray")
    earlier, later = real[near].T
    a, b = bars[earlier].T, bars[later].T
    apart = np.abs(a[2] - b[2])
    same = np.hypot(*(a[:2] - b[:2])) < np.maximum(a[3], b[3]) / 2
    same &= np.minimum(apart, period - apart) <= PARALLEL
    order = np.argsort(later[same])
    return later[same][order], earlier[same][order]
