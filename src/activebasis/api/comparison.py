"""One image's detections, compared with its labels."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from activebasis.analysis.pairing import UNPAIRED, pair, reach_of
from activebasis.analysis.regions import OUTSIDE, Shapes, ellipse, holding, rings_of
from activebasis.analysis.tally import Tally
from activebasis.api.detections import Detections
from activebasis.arrays import Array
from activebasis.learning.labels import Labels
from activebasis.pictures.evaluation import draw_mistakes
from activebasis.pictures.marks import EDGE
from activebasis.pictures.pen import draw_lines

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
    regions: Shapes = field(default_factory=dict)
    left_out: int = 0
    """Labelled objects that the model's rules do not count."""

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

        spared = _uncounted(found, labels, missed)
        missed &= ~spared
        outcome = np.repeat(["right", "false", "missed"], [right.sum(), false.sum(), missed.sum()])
        own, true = np.c_[centres, radii], np.c_[truth, true_radii]
        names = np.concatenate([kinds[right], kinds[false], true_kinds[missed]])
        circles = np.vstack([own[right], own[false], true[missed]])
        return cls(
            labels,
            seen,
            outcome,
            names,
            circles,
            found.source.channel,
            found.regions,
            int(spared.sum()),
        )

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
        picture = draw_mistakes(pixels, self.circles, self.outcome, labelled)
        edges = [ring - 0.5 for region in self.regions.values() for ring in rings_of(region)]
        draw_lines(picture[: len(pixels)], edges, EDGE, 1 + max(pixels.shape) // 1000)
        return picture


def _uncounted(found: Detections, labels: Labels, missed: Array) -> Array:
    """Return which of the labels that were missed the rules would leave out.

    One that was found and then left out goes with its detection, so that an object at a limit is no
    mistake. Any other is judged by its own outline, its box's ellipse, or its point.
    """
    rules, rows = found.rules, np.flatnonzero(missed)
    centres, spared = labels.centres[rows], np.zeros(len(missed), bool)
    homes = holding(found.regions, centres, found.shape)
    spared[rows] = homes == OUTSIDE
    if rules.need_outlines and labels.boxes is not None:
        boxes, drawn = np.asarray(labels.boxes), labels.outlines or [None] * len(missed)
        outlines = [
            rings_of(ellipse(*boxes[row]))[0] - 0.5
            if drawn[row] is None
            else np.asarray(drawn[row])
            for row in rows.tolist()
        ]
        # A box ends at the border that cuts its object.
        reach = boxes[rows, 2:] / 2 + 1
        at_border = ((centres < reach - 1) | (centres + reach > found.shape[::-1])).any(1)
        cut = at_border & rules.cut_by_image(centres, reach, found.shape)
        spared[rows] = (
            rules.verdicts(outlines, homes, cut, found.regions, found.pixel_size)[0] != ""
        )
    for some in found.left_out.values():
        reach = reach_of(np.c_[some.width, some.height])[:, None]
        taken = pair(some.found.matches.centres, some.score, centres, reach)
        spared[rows[taken[taken != UNPAIRED]]] = True
    return spared
