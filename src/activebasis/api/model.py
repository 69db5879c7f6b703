"""The model that users hold."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import EllipsisType
from typing import Any, Self

from activebasis.analysis.rules import Rules
from activebasis.api.channels import prepared, to_search
from activebasis.api.controls import SEARCH, check_controls
from activebasis.api.detections import Detections
from activebasis.api.finding import check_rules, ruled, searched
from activebasis.api.lessons import lessons_of, named_after
from activebasis.api.rules import Region, changed_rules, regions_of
from activebasis.api.stacks import once_each, stacks_in
from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.files.model_file import encode_model, read_model
from activebasis.files.whole import write_whole, writing
from activebasis.learning.labels import Lesson
from activebasis.method import Method
from activebasis.parallel import each, each_thread, jobs
from activebasis.pictures.encode import png_bytes
from activebasis.pictures.hierarchy import draw_model
from activebasis.pictures.learning import draw_emergence
from activebasis.reading.pages import Image, Images, one_page, pages_of
from activebasis.settings import Settings
from activebasis.templates.template import Template, Trial


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Learned templates, grouped into kinds. It never changes: its edits return a new model."""

    dictionary: Method

    @property
    def templates(self) -> tuple[Template, ...]:
        """The templates, in the order that the `template` column numbers."""
        return self.dictionary.templates

    @property
    def kinds(self) -> tuple[str, ...]:
        """The names of what is counted."""
        return self.dictionary.kinds

    @property
    def confidence(self) -> dict[str, float]:
        """For each kind, the probability that it is a kind of whole object; 1 unless discovered."""
        return {
            kind: max(template.confidence for template in self.templates if template.kind == kind)
            for kind in self.kinds
        }

    @property
    def settings(self) -> Settings:
        """The settings that it was learned with."""
        return self.dictionary.settings

    @property
    def trials(self) -> tuple[Trial, ...]:
        """Each `size` and number of `templates` that was tried, with its adjusted `bic`."""
        return self.dictionary.trials

    @property
    def rules(self) -> Rules:
        """What `counting` has set."""
        return self.dictionary.rules

    def counting(
        self,
        *,
        min_area: float | str | EllipsisType | None = ...,
        max_area: float | str | EllipsisType | None = ...,
        border: str | EllipsisType | None = ...,
        region: Region = ...,
    ) -> Self:
        """Return a model that counts by some rules. One left out stays, and None removes one.

        Args:
            min_area: The least area, in square pixels or with a unit, such as "20um2".
            max_area: The greatest.
            border: "centre" counts an object by its centre; "inside" leaves out all that the
                border cuts; "frame" those cut by the left or the bottom side.
            region: Where to count, whose edge is then the border: "dish", a box (left, top,
                width, height), "circle:X,Y,RADIUS", a polygon, a mapping from names to those
                three, a mask, or a file of ImageJ's or GeoJSON's named shapes.
        """
        given = {"min_area": min_area, "max_area": max_area, "border": border, "region": region}
        rules = changed_rules(self.rules, **{k: v for k, v in given.items() if v is not ...})
        return replace(self, dictionary=replace(self.dictionary, rules=rules))

    def inspecting(
        self,
        *,
        max_defect: float | EllipsisType | None = ...,
        gauges: Mapping[str, str | None] | None = None,
        kind: str | None = None,
    ) -> Self:
        """Return an exact model that passes parts by other limits. What is left out stays.

        Args:
            max_defect: The greatest `largest_defect` that passes. None is the good parts' limit.
            gauges: By name, "distance:X,Y,X,Y", "diameter:X,Y,RADIUS" or "angle:X,Y,X,Y", from the
                corner of the example's box, and perhaps ":LOW..HIGH" with a unit. None removes one.
            kind: The only kind to change.
        """
        check_controls(max_defect=None if max_defect is ... else max_defect)
        require(isinstance(gauges or {}, Mapping), "gauges must be a mapping from names to text")
        self._require_known(*([] if kind is None else [kind]))
        return replace(self, dictionary=self.dictionary.inspecting(max_defect, gauges or {}, kind))

    @property
    def max_defect(self) -> dict[str, float]:
        """For each kind that has one, the greatest `largest_defect` that passes."""
        limits = ((t.kind, getattr(t, "limit", None)) for t in self.templates)
        return dict(sorted((kind, limit) for kind, limit in limits if limit is not None))

    def find(
        self,
        image: Image,
        *,
        min_score: float | None = None,
        max_count: int | None = None,
        region: Region = None,
        angles: tuple[float, float] | None = None,
        scales: tuple[float, float] | None = None,
        inverted: bool | None = None,
        mirror: bool | None = None,
        appearance: bool | None = None,
        pixel_size: str | None = None,
        n_jobs: int | None = None,
        channel: int | str | None = None,
        channel_axis: int | None = None,
        min_visible: float | None = None,
    ) -> Detections:
        """Find the objects in one image, best first. What is left out stays as it was learned.

        Args:
            image: A path or an array.
            min_score: The least score, from 0 to 1, in place of each template's threshold.
            max_count: Keep only this many of the best.
            region: Where to count, as for `counting`, in place of the model's; or "none".
            angles: The least and greatest angle, in degrees anticlockwise.
            scales: The least and greatest size of an object, over its template's.
            inverted: Whether to find copies with light and dark swapped too.
            mirror: Whether to find mirror images too.
            appearance: Whether a match must also look like its template in tone and colour.
            pixel_size: A pixel's side, such as "0.65um", in place of any that the file has.
            n_jobs: How many threads; by default every core.
            channel: The number or name of the channel to search, in place of the model's.
            channel_axis: The axis of an array that counts its channels.
            min_visible: For an exact model, the least share of the example's edges to be found.
        """
        controls = {name: value for name, value in locals().items() if name in SEARCH}
        with jobs(n_jobs):
            found = searched(self.dictionary, one_page(image, channel_axis), controls)
            return ruled(found, max_count)

    def find_all(
        self, images: Images, *, n_jobs: int | None = None, per_slice: bool = False, **controls: Any
    ) -> list[Detections]:
        """Return `find` of every page, in order: in threads, or where joblib is configured to.

        An object in a z-stack is only in the slice nearest its middle, unless `per_slice`.
        """
        pages = pages_of(images, channel_axis=controls.pop("channel_axis", None))
        if unknown := sorted(controls.keys() - SEARCH):
            raise TypeError(f"find_all() got an unexpected keyword argument {unknown[0]!r}")
        pages = to_search(self.settings, controls.get("channel"), pages)
        check_controls(per_slice=per_slice)
        check_rules(self.rules, pages, controls.get("pixel_size"))
        if regions := regions_of(controls.get("region")):  # A file is read only once.
            controls["region"] = regions
        with jobs(n_jobs):
            found = each(partial(searched, self.dictionary, controls=controls), pages)
            for stack in stacks_in(pages, per_slice=per_slice):
                for number, one in zip(stack, once_each([found[n] for n in stack]), strict=True):
                    found[number] = one
            return each_thread(partial(ruled, max_count=controls.get("max_count")), found)

    def teach(
        self,
        lessons: Lesson | Iterable[Lesson],
        *,
        n_jobs: int | None = None,
        channel_axis: int | None = None,
    ) -> Self:
        """Return a model that has learned some corrections, and keeps all earlier ones.

        Args:
            lessons: Clicks and boxes as `Example`s, and labelled images as `Labels`. To an exact
                model they show good parts, and an `Example` with no box shows all in its image.
            n_jobs: How many threads; by default every core.
            channel_axis: The axis of each array that counts its channels.
        """
        given = lessons_of(lessons, channel_axis)
        pages = to_search(self.settings, None, [one_page(lesson.image) for lesson in given])
        given = [prepared(one, page.channel) for one, page in zip(given, pages, strict=True)]
        with jobs(n_jobs):
            taught = named_after(self.dictionary, given).teach(given)
        same = taught.rules == self.rules
        return replace(self, dictionary=taught if same else replace(taught, rules=self.rules))

    def keep(self, *kinds: str) -> Self:
        """Return a model of only these kinds."""
        self._require_known(*kinds)
        kept = [index for index, template in enumerate(self.templates) if template.kind in kinds]
        return replace(self, dictionary=self.dictionary.with_templates(kept))

    def drop(self, *kinds: str) -> Self:
        """Return a model without these kinds."""
        self._require_known(*kinds)
        return self.keep(*(kind for kind in self.kinds if kind not in kinds))

    def merge(self, kind: str, *others: str) -> Self:
        """Return a model that counts the other kinds as the first."""
        self._require_known(kind, *others)
        return self._with(
            [replace(t, kind=kind) if t.kind in others else t for t in self.templates]
        )

    def rename(self, names: Mapping[str, str]) -> Self:
        """Return a model whose kinds have new names, given as {old: new}."""
        self._require_known(*names)
        require(all(isinstance(n, str) and n.strip() for n in names.values()), "a name is empty")
        model = self._with([replace(t, kind=names.get(t.kind, t.kind)) for t in self.templates])
        require(len(model.kinds) == len(self.kinds), "two kinds would share a name; merge them")
        return model

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, whole or not at all."""
        with writing(Path(path)):
            write_whole(Path(path), encode_model(self.dictionary))

    def draw(self) -> Array:
        """Return every template's sketch as one (rows, columns, RGB) uint8 picture."""
        return draw_model(self.dictionary)

    def draw_emergence(self, template: int = 0) -> Array:
        """Return a picture of one template by round of learning, and stroke by stroke."""
        require(0 <= template < len(self.templates), f"the model has no template {template}")
        return draw_emergence(self.dictionary, template)

    def __repr__(self) -> str:
        return f"<Model: kinds {list(self.kinds)}, templates {len(self.templates)}>"

    def _repr_png_(self) -> bytes:
        return png_bytes(self.draw())

    def _with(self, templates: list[Template]) -> Self:
        return replace(self, dictionary=replace(self.dictionary, templates=tuple(templates)))

    def _require_known(self, *kinds: str) -> None:
        known = ", ".join(self.kinds) or "none"
        for kind in kinds:
            require(kind in self.kinds, f"no kind is called {kind!r}; the model has {known}")


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` or the command line wrote."""
    return Model(read_model(Path(path)))
