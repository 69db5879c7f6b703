"""Which template gets an object that several of them accept."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from activebasis.arrays import Array
from activebasis.search.candidates import Candidates
from activebasis.search.explain import explain_away
from activebasis.search.found import joined
from activebasis.templates.template import CONVINCING, Dictionary

SHARED = 3
"""A match's score is multiplied by the share that other templates leave of it, to this power. The
head cannot judge that share, as it was fitted on single templates."""


def shares_of_rivals(tables: Sequence[Candidates], dictionary: Dictionary) -> tuple[Array, Array]:
    """Return the rows of the joined tables that keep any of their score, and the share kept.

    Of the templates that accept an object, the one most like it has precedence.
    """
    matches, strokes = joined([(own.matches, own.strokes) for own in tables], dictionary)
    merit = np.concatenate(
        [own.cues["similarity"] + np.clip(own.cues.get("shift", 0), -4, 4) / 20 for own in tables]
    )
    # A doubtful kind takes no object from a better one.
    confidence, threshold = np.array([(t.confidence, t.threshold) for t in dictionary.templates])[
        matches.template
    ].T
    # Steep, or the little that a neighbour takes would outweigh a better fit.
    precedence = 1 + np.where(confidence >= CONVINCING, np.exp(3 * merit.clip(0)), confidence)
    claim = np.where(matches.score >= threshold, precedence, matches.score)
    rivals, floors = replace(matches, score=claim), np.full(len(tables), 1e-5)
    rows, left = explain_away(rivals, strokes, dictionary, floors, matches.template)
    return rows, (left / claim[rows]) ** SHARED
