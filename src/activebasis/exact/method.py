"""Exact templates as a method: rigid parts, matched edge by edge."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from activebasis.arrays import Array
from activebasis.exact.locate import locate
from activebasis.exact.pattern import Rigid
from activebasis.exact.teach import taught
from activebasis.learning.labels import Lesson, examples_of
from activebasis.method import Method
from activebasis.outlines.trace import within_image
from activebasis.search.found import Found

SCORE_PER_VISIBLE = 0.8
"""About the least score of a part, over the share of it that is visible."""


@dataclass(frozen=True, eq=False)
class Exact(Method):
    """A template for each example, as it is."""

    templates: tuple[Rigid, ...]
    min_visible: float | None = field(default=None, kw_only=True)
    """The least share of an example's edges that one search asks for."""
    inspects: ClassVar[bool] = True

    def search(self, pixels: Array, floors: Array) -> Found:
        return locate(self, self.templates, pixels, floors, self.min_visible or 0.0)

    def teach(self, lessons: Sequence[Lesson]) -> Self:
        examples = [example for one in lessons for example in examples_of(one)]
        return replace(self, templates=taught(self, self.templates, examples))

    def floors(self, min_score: float | None) -> Array:
        if min_score is None and self.min_visible is not None:
            min_score = min(SCORE_PER_VISIBLE * self.min_visible, *self.thresholds)
        return super().floors(min_score)

    def seeing(self, min_visible: float | None) -> Self:
        return self if min_visible is None else replace(self, min_visible=min_visible)

    def outlines(
        self, read: Callable[[], Array], found: Found, shape: tuple[int, int]
    ) -> list[Array]:
        """Return the examples' outlines in their matches' poses, hidden stretches included."""
        poses = zip(
            found.matches.template, found.matches.centres, found.matches.matrices, strict=True
        )
        return [
            within_image(centre + self.templates[index].pattern.outline @ matrix.T, shape)
            for index, centre, matrix in poses
        ]
