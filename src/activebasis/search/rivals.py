"""Which template gets an object that several of them accept."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from activebasis.arrays import Array
from activebasis.search.candidates import Candidates
from activebasis.search.explain import explain_away
from activebasis.search.matches import Matches
from activebasis.templates.template import CONVINCING, Dictionary

SHARED = 3
"""A match's score is multiplied by the share that other templates leave of it, to this power. The
head cannot judge that share, as it was fitted on single templates."""


def shares_of_rivals(
    matches: Matches, strokes: Array, tables: Sequence[Candidates], dictionary: Dictionary
) -> tuple[Array, Array]:
    """Return the rows of some tables' joined matches that keep any score, and the share kept.

    Of the templates that accept an object, the one most like it has precedence.
    """
    merit = np.concatenate(
        [own.cues["similarity"] + np.clip(own.cues.get("shift", 0), -4, 4) / 20 for own in tables]
    )
    # A doubtful kind takes no object from a better one.
    confidence = np.array([t.confidence for t in dictionary.templates])[matches.template]
    # Steep, or the little that a neighbour takes would outweigh a better fit.
    precedence = 1 + np.where(confidence >= CONVINCING, np.exp(3 * merit.clip(0)), confidence)
    accepted = matches.score >= dictionary.thresholds[matches.template]
    claim = np.where(accepted, precedence, matches.score)
    rivals, floors = replace(matches, score=claim), np.full(len(tables), 1e-5)
    rows, left = explain_away(rivals, strokes, dictionary, floors, matches.template)
    return rows, (left / claim[rows]) ** SHARED
