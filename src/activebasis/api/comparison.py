"""One image's detections, held against its labels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from activebasis.analysis.pairing import UNPAIRED, pair, reach_of
from activebasis.analysis.tally import Tally
from activebasis.api.detections import Detections
from activebasis.arrays import Array
from activebasis.learning.labels import Labels
from activebasis.pictures.evaluation import draw_mistakes

ANY_KIND = "all"
"""What every object is called when kinds are ignored."""
POINT_REACH = 10.0
"""Pixels of radius to draw a missed point with, if no detection shows the objects' size."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every detection and every label that counts, with a row for each pair and each mistake."""

    labels: Labels
    seen: bool
    """Whether the model was learned or taught on this image."""
    outcome: Array
    """For each row, "right", "false" or "missed"."""
    kind: Array
    circles: Array
    """(rows, 3): x, y and radius; of the label if it was missed, and else of the detection."""
    channel: int | str = "auto"
    """The one that was searched."""

    @classmethod
    def of(cls, found: Detections, labels: Labels, *, by_kind: bool, seen: bool = False) -> Self:
        """Pair within each kind. A pair counts if its label is in the region, wherever it is."""
        centres, truth, sizes = np.c_[found.x, found.y], labels.centres, labels.sizes
        kinds = found.kind if by_kind else np.full(len(found), ANY_KIND)
        true_kinds = np.array(labels.names if by_kind else [ANY_KIND] * len(truth), str)
        radii = reach_of(np.c_[found.width, found.height])
        usual = np.median(radii) if len(found) else POINT_REACH
        true_radii = np.full(len(truth), usual) if sizes is None else reach_of(sizes)

        counted = labels.covers(truth[:, 0], truth[:, 1], found.shape)
        false, missed = labels.covers(found.x, found.y, found.shape), counted.copy()
        right = np.zeros(len(found), bool)
        for kind in np.unique(kinds):
            rows, objects = np.flatnonzero(kinds == kind), np.flatnonzero(true_kinds == kind)
            reach = radii[rows, None] if sizes is None else true_radii[objects]
            taken = pair(centres[rows], found.score[rows], truth[objects], reach)
            rows, objects = rows[taken != UNPAIRED], objects[taken[taken != UNPAIRED]]
            right[rows], false[rows], missed[objects] = counted[objects], False, False

        outcome = np.repeat(["right", "false", "missed"], [right.sum(), false.sum(), missed.sum()])
        own, true = np.c_[centres, radii], np.c_[truth, true_radii]
        names = np.concatenate([kinds[right], kinds[false], true_kinds[missed]])
        circles = np.vstack([own[right], own[false], true[missed]])
        return cls(labels, seen, outcome, names, circles, found.source.channel)

    def tally(self, kind: str | None = None) -> Tally:
        """Return the counts of one kind, or of all together."""
        outcomes = (self.outcome if kind is None else self.outcome[self.kind == kind]).tolist()
        right, false, missed = map(outcomes.count, ("right", "false", "missed"))
        return Tally(right + missed, right + false, right, abs(false - missed))

    def draw(self) -> Array:
        """Return the image as RGB, with the mistakes marked and the unlabelled part dimmed."""
        pixels = replace(self.labels.page, channel=self.channel).read()
        y, x = np.ogrid[: pixels.shape[0], : pixels.shape[1]]
        labelled = None if self.labels.region is None else self.labels.covers(x, y, pixels.shape)
        return draw_mistakes(pixels, self.circles, self.outcome, labelled)
