"""From candidates to probabilities: apply the head, then suppress overlapping matches."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from activebasis.appearance.head import HEAD, Cues, read_perceptron
from activebasis.arrays import Array
from activebasis.counting.cues import crowding, outshone
from activebasis.counting.propose import propose
from activebasis.search.candidates import Candidates
from activebasis.search.correlation import beside_negatives
from activebasis.search.explain import explain_away
from activebasis.search.matches import Matches
from activebasis.search.spacing import space_out
from activebasis.strokes.scene import Scene
from activebasis.templates.template import Dictionary, Template

LEAST_PROBABILITY, LEAST_LEFT = 0.001, 0.1
"""A candidate is dropped below this probability, or if suppression leaves less than this share of
its score."""
SURE, COPY = 5.0, -4.0
"""The logit of a sure match, and the log misfit under which it is a copy of an example."""


def detect(scene: Scene, dictionary: Dictionary) -> list[Candidates]:
    """Return each template's matches in a scene, with their probabilities as scores."""
    pairs = zip(propose(scene, dictionary), dictionary.templates, strict=True)
    return [suppressed(judged(*pair), dictionary, Matches.join([])) for pair in pairs]


def judged(table: Candidates, template: Template) -> Candidates:
    """Return a template's candidates in an image, each with its logit before suppression."""
    table = table.with_cues(left=np.ones(len(table), np.float32))
    if "verdict" in table.cues:
        sizes = template.equivalent_size * table.matches.scale
        table = table.with_cues(
            crowding=crowding(table.matches.centres, sizes, table.cues["verdict"])
        )
    if "contrast" in table.cues:
        likely, contrast = _logits(table.cues) > 0, table.cues["contrast"]
        table = table.with_cues(
            outshone=outshone(template, table.matches.centres, contrast, likely)
        )
    return table.with_cues(logit=_logits(table.cues))


def suppressed(table: Candidates, dictionary: Dictionary, marked: Matches) -> Candidates:
    """Return the candidates that survive suppression by marked objects and each other, rescored."""
    table = table.scored(expit(table.logits))
    table = table[space_out(table.matches, dictionary)]
    if dictionary.settings.search.explain_away:
        rivals = Matches.join([replace(marked, score=np.full(len(marked), 1e3)), table.matches])
        strokes = np.pad(table.strokes, ((len(marked), 0), (0, 0), (0, 0)))
        floors = np.full(len(dictionary.templates), LEAST_PROBABILITY)
        rows, left = explain_away(rivals, strokes, dictionary, floors)
        own = rows >= len(marked)
        table = table[rows[own] - len(marked)]
        table = table.with_cues(left=left[own] / table.matches.score)
        table = table[table.cues["left"] > LEAST_LEFT]
        table = table.with_cues(logit=_logits(table.cues))
    return table.scored(expit(table.logits))[np.argsort(-table.logits, kind="stable")]


def _logits(cues: Cues) -> Array:
    logits = read_perceptron(HEAD)(cues) + cues.get("offset", 0)
    against = cues.get("against negatives")
    # The head ranks confident matches arbitrarily, so put exact copies of an example first.
    logits += (logits > SURE) * (COPY - cues["copy"]).clip(0)
    return logits if against is None else beside_negatives(logits, against)
