"""The search for one pattern in one tile: scan, refine, polish and inspect."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from activebasis.exact.fit import Fitter
from activebasis.exact.inspection import Fit, inspect
from activebasis.exact.pattern import Pattern
from activebasis.exact.planes import GrayScene
from activebasis.exact.refine import close_fitter, refined
from activebasis.exact.resemblance import resemblance, resembling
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
SURE = 0.7
"""A part that scores as much is not fitted again as a whole."""
ROUNDS = 3
"""Rounds of the fit as a whole."""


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
    """If the pattern is a negative example, the templates that it applies to."""

    def fits(self, scene: GrayScene, in_core: InCore) -> list[Fit]:
        """Return the fits in a tile. Several may be of one part."""
        waiting = candidates(scene, self.pattern, self.limits)
        waiting = replace(waiting, template=np.full(len(waiting), self.template))
        rows = np.flatnonzero(in_core(waiting))
        size = BATCH * len(passes(self.pattern, self.limits))
        known: list[Fit] = []
        for start in range(0, len(rows), size):
            batch = waiting[rows[start : start + size]]
            before = len(known)
            poses = refined(scene, self.pattern, self.limits, batch, self.least)
            known += self._while_promising(self._by_edges, scene, poses)
            if not self.pattern.drawn and len(batch := self._off_sure_parts(batch, known)):
                poses = resembling(scene, self.pattern, self.limits, batch)
                known += self._while_promising(self._as_a_whole, scene, poses)
            if not any(fit.pose.score[0] >= self.promising for fit in known[before:]):
                break
        return [replace(fit, refuses=self.refuses) for fit in known]

    def _while_promising(
        self, fitted: Callable[[GrayScene, Matches], Fit | None], scene: GrayScene, poses: Matches
    ) -> Iterator[Fit]:
        last = -1
        for row in range(len(poses)):
            if row - last > PATIENCE:
                break
            if fit := fitted(scene, poses[row : row + 1]):
                last = row if fit.pose.score[0] >= self.promising else last
                yield fit

    def _off_sure_parts(self, poses: Matches, fits: Sequence[Fit]) -> Matches:
        """Return the poses that do not lie on a part which has been found beyond doubt."""
        sure = Matches.join(
            [fit.pose for fit in fits if fit.pose.score[0] >= SURE and not fit.loose]
        )
        if not len(sure):
            return poses
        distance, nearest = KDTree(sure.centres).query(poses.centres)
        return poses[distance > sure.scale[nearest] * self.pattern.size / self.pattern.zoom / 4]

    def _by_edges(self, scene: GrayScene, pose: Matches) -> Fit | None:
        fitter = close_fitter(scene, self.pattern, self.limits, pose)
        rough = replace(fitter, edges=self.pattern.sparse_edges)
        pose = rough.drawn_in(pose, 3)
        if rough.closeness(pose)[0] < LEEWAY * self.least:
            return None
        return self._finished(scene, fitter, pose)

    def _as_a_whole(self, scene: GrayScene, pose: Matches) -> Fit | None:
        fitter = close_fitter(scene, self.pattern, self.limits, pose)
        pose = resemblance(fitter, self.pattern, pose, ROUNDS)
        if pose.score[0] < self.least:
            return None
        fit = self._finished(scene, fitter, pose)
        # The few edges that a sibling shares with the example may pull it aside.
        return fit if fit and not fit.loose else inspect(fitter, self.pattern, pose, self.least)

    def _finished(self, scene: GrayScene, fitter: Fitter, pose: Matches) -> Fit | None:
        pattern = self.pattern
        pose = fitter.polished(pose, 1)
        if (turned := best_turn(fitter, pattern, pose)) is not pose:
            fitter = close_fitter(scene, pattern, self.limits, turned)
            pose = fitter.drawn_in(turned, 3)
        pose = resemblance(fitter, pattern, fitter.polished(pose, 2))
        return inspect(fitter, pattern, pose, self.least)
