"""What the four methods have in common: counting, exact templates, hierarchies and Hong's."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import EllipsisType
from typing import ClassVar, Self

import numpy as np

from activebasis.analysis.review import concern_of
from activebasis.arrays import Array
from activebasis.errors import InputError, require
from activebasis.learning.labels import Lesson
from activebasis.names import USUAL_MARKS
from activebasis.search.found import Found
from activebasis.templates.template import Dictionary, Template
from activebasis.units import PixelSize

SMALLEST_IMAGE = 4
"""Pixels on a side."""
NOT_EXACT = "needs a model that was learned with exact=True or --exact"


@dataclass(frozen=True, eq=False)
class Method(Dictionary, ABC):
    """A dictionary that knows how to search with its templates, and how to be taught."""

    inspects: ClassVar[bool] = False
    """Whether its matches report their differences from the example, as exact templates do."""
    near_miss: ClassVar[float] = 0.7
    """The report shows rejected matches down to this share of the threshold."""
    floor_only_filters: ClassVar[bool] = False
    """Whether lowering the least score only adds matches, and changes none of the others."""
    usual_marks: ClassVar[tuple[str, ...]] = USUAL_MARKS
    """What `Detections.draw` shows by default."""

    @abstractmethod
    def search(self, pixels: Array, floors: Array) -> Found:
        """Return one match for each object, best first, given each template's least score."""

    @abstractmethod
    def teach(self, lessons: Sequence[Lesson]) -> Self:
        """Return a model that obeys the lessons on their images, and generalises from them."""

    @abstractmethod
    def outlines(
        self, read: Callable[[], Array], found: Found, shape: tuple[int, int]
    ) -> list[Array]:
        """Return a polygon around each match in the image that `read` gives."""

    def find(
        self,
        pixels: Array,
        name: str = "image",
        *,
        min_score: float | None = None,
        within: Callable[[Array], Array] | None = None,
    ) -> Found:
        """Return the objects in an image, best first.

        `within` tells which centres lie in the counting region. Only those affect the result's
        `doubtful` and `concern`.
        """
        rows, columns = shape = pixels.shape[:2]
        has_room = not self.templates or any(self.fits(t, shape) for t in self.templates)
        require(
            min(shape) >= SMALLEST_IMAGE and has_room,
            f"{name}: at {columns}x{rows} pixels, the image is smaller than the template",
        )
        floors, (low, high) = self.floors(min_score), self.doubtful_scores()
        found = self.search(pixels, np.minimum(floors, low))
        matches = found.matches
        wanted = within(matches.centres) if within else np.ones(len(found), bool)
        near = (low[matches.template] <= matches.score) & (matches.score < high[matches.template])
        doubtful, counted = (
            int(np.sum(wanted & near)),
            wanted & (matches.score >= self.thresholds[matches.template]),
        )
        ranges = np.reshape([template.scale_range for template in self.templates], (-1, 2))
        concern = concern_of(matches.scale[counted], ranges[matches.template[counted]], doubtful)
        found = replace(found, doubtful=doubtful, concern=concern)
        return found[np.flatnonzero(matches.score >= floors[matches.template])]

    def floors(self, min_score: float | None) -> Array:
        """Return the least score for each template: its own threshold, unless one is given."""
        return self.thresholds if min_score is None else np.full(len(self.templates), min_score)

    def doubtful_scores(self) -> tuple[Array, Array]:
        """Return each template's range of scores in which a person should check a match."""
        return self.thresholds, 1.25 * self.thresholds

    def fits(self, template: Template, shape: tuple[int, ...]) -> bool:
        """Return whether an image of some shape has room for a template."""
        sides = np.sort([template.width, template.height]) * min(template.scales)
        return bool((sides <= np.sort(shape) + 0.5).all())

    def seeing(self, min_visible: float | None) -> Self:
        """Return a model that accepts objects of which at least this share is visible."""
        require(min_visible is None, f"a least visible share {NOT_EXACT}")
        return self

    def inspecting(
        self,
        max_defect: float | EllipsisType | None,
        gauges: Mapping[str, str | None],
        kind: str | None,
    ) -> Self:
        """Return the model with a limit on defects and some gauges, as `Model.inspecting` says."""
        raise InputError(f"a limit on defects or a gauge {NOT_EXACT}")

    @property
    def judges(self) -> bool:
        """Whether it has a limit or a gauge by which a part can fail inspection."""
        return False

    def inspected(self, found: Found | None, pixel: PixelSize | None) -> dict[str, Array]:
        """Return the columns that inspection adds to the table; empty ones, if given None."""
        return {}

    def faults(self, found: Found, pixel: PixelSize | None) -> list[list[str]]:
        """Return, for each match, why it fails inspection."""
        return [[] for _ in range(len(found))]
