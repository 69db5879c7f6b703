"""Lessons, checked and gathered by the image that they are on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from activebasis.analysis.pairing import reach_of
from activebasis.arrays import Array
from activebasis.learning.example import point_in, shown_in
from activebasis.learning.labels import Labels, Lesson
from activebasis.reading.fingerprint import fingerprint
from activebasis.reading.pages import Page, one_page
from activebasis.search.candidates import Candidates
from activebasis.search.matches import Matches
from activebasis.teaching.marked import marked_objects
from activebasis.teaching.memory import remembered

if TYPE_CHECKING:
    from activebasis.teaching.teachable import Teachable


@dataclass(frozen=True, eq=False)
class Pointed:
    """The objects of a lesson, as points or boxes."""

    centres: Array
    """(object, 2): x and y."""
    sizes: Array | None
    """(object, 2): the width and height of their upright boxes; None for points."""
    kinds: Array
    """Their names, which are empty where none was given."""

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, rows: Array) -> "Pointed":
        sizes = None if self.sizes is None else self.sizes[rows]
        return Pointed(self.centres[rows], sizes, self.kinds[rows])

    def reach(self, matches: Matches, size: Array | float) -> Array:
        """Return how far a match may lie from each, as `pair` takes it, for templates of a size."""
        if self.sizes is None:
            return np.asarray(size * matches.scale / 2)[:, None]
        return reach_of(self.sizes)


@dataclass(eq=False)
class TaughtImage:
    """An image with its lessons, in the order given."""

    page: Page
    """Holds the pixels."""
    key: str
    """Their fingerprint."""
    size: float
    """The length of the largest template."""
    lessons: list[Lesson] = field(default_factory=list)

    @property
    def pixels(self) -> Array:
        """The channel that is searched."""
        return self.page.read()

    def pointed(self, lesson: Lesson) -> Pointed:
        """Return what a lesson points at, or say what is wrong with it."""
        if isinstance(lesson, Labels):
            every = Pointed(
                lesson.centres, lesson.sizes, np.array([n or "" for n in lesson.names], str)
            )
            return every[lesson.covers(every.centres[:, 0], every.centres[:, 1], self.pixels.shape)]
        kinds = np.array([lesson.kind or ""])
        if lesson.point is not None:
            point = point_in(lesson, self.pixels, str(self.page), self.size)
            return Pointed(np.array([point]), None, kinds)
        box = shown_in(lesson, self.pixels, str(self.page), needs_shape=not lesson.negative)
        return Pointed(np.array([(box.x, box.y)]), np.array([(box.width, box.height)]), kinds)

    def candidates(self, model: "Teachable") -> list[Candidates]:
        """Return each template's candidates before suppression, with what lessons add to them."""
        return model.taught(remembered(model, self.pixels, self.key).tables)

    def counted(self, model: "Teachable") -> Matches:
        """Return the objects that a search counts: the marked ones and the accepted matches."""
        marks = model.marks_on(self.key)
        matches, _ = model.unmarked(self.candidates(model), marks, self.pixels.shape)
        accepted = matches[matches.score >= model.thresholds[matches.template]]
        return Matches.join([marked_objects(marks), accepted])


def by_image(lessons: Sequence[Lesson], most: int, size: float) -> Iterator[list[TaughtImage]]:
    """Yield the images of some lessons, so many at a time."""
    images: dict[str, TaughtImage] = {}
    for lesson in lessons:
        page = one_page(lesson.image)
        pixels = page.read()
        key = fingerprint(pixels)
        if key not in images and len(images) == most:
            yield list(images.values())
            images = {}
        image = images.setdefault(key, TaughtImage(Page(pixels, str(page)), key, size))
        image.pointed(lesson)
        image.lessons.append(
            lesson if isinstance(lesson, Labels) else replace(lesson, image=image.page)
        )
    if images:
        yield list(images.values())
