"""What `Model.find` returns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from activebasis.analysis.neighbours import held_counts, nearest_distances
from activebasis.analysis.regions import Shapes, rings_of
from activebasis.analysis.rules import Rules
from activebasis.api.columns import (
    COLUMNS,
    CONTAINS,
    LATER,
    in_order,
    is_inspected,
    is_intensity,
    is_physical,
    nested,
)
from activebasis.api.controls import check_controls
from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.exact.inspection import inspections_of
from activebasis.files.exports import label_image
from activebasis.hierarchy.parsed import Parse, parses_of
from activebasis.hong.least_squares import reconstruct
from activebasis.method import Method
from activebasis.outlines.intensity import intensities
from activebasis.outlines.trace import measure_outline
from activebasis.parallel import cached
from activebasis.pictures.encode import png_bytes
from activebasis.pictures.marks import (
    Overlay,
    add_defects,
    add_legend,
    add_regions,
    add_scale_bar,
    kind_colours,
    mark_objects,
)
from activebasis.pictures.redrawn import add_sketch
from activebasis.pictures.regions import draw_regions, region_map
from activebasis.pictures.render import overlay_svg, paint_overlay
from activebasis.reading.pages import Page
from activebasis.search.found import Found
from activebasis.strokes.scene import Scene
from activebasis.units import PixelSize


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
    again, and is refused if the image has changed.
    """

    source: Page
    shape: tuple[int, int]
    """The image's rows and columns."""
    dictionary: Method
    found: Found
    pixel_size: PixelSize | None = None
    checksum: int | None = None
    """Of the samples that were searched."""
    rules: Rules = field(default_factory=Rules)
    regions: Shapes = field(default_factory=dict)
    """Shapely polygons by name, from the image's corner; none if all of the image counts."""
    controls: Mapping[str, Any] = field(default_factory=dict)
    """The other arguments of `find` that were given."""
    left_out: Mapping[str, "Detections"] = field(default_factory=dict)
    """What was found and not counted, by the reason."""
    added: Mapping[str, Array] = field(default_factory=dict)
    """Columns that do not follow from the matches, such as `region`."""
    traced: Sequence[Array] | None = None
    """The outlines, if they were traced among more objects than these."""

    template = _Column("found.matches")
    x = _Column("found.matches")
    y = _Column("found.matches")
    angle = _Column("found.matches")
    scale = _Column("found.matches")
    score = _Column("found.matches")
    mirrored = _Column("found.matches")
    inverted = _Column("found.matches")
    log_likelihood = _Column("found.matches")
    marked = _Column("found.matches")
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
    def aspect(self) -> Array:
        """Each one's stretch along its template's x axis, over that along the y axis."""
        matches = self.found.matches
        along, across = np.linalg.norm(matches.matrices, axis=1).T
        return np.where(matches.axis == 0, matches.aspect, along / across)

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
    def perimeter(self) -> Array:
        """The length of each outline, in pixels."""
        return self._perimeters.copy()

    @property
    def circularity(self) -> Array:
        """4π times the area over the perimeter squared, which is 1 for a circle."""
        return np.asarray(4 * np.pi * self.area / np.maximum(self.perimeter, 1e-9) ** 2)

    @property
    def nearest(self) -> Array:
        """The distance from each centre to the nearest other, of any kind; NaN for a lone one."""
        return nearest_distances(self.found.matches.centres)

    @property
    def counts(self) -> dict[str, int]:
        """How many there are of each of the model's kinds, zeros included."""
        found = self.kind
        return {kind: int(np.sum(found == kind)) for kind in self.dictionary.kinds}

    @property
    def doubtful(self) -> int:
        """How many of the image's matches, counted or not, lie near the threshold."""
        return self.found.doubtful

    @property
    def parses(self) -> tuple[Parse, ...]:
        """For each detection, a tree of which part lies where, down to the strokes."""
        return parses_of(self.found)

    @property
    def missing_edges(self) -> list[Array]:
        """For each match of an exact model, (points, 2) of x, y: the edges that it lacks."""
        return [one.missing[:, :2] for one in inspections_of(self.found)]

    @property
    def extra_edges(self) -> list[Array]:
        """For each match of an exact model, (points, 2) of x, y: edges that the example lacks."""
        return [one.extra[:, :2] for one in inspections_of(self.found)]

    @cached
    def outlines(self) -> list[Array]:
        """For each detection, a polygon along the object's edge, as (points, 2) of x, y."""
        if not len(self) or self.traced is not None:
            return list(self.traced or ())
        return self.dictionary.outlines(lambda: self._unchanged().read(), self.found, self.shape)

    @cached
    def _measures(self) -> Array:
        return np.array([measure_outline(outline) for outline in self.outlines]).reshape(-1, 3)

    @cached
    def _perimeters(self) -> Array:
        loops = (outline @ (1, 1j) for outline in self.outlines)
        return np.array([np.abs(o[1:] - o[:-1]).sum() + abs(o[0] - o[-1]) for o in loops])

    @cached
    def _intensities(self) -> dict[str, Array]:
        others = [outline for some in self.left_out.values() for outline in some.traced or ()]
        samples = self._unchanged().raster().samples
        return intensities(self.outlines, samples, self.source.layout.channels, others)

    @cached
    def _nested(self) -> dict[str, Array]:
        return self._held(self) if nested(self.dictionary.kinds) else {}

    def _held(self, inner: "Detections") -> dict[str, Array]:
        sizes, centres, kinds = self.width * self.height, inner.found.matches.centres, inner.kind
        columns = {}
        for kind in inner.dictionary.kinds:
            own = kinds == kind
            counts = held_counts(
                self.outlines, sizes, centres[own], (inner.width * inner.height)[own]
            )
            columns[CONTAINS + kind] = counts * (inner is not self or kinds != kind)
        return columns

    def containing(self, inner: "Detections") -> Self:
        """Return these with a column `contains_KIND`: how many of another model's lie in each."""
        same = isinstance(inner, Detections) and inner.shape == self.shape
        require(same, "`containing` takes what another model found in the same image")
        return replace(self, added={**self.added, **self._held(inner)}, traced=self.outlines)

    def _unchanged(self) -> Page:
        """Return the page with its pixels, which must be those that were searched."""
        page = self.source.loaded()
        same = self.checksum is None or self.checksum == page.raster().checksum()
        advice = "give `find` a copy, or take `to_table()` before changing it"
        require(same, f"{page}: the image has changed since it was searched; {advice}")
        return page

    @property
    def _places(self) -> dict[str, Array]:
        places = {"t": self.source.layout.t, "z": self.source.layout.z}
        return {axis: np.full(len(self), at) for axis, at in places.items() if at is not None}

    def to_table(self) -> dict[str, Array]:
        """Return the columns of detections.csv by name, as `pandas.DataFrame` takes them."""
        table = {name: getattr(self, name) for name in (*COLUMNS, *LATER, "nearest")}
        table |= self.dictionary.inspected(self.found, self.pixel_size)
        physical = self.pixel_size.columns() if self.pixel_size else {}
        table |= {name: table[of] * factor for name, (of, factor) in physical.items()}
        table |= self._places | self._intensities | self._nested | dict(self.added)
        return {name: table[name] for name in in_order(table)}

    def to_array(self) -> Array:
        """Return the table as a structured array, with a field for each column."""
        table = self.to_table()
        return np.asarray(
            np.rec.fromarrays(table.values(), [(k, v.dtype) for k, v in table.items()])
        )

    def label_image(self) -> Array:
        """Return (rows, columns): each object's `label` inside its outline, and 0 elsewhere."""
        return label_image(self.outlines, self.shape)

    def draw(self, *marks: str) -> Array:
        """Return the image as (rows, columns, RGB) uint8, marked in a colour for each kind.

        Args:
            marks: Any of "dots", "outlines", "strokes", "numbers", "defects", "sketch",
                "legend" and "scale"; by default the first two, or "strokes" for a paper's model.
                "sketch" is strokes in place of the image. The last two add rows under it.
        """
        return paint_overlay(self._unchanged().read(), self._overlay(marks))

    def draw_svg(self, *marks: str) -> str:
        """Return what `draw` does as an SVG document, whose marks and text can be edited."""
        return overlay_svg(self._unchanged().read(), self._overlay(marks))

    def _overlay(self, marks: Sequence[str]) -> Overlay:
        marks = marks or self.dictionary.usual_marks
        check_controls(marks=marks)
        colours = kind_colours(self.dictionary)
        outlines = self.outlines if "outlines" in marks else []
        overlay = mark_objects(self.found, [colours[kind] for kind in self.kind], outlines, marks)
        add_regions(
            overlay, {name: rings_of(one) for name, one in self.regions.items()}, self.shape
        )
        if "sketch" in marks:
            add_sketch(overlay, self.found, self.dictionary)
        if "defects" in marks:
            add_defects(overlay, self.found)
        if "legend" in marks:
            add_legend(overlay, {k: (colours[k], n) for k, n in self.counts.items()}, self.shape)
        if "scale" in marks:
            add_scale_bar(overlay, self.pixel_size, self.shape)
        return overlay

    def region_map(self) -> Array:
        """Return (rows, columns): the template whose strokes explain each pixel, or -1."""
        return region_map(self.found, self.shape)

    def draw_regions(self) -> Array:
        """Return the image as RGB, with `region_map` tinted over it."""
        return draw_regions(self._unchanged().read(), self.found)

    def reconstruct(self) -> Array:
        """Return (rows, columns): the sum of the deformed strokes that best fits the gray image."""
        pixels, strokes = self._unchanged().read(), self.dictionary.settings.strokes
        scene = Scene.of(pixels, strokes, self.dictionary.colour)
        bars = np.vstack([np.empty((0, 5)), *self.found.strokes])
        return reconstruct(scene.plane(1.0)[0], bars, strokes) * scene.tones.span

    def __getattr__(self, name: str) -> Array:
        """Return a column that only some images have, such as `mean_1`, `t` or `area_um2`."""
        if is_inspected(name) and name in (
            own := self.dictionary.inspected(self.found, self.pixel_size)
        ):
            return own[name]
        if name in vars(self).get("added", ()):
            return self.added[name]
        if is_physical(name) and self.pixel_size and name in (sizes := self.pixel_size.columns()):
            return np.asarray(getattr(self, sizes[name][0]) * sizes[name][1])
        if is_intensity(name) and name in self._intensities:
            return self._intensities[name].copy()
        if name.startswith(CONTAINS) and name in self._nested:
            return self._nested[name].copy()
        if name in ("t", "z") and name in self._places:
            return self._places[name]
        raise AttributeError(f"these detections have no {name!r}")

    def __len__(self) -> int:
        return len(self.found)

    def __getitem__(self, rows: ArrayLike | slice) -> Self:
        """Return some rows, chosen by a slice, by numbers or by a condition on a column.

        They keep what was measured already: among fewer neighbours, it would come out otherwise.
        """
        chosen = np.atleast_1d(np.arange(len(self))[rows])  # type: ignore[index]
        columns = {**vars(self).get("_intensities", {}), **self.added}
        added = {name: column[chosen] for name, column in columns.items()}
        outlines = vars(self).get("outlines", self.traced)
        traced = None if outlines is None else [outlines[row] for row in chosen]
        return replace(self, found=self.found[chosen], added=added, traced=traced)

    def __repr__(self) -> str:
        return f"<Detections in {self.source}: {self.counts}>"

    def _repr_png_(self) -> bytes:
        return png_bytes(self.draw())


def pages_found(found: Detections | Iterable[Detections], verb: str) -> list[Detections]:
    """Return the detections of one image or several as a list. `verb` is what is to be done."""
    pages = list(found) if isinstance(found, Iterable) else [found]
    require(pages, f"there is nothing to {verb}")
    require(all(isinstance(p, Detections) for p in pages), f"to {verb}, give what `find` returns")
    return pages
