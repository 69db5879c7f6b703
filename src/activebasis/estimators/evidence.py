"""Which templates decided an image's class, and where they lie."""

from dataclasses import dataclass, field, replace

import numpy as np

from activebasis.arrays import Array
from activebasis.estimators.features import TemplateFeatures
from activebasis.estimators.pooling import cell_windows
from activebasis.estimators.vocabulary import Describer, Scan
from activebasis.pictures.encode import png_bytes
from activebasis.pictures.evidence import draw_evidence
from activebasis.reading.pages import Page
from activebasis.search.deformation import deformed
from activebasis.search.matches import Matches
from activebasis.strokes.scene import Scene


@dataclass(frozen=True, eq=False)
class Evidence:
    """The templates that add most to a label's score, strongest first, placed in input pixels."""

    label: object
    template: Array
    x: Array
    y: Array
    weight: Array
    """What each adds to the label's log-odds by responding more than it usually does."""
    strokes: Array = field(repr=False)
    """(template, stroke, 5): x, y, angle, length and strength of its deformed strokes."""
    source: Page = field(repr=False)

    def __len__(self) -> int:
        return len(self.template)

    def draw(self) -> Array:
        """Return (rows, columns, RGB) uint8: the image, the strokes, and a key to the templates."""
        return draw_evidence(self.source.read(), self.template, self.strokes, self.weight)

    def _repr_png_(self) -> bytes:
        return png_bytes(self.draw())


def find_evidence(
    features: TemplateFeatures, page: Page, label: object, weights: Array, count: int
) -> Evidence:
    """Split a linear score into each word's contribution, and locate the `count` largest."""
    describer, whitening = Describer(features.vocabulary_), features.whitening_
    scene = describer.scene(page)
    described = describer.describe(scene)
    weights = weights[: described.size].reshape(described.shape)
    if whitening:
        described = whitening.centred(described)
        gains = whitening.gains(described @ whitening.matrix, describer.pooling)
        weights = weights * gains @ whitening.matrix
    # A response below the usual one contributes too, but an absent shape cannot be located.
    shares = np.maximum(described, 0) * weights
    totals = shares.sum(0)
    words = np.argsort(-totals, kind="stable")[: min(count, np.count_nonzero(totals > 0))]
    maps = list(describer.score_maps(scene))
    matches = Matches.join([_place(describer, scene, maps, w, shares[:, w]) for w in words])
    strokes = deformed(scene, describer.dictionary, matches)[1]
    stretch = np.divide(page.shape[::-1], scene.pixels.shape[1::-1])
    strokes[..., :2] = (strokes[..., :2] + 0.5) * stretch - 0.5
    strokes[..., 3] *= stretch.mean()
    x, y = ((matches.centres + 0.5) * stretch - 0.5).T
    return Evidence(label, matches.template, x, y, totals[words], strokes, page)


def _place(
    describer: Describer, scene: Scene, maps: list[tuple[Scan, Array]], word: int, shares: Array
) -> Matches:
    """Return a word's strongest response, weighted towards the cells in which it counts."""
    pooling, candidates = describer.pooling, []
    for scan, codes in maps:
        _, rows, columns = codes.shape
        spreads = {"max": 0.0, "mean": pooling.spread}
        windows = np.vstack([cell_windows(rows, columns, n, spreads[s]) for s, n in pooling.grids])
        counted = np.tensordot(np.maximum(shares, 0), windows, 1) * rows * columns
        for pose in np.flatnonzero(scan.word == word):
            merit = counted * np.maximum(codes[pose] - scan.floor[pose], 0)
            row, column = np.divmod(merit.argmax(keepdims=True)[0], columns)
            x, y = scene.level(scan.of.zoom).locate(column * pooling.stride, row * pooling.stride)
            candidates.append((merit.max(), replace(scan.of.poses[pose : pose + 1], x=x, y=y)))
    return max(candidates, key=lambda candidate: candidate[0])[1]
