"""Exact templates as a method: rigid parts, matched edge by edge."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import EllipsisType
from typing import ClassVar, Self

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.exact.calipers import marked_edges
from activebasis.exact.defects import limit_of
from activebasis.exact.gauge import Gauge
from activebasis.exact.locate import locate
from activebasis.exact.pattern import Rigid
from activebasis.exact.teach import taught
from activebasis.exact.verdicts import columns_of, faults_of
from activebasis.learning.labels import Lesson, examples_of
from activebasis.method import Method
from activebasis.outlines.trace import within_image
from activebasis.search.found import Found, joined, measure
from activebasis.templates.template import Template
from activebasis.units import PixelSize

SCORE_PER_VISIBLE = 0.8
"""About the least score of a part, over the share of it that is visible."""


@dataclass(frozen=True, eq=False)
class Exact(Method):
    """A template for each example, as it is."""

    templates: tuple[Rigid, ...]
    min_visible: float | None = field(default=None, kw_only=True)
    """The least share of an example's edges that one search asks for."""
    inspects: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        for template in self.templates:
            for gauge in template.gauges:
                marked_edges(template, gauge)

    def search(self, pixels: Array, floors: Array) -> Found:
        return locate(self, self.templates, pixels, floors, self.min_visible or 0.0)

    def teach(self, lessons: Sequence[Lesson]) -> Self:
        examples = [example for one in lessons for example in examples_of(one)]
        return replace(self, templates=taught(self, self.templates, examples))

    def fits(self, template: Template, shape: tuple[int, ...]) -> bool:
        """Return whether an image has room for a part, if not for the ground in its example."""
        assert isinstance(template, Rigid)
        sides = np.multiply(template.pattern.sides, min(template.scales) / template.pattern.zoom)
        return bool((sides <= np.sort(shape)).all()) or super().fits(template, shape)

    def floors(self, min_score: float | None) -> Array:
        if min_score is None and self.min_visible is not None:
            min_score = min(SCORE_PER_VISIBLE * self.min_visible, *self.thresholds)
        return super().floors(min_score)

    def seeing(self, min_visible: float | None) -> Self:
        return self if min_visible is None else replace(self, min_visible=min_visible)

    def inspecting(
        self,
        max_defect: float | EllipsisType | None,
        gauges: Mapping[str, str | None],
        kind: str | None,
    ) -> Self:
        require(
            kind or not gauges or len(self.kinds) < 2, "say which kind the gauges are marked on"
        )
        parsed = tuple(Gauge.parse(name, text) for name, text in gauges.items() if text is not None)

        def changed(template: Rigid) -> Rigid:
            kept = tuple(gauge for gauge in template.gauges if gauge.name not in gauges)
            limit = template.limit if max_defect is ... else max_defect
            limit = limit_of(template.pattern) if max_defect is None else limit
            return replace(template, limit=limit, gauges=kept + parsed)

        own = (changed(t) if kind in (None, t.kind) else t for t in self.templates)
        return replace(self, templates=tuple(own))

    @property
    def judges(self) -> bool:
        return any(template.judges for template in self.templates)

    def inspected(self, found: Found | None, pixel: PixelSize | None) -> dict[str, Array]:
        found = found or measure(*joined([], self), self, (1, 1))
        return columns_of(self.templates, found, pixel)

    def faults(self, found: Found, pixel: PixelSize | None) -> list[list[str]]:
        return faults_of(self.templates, found, pixel)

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
