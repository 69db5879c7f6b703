"""Encoding one scene by a dictionary (Hong et al., §3.3, step I)."""

from dataclasses import replace

import numpy as np

from activebasis.arrays import Array
from activebasis.maps.scan import BLANK
from activebasis.search.explain import explain_away
from activebasis.search.format1.verify import sharpen, verify
from activebasis.search.matches import Matches
from activebasis.search.scan import scan_candidates
from activebasis.search.spacing import space_out
from activebasis.search.tiles import InCore, by_tile
from activebasis.strokes.scene import Scene
from activebasis.templates.template import Dictionary

LEAST_STRENGTH, STROKES_SHARE = 0.2, 0.5
"""Appearance is checked where the strokes score this, and this share of what a match must."""


def encode(
    scene: Scene, dictionary: Dictionary, min_score: float | None = None, limit: int | None = None
) -> Matches:
    """Return the matches that explain a scene, best first.

    With a `limit`, only so many of each template's candidates are looked at closely.
    """
    floors = score_floors(dictionary, min_score)
    return settle(*propose(scene, dictionary, floors, limit), dictionary, floors)[0]


def encode_image(pixels: Array, dictionary: Dictionary, floors: Array) -> tuple[Matches, Array]:
    """Return the matches that explain an image of any size, and their strokes."""

    def work(tile: Scene, in_core: InCore) -> tuple[Matches, Array]:
        matches, strokes = propose(tile, dictionary, floors)
        return matches[in_core(matches)], strokes[in_core(matches)]

    return settle(*join(by_tile(pixels, dictionary, work), dictionary), dictionary, floors)


def encode_roughly(scene: Scene, dictionary: Dictionary, min_score: float | None) -> Matches:
    """Return `encode` in the coarse poses of the scan, for learning: moves absorb a pixel."""
    if dictionary.settings.search.explain_away:  # That needs each candidate's own strokes.
        return encode(scene, dictionary, min_score)
    return _spaced_candidates(scene, dictionary, score_floors(dictionary, min_score))


def score_floors(dictionary: Dictionary, min_score: float | None) -> Array:
    """Return the least score for each template: its own threshold, unless one is given."""
    return np.array([t.threshold if min_score is None else min_score for t in dictionary.templates])


def propose(
    scene: Scene, dictionary: Dictionary, floors: Array, limit: int | None = None
) -> tuple[Matches, Array]:
    """Return a scene's picks, with their first scores, and their strokes.

    This is all the work that needs the pixels; `settle` can then join the picks of many tiles.
    """
    checked = np.array([t.appearance is not None for t in dictionary.templates], bool)
    relaxed = np.maximum(LEAST_STRENGTH, STROKES_SHARE * floors)
    coarse = _spaced_candidates(scene, dictionary, np.where(checked, relaxed, floors))
    verified = [
        verify(scene, dictionary, coarse[coarse.template == index], float(floors[index]), limit)
        for index in np.unique(coarse.template)
    ]
    matches, strokes = join(verified, dictionary)
    rows, _ = _pick(matches, strokes, dictionary, floors)
    return sharpen(scene, dictionary, matches[rows]), strokes[rows]


def settle(
    matches: Matches, strokes: Array, dictionary: Dictionary, floors: Array
) -> tuple[Matches, Array]:
    """Keep one match for each object, best first, with the score that it has left."""
    rows, scores = _pick(matches, strokes, dictionary, floors)
    return replace(matches[rows], score=scores), strokes[rows]


def join(parts: list[tuple[Matches, Array]], dictionary: Dictionary) -> tuple[Matches, Array]:
    """Return several tables of matches and their strokes as one."""
    none = np.zeros((0, dictionary.most_strokes, 5), np.float32)
    return Matches.join([m for m, _ in parts]), np.concatenate([none, *(s for _, s in parts)])


def _spaced_candidates(scene: Scene, dictionary: Dictionary, floors: Array) -> Matches:
    candidates = scan_candidates(scene, dictionary, floors)
    return candidates[space_out(candidates, dictionary)]


def _pick(
    matches: Matches, strokes: Array, dictionary: Dictionary, floors: Array
) -> tuple[Array, Array]:
    rows = space_out(matches, dictionary)
    if dictionary.settings.search.explain_away:
        least = np.maximum(floors, BLANK)
        picked, scores = explain_away(matches[rows], strokes[rows], dictionary, least)
        return rows[picked], scores
    rows = rows[matches.score[rows] >= floors[matches.template[rows]]]
    rows = rows[np.argsort(-matches.score[rows], kind="stable")]
    return rows, matches.score[rows]
