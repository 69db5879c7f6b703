"""Encoding an image by a dictionary (Hong et al., §3.3, step I).

A match's score is its strokes' weighted mean strength, which rises with the log-likelihood ratio.
A template's threshold is the score at which that ratio just pays nγ.
"""

from dataclasses import replace

import numpy as np

from activebasis.arrays import Array
from activebasis.maps.scan import BLANK
from activebasis.search.deformation import best_pixel, deformed
from activebasis.search.explain import explain_away
from activebasis.search.found import joined
from activebasis.search.matches import Matches
from activebasis.search.scan import scan_candidates
from activebasis.search.spacing import space_out
from activebasis.search.tiles import InCore, by_tile
from activebasis.strokes.scene import Scene
from activebasis.templates.template import Dictionary


def encode_image(pixels: Array, dictionary: Dictionary, floors: Array) -> tuple[Matches, Array]:
    """Return the matches that explain an image of any size, best first, and their strokes."""

    def work(tile: Scene, in_core: InCore) -> tuple[Matches, Array]:
        matches, strokes = _exact_candidates(tile, dictionary, floors)
        rows, _ = _pursue(matches, strokes, dictionary, floors)
        rows = rows[in_core(matches[rows])]
        return matches[rows], strokes[rows]

    matches, strokes = joined(by_tile(pixels, dictionary, work), dictionary)
    rows, scores = _pursue(matches, strokes, dictionary, floors)
    return replace(matches[rows], score=scores), strokes[rows]


def encode_roughly(scene: Scene, dictionary: Dictionary, min_score: float | None) -> Matches:
    """Return a scene's matches in the scan's coarse poses, for learning: moves absorb a pixel."""
    floors = dictionary.thresholds if min_score is None else 0 * dictionary.thresholds + min_score
    if not dictionary.settings.search.explain_away:
        return _coarse_candidates(scene, dictionary, floors)
    matches, strokes = _exact_candidates(scene, dictionary, floors)
    rows, scores = _pursue(matches, strokes, dictionary, floors)
    return replace(matches[rows], score=scores)


def _coarse_candidates(scene: Scene, dictionary: Dictionary, floors: Array) -> Matches:
    candidates = scan_candidates(scene, dictionary, floors)
    return candidates[space_out(candidates, dictionary)]


def _exact_candidates(scene: Scene, dictionary: Dictionary, floors: Array) -> tuple[Matches, Array]:
    coarse = _coarse_candidates(scene, dictionary, floors)
    return deformed(scene, dictionary, best_pixel(scene, dictionary, coarse))


def _pursue(
    matches: Matches, strokes: Array, dictionary: Dictionary, floors: Array
) -> tuple[Array, Array]:
    """Return the rows that template matching pursuit picks, best first, and their scores."""
    rows = space_out(matches, dictionary)
    if dictionary.settings.search.explain_away:
        least = np.maximum(floors, BLANK)
        picked, scores = explain_away(matches[rows], strokes[rows], dictionary, least)
        return rows[picked], scores
    rows = rows[matches.score[rows] >= floors[matches.template[rows]]]
    rows = rows[np.argsort(-matches.score[rows], kind="stable")]
    return rows, matches.score[rows]
