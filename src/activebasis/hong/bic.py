"""How well a dictionary explains its images, for its size (Hong et al., §3.2)."""

from collections.abc import Sequence

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.search.found import object_axes
from activebasis.search.matches import Matches
from activebasis.templates.template import Dictionary

CORNERS = np.array([[-1, 1, 1, -1], [-1, -1, 1, 1]])


def penalised_likelihood(dictionary: Dictionary, encodings: Sequence[Matches]) -> float:
    """Return the sum of l - nγ over all matches (3.7)."""
    every = Matches.join(encodings)
    lengths = np.array([len(template.strokes) for template in dictionary.templates])
    cost = lengths[every.template] * dictionary.settings.sketch.min_gain
    return float((every.log_likelihood - cost).sum())


def adjusted_bic(dictionary: Dictionary, encodings: Sequence[Matches], shapes: Array) -> float:
    """Return (3.8) for the matches of pages whose rows and columns are `shapes`."""
    patches = sum(map(len, encodings))
    if not patches:
        return 0.0
    beta = 1.0
    if not dictionary.settings.search.edges_once:  # With it, nothing is counted twice, so β is 1.
        covers = [_cover(dictionary, *page) for page in zip(encodings, shapes, strict=True)]
        beta = np.divide(*np.sum(covers, axis=0))
    parameters = sum(len(template.strokes) for template in dictionary.templates)
    likelihood = penalised_likelihood(dictionary, encodings)
    return float(beta * likelihood - parameters * np.log(patches) / 2)


def _cover(dictionary: Dictionary, matches: Matches, shape: Array) -> tuple[int, int]:
    """Return n₁ and n₂: the pixels under the matches' boxes, without repeats and with them."""
    centres = matches.centres[:, None]
    boxes = np.rint(centres + (object_axes(matches, dictionary) @ CORNERS).transpose(0, 2, 1))
    covered, repeatedly = np.zeros(shape, np.uint8), 0
    for box in boxes.astype(np.int32):
        left, top = corner = np.maximum(box.min(0), 0)
        window = covered[top : box[:, 1].max() + 1, left : box[:, 0].max() + 1]
        inside = cv2.fillConvexPoly(np.zeros_like(window), box - corner, 1)
        window |= inside.astype(np.uint8)
        repeatedly += int(np.count_nonzero(inside))
    return int(np.count_nonzero(covered)), repeatedly
