"""What `Model.find` returns."""

from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from activebasis.arrays import Array
from activebasis.files.exports import label_image
from activebasis.hierarchy.parsed import Parse, parses_of
from activebasis.learning.hong.least_squares import reconstruct
from activebasis.outlines.trace import measure_outline, trace_outlines
from activebasis.pictures.encode import png_bytes
from activebasis.pictures.overlay import draw_overlay
from activebasis.pictures.regions import draw_regions, region_map
from activebasis.reading.pages import Page
from activebasis.search.found import Found
from activebasis.strokes.scene import Scene
from activebasis.templates.template import Dictionary
from activebasis.units import PixelSize

_PROMISED = "image page kind template x y angle scale width height score"
_FURTHER = "label area length breadth tilt aspect mirrored inverted at_border log_likelihood"
COLUMNS = (*_PROMISED.split(), *_FURTHER.split())


class _Column:
    """An array with a value for each detection, which is kept in the named attribute."""

    def __init__(self, holder: str) -> None:
        self.holder = holder

    def __set_name__(self, _: type, name: str) -> None:
        self.read = attrgetter(f"{self.holder}.{name}")

    def __get__(self, detections: object, _: type) -> Array:
        return self if detections is None else self.read(detections)  # type: ignore[return-value]


@dataclass(frozen=True, eq=False, repr=False)
class Detections:
    """The objects in one image, best first, with an array for each column of the table.

    Outlines, and what is measured of them, are traced when first asked for. That reads the image
    again, so it must not have changed.
    """

    source: Page
    shape: tuple[int, int]
    """The image's rows and columns."""
    dictionary: Dictionary
    found: Found
    pixel_size: PixelSize | None = None

    template = _Column("found.matches")
    x = _Column("found.matches")
    y = _Column("found.matches")
    angle = _Column("found.matches")
    scale = _Column("found.matches")
    score = _Column("found.matches")
    aspect = _Column("found.matches")
    mirrored = _Column("found.matches")
    inverted = _Column("found.matches")
    log_likelihood = _Column("found.matches")
    width = _Column("found")
    height = _Column("found")
    tilt = _Column("found")
    at_border = _Column("found")

    @property
    def image(self) -> Array:
        """The image's name, once for each detection."""
        return np.full(len(self), self.source.name)

    @property
    def page(self) -> Array:
        """The page's number, once for each detection."""
        return np.full(len(self), self.source.index)

    @property
    def kind(self) -> Array:
        """The name under which each is counted."""
        return np.array([t.kind for t in self.dictionary.templates], str)[self.template]

    @property
    def label(self) -> Array:
        """Each one's value in `label_image`, from 1."""
        return np.arange(1, len(self) + 1)

    @property
    def area(self) -> Array:
        """The area inside each outline, in square pixels."""
        return self._measures[:, 0]

    @property
    def length(self) -> Array:
        """The long side of each outline, in pixels."""
        return self._measures[:, 1]

    @property
    def breadth(self) -> Array:
        """The short side of each outline, in pixels."""
        return self._measures[:, 2]

    @property
    def counts(self) -> dict[str, int]:
        """How many there are of each of the model's kinds, zeros included."""
        found = self.kind
        return {kind: int(np.sum(found == kind)) for kind in self.dictionary.kinds}

    @property
    def parses(self) -> tuple[Parse, ...]:
        """For each detection, a tree of which part lies where, down to the strokes."""
        return parses_of(self.found)

    @cached_property
    def outlines(self) -> list[Array]:
        """For each detection, a polygon along the object's edge, as (points, 2) of x, y."""
        if not len(self):
            return []
        return trace_outlines(self.source.read(), self.found, self.dictionary.colour)

    @cached_property
    def _measures(self) -> Array:
        return np.array([measure_outline(outline) for outline in self.outlines]).reshape(-1, 3)

    def to_table(self) -> dict[str, Array]:
        """Return the columns of detections.csv by name, as `pandas.DataFrame` takes them."""
        table = {name: getattr(self, name) for name in COLUMNS}
        physical = self.pixel_size.columns() if self.pixel_size else {}
        return table | {name: table[of] * factor for name, (of, factor) in physical.items()}

    def to_array(self) -> Array:
        """Return the table as a structured array, with a field for each column."""
        table = self.to_table()
        return np.asarray(
            np.rec.fromarrays(table.values(), [(k, v.dtype) for k, v in table.items()])
        )

    def label_image(self) -> Array:
        """Return (rows, columns): each object's `label` inside its outline, and 0 elsewhere."""
        return label_image(self.outlines, self.shape)

    def draw(self) -> Array:
        """Return the image as (rows, columns, RGB) uint8, with strokes and outlines over it."""
        return draw_overlay(self.source.read(), self.found, self.outlines)

    def region_map(self) -> Array:
        """Return (rows, columns): the template whose strokes explain each pixel, or -1."""
        return region_map(self.found, self.shape)

    def draw_regions(self) -> Array:
        """Return the image as RGB, with `region_map` tinted over it."""
        return draw_regions(self.source.read(), self.found)

    def reconstruct(self) -> Array:
        """Return (rows, columns): the sum of the deformed strokes that best fits the gray image."""
        pixels, strokes = self.source.read(), self.dictionary.settings.strokes
        scene = Scene.of(pixels, strokes, self.dictionary.colour)
        bars = np.vstack([np.empty((0, 5)), *self.found.strokes])
        return reconstruct(scene.plane(1.0)[0], bars, strokes) * scene.tones.span

    def __len__(self) -> int:
        return len(self.found)

    def __getitem__(self, rows: ArrayLike | slice) -> Self:
        """Return some rows, chosen by a slice, by numbers or by a condition on a column."""
        chosen = np.arange(len(self))[rows]  # type: ignore[index]
        return replace(self, found=self.found[np.atleast_1d(chosen)])

    def __repr__(self) -> str:
        return f"<Detections in {self.source}: {self.counts}>"

    def _repr_png_(self) -> bytes:
        return png_bytes(self.draw())
