"""The search for one pattern in one tile: scan, refine, polish and inspect."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from activebasis.exact.inspection import Fit, inspect
from activebasis.exact.pattern import Pattern
from activebasis.exact.planes import GrayScene
from activebasis.exact.refine import close_fitter, refined
from activebasis.exact.scan import Limits, candidates, passes
from activebasis.exact.symmetry import best_turn
from activebasis.search.matches import Matches
from activebasis.search.tiles import InCore

BATCH = 56
"""Candidates that are refined together, for each scale of the scan, since each has its own peaks.

A half-hidden part is nearly always among as many.
"""
LEEWAY = 0.6
"""A close-up goes on with this share of the least score, as `closeness` is hard on loose edges."""
PATIENCE = 4
"""Close-ups in a row that may fail before the rest of a batch, which scored less, is given up."""


@dataclass(frozen=True, eq=False)
class Search:
    """What is looked for, and how hard."""

    pattern: Pattern
    template: int
    limits: Limits
    least: float
    """The least score of a fit."""
    promising: float
    """The search ends with the first batch in which nothing scores as much."""
    refuses: frozenset[int] = frozenset()
    """As in `Fit`."""

    def fits(self, scene: GrayScene, in_core: InCore) -> Iterator[Fit]:
        """Yield the fits in a tile. Several may be of one part."""
        waiting = candidates(scene, self.pattern, self.limits)
        rows = np.flatnonzero(in_core(waiting))
        size = BATCH * len(passes(self.pattern, self.limits))
        for start in range(0, len(rows), size):
            batch = waiting[rows[start : start + size]]
            poses = refined(scene, self.pattern, self.limits, batch, self.least)
            poses, last = replace(poses, template=np.full(len(poses), self.template)), -1
            for row in range(len(poses)):
                if row - last > PATIENCE:
                    break
                if fit := self._fitted(scene, poses[row : row + 1]):
                    last = row if fit.pose.score[0] >= self.promising else last
                    yield replace(fit, refuses=self.refuses)
            if last < 0:
                return

    def _fitted(self, scene: GrayScene, pose: Matches) -> Fit | None:
        pattern = self.pattern
        fitter = close_fitter(scene, pattern, self.limits, pose)
        rough = replace(fitter, edges=pattern.sparse_edges)
        pose = rough.drawn_in(pose, 3)
        if rough.closeness(pose)[0] < LEEWAY * self.least:
            return None
        pose = fitter.polished(pose, 1)
        if (turned := best_turn(fitter, pattern, pose)) is not pose:
            fitter = close_fitter(scene, pattern, self.limits, turned)
            pose = fitter.drawn_in(turned, 3)
        return inspect(fitter, pattern, fitter.polished(pose, 2), self.least)
