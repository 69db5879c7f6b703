"""Encoding one scene by a dictionary (Hong et al., §3.3, step I)."""

import numpy as np

from activebasis.arrays import Array
from activebasis.search.candidates import scan_candidates
from activebasis.search.deformation import best_pixel, deformed
from activebasis.search.matches import Matches
from activebasis.search.spacing import space_out
from activebasis.strokes.scene import Scene
from activebasis.templates.template import Dictionary


def encode(scene: Scene, dictionary: Dictionary, min_score: float | None = None) -> Matches:
    """Return the matches that explain a scene, best first."""
    floors = score_floors(dictionary, min_score)
    return settle(*propose(scene, dictionary, floors), dictionary, floors)[0]


def score_floors(dictionary: Dictionary, min_score: float | None) -> Array:
    """Return the least score for each template: its own threshold, unless one is given."""
    return np.array([t.threshold if min_score is None else min_score for t in dictionary.templates])


def propose(scene: Scene, dictionary: Dictionary, floors: Array) -> tuple[Matches, Array]:
    """Return scored candidates and their strokes. This is all the work that needs the pixels."""
    candidates = scan_candidates(scene, dictionary, floors)
    candidates = best_pixel(scene, dictionary, candidates[space_out(candidates, dictionary)])
    return deformed(scene, dictionary, candidates)


def settle(
    candidates: Matches, strokes: Array, dictionary: Dictionary, floors: Array
) -> tuple[Matches, Array]:
    """Keep one candidate for each object, best first, with its strokes."""
    rows = space_out(candidates, dictionary)
    rows = rows[candidates.score[rows] >= floors[candidates.template[rows]]]
    rows = rows[np.argsort(-candidates.score[rows], kind="stable")]
    return candidates[rows], strokes[rows]
