"""Which of the objects that are found count: by their region, the border and their area."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from activebasis.analysis.regions import (
    OUTSIDE,
    Regions,
    Shapes,
    as_polygons,
    left_and_bottom,
    touching,
)
from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.names import BORDERS
from activebasis.units import Area, PixelSize

BEYOND, CUT, SMALL, LARGE = "outside the region", "cut by the border", "too small", "too large"


@dataclass(frozen=True)
class Rules:
    """A model's counting rules. An area is in square pixels, or text with a unit."""

    min_area: float | str | None = None
    max_area: float | str | None = None
    border: str = "centre"
    region: Regions | None = None

    def __post_init__(self) -> None:
        known = isinstance(self.border, str) and self.border in BORDERS
        require(known, f"border must be one of {', '.join(BORDERS)}, not {self.border!r}")
        low, high = self._areas
        if low and high and bool(low.unit) == bool(high.unit):
            self.limits(PixelSize(1, "m"))

    @property
    def _areas(self) -> list[Area | None]:
        given = {"min_area": self.min_area, "max_area": self.max_area}
        return [None if area is None else Area.parse(area, name) for name, area in given.items()]

    @property
    def need_outlines(self) -> bool:
        """Whether any rule depends on an object's outline, and not only on its centre."""
        return any(self._areas) or self.border != "centre"

    def limits(self, pixel: PixelSize | None) -> tuple[float, float]:
        """Return the least and the greatest area in square pixels."""
        low, high = self._areas
        least, most = low.pixels(pixel) if low else 0.0, high.pixels(pixel) if high else np.inf
        require(least <= most, f"min_area, {low}, is above max_area, {high}")
        return least, most

    def sentences(self) -> list[str]:
        """Return the rules in words."""
        (low, high), edge = self._areas, "the region's edge" if self.region else "the border"
        borders = {
            "centre": self.region and "An object counted if its centre lay in the region.",
            "inside": f"Objects cut by {edge} were left out.",
            "frame": f"Objects cut by the left or the bottom side of {edge} were left out.",
        }
        said = [
            self.region and f"Objects were counted within {self.region}.",
            borders[self.border],
            low and f"Objects of less than {low} were left out.",
            high and f"Objects of more than {high} were left out.",
        ]
        return [sentence for sentence in said if isinstance(sentence, str)]

    def verdicts(
        self,
        outlines: Sequence[Array],
        homes: Array,
        cut: Array,
        regions: Shapes,
        pixel: PixelSize | None,
    ) -> tuple[Array, Array]:
        """Return why each object is left out, or "", and the number of its region.

        Args:
            outlines: The objects' polygons.
            homes: The region that holds each one's centre.
            cut: Whether the image's border cuts each on a side that the rule forbids.
            regions: Those of the image.
            pixel: The image's pixel size.
        """
        polygons, homes, cut = as_polygons(outlines), homes.copy(), cut.copy()
        free = np.zeros(len(homes), bool)
        for number, region in enumerate(regions.values() if self.border != "centre" else ()):
            if self.border == "inside":
                cut |= (homes == number) & touching(region.boundary, polygons)
                continue
            # An unbiased frame also counts what reaches in over its top or its right side.
            reaches = touching(region, polygons)
            counts = reaches & ~touching(left_and_bottom(region), polygons) & ~free
            homes[counts | (reaches & (homes == OUTSIDE))] = number
            free |= counts
        if regions and self.border == "frame":
            cut |= ~free
        areas, (least, most) = np.array([one.area for one in polygons]), self.limits(pixel)
        reasons = [homes == OUTSIDE, cut, areas < least, areas > most]
        return np.select(reasons, [BEYOND, CUT, SMALL, LARGE], ""), homes

    def cut_by_image(self, centres: Array, reach: Array, shape: tuple[int, int]) -> Array:
        """Return which objects at the image's border are left out, given their half-extents."""
        if self.border != "frame":
            return np.full(len(centres), self.border == "inside")
        before, after = reach - centres, centres + reach - np.subtract(shape[::-1], 1)
        beyond = np.c_[before[:, 0], after[:, 1], after[:, 0], before[:, 1]]
        return np.asarray((beyond[:, :2] > 1).any(1) | (beyond.argmax(1) < 2))
