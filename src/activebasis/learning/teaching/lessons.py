"""Lessons, checked and gathered by the image that they are on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from activebasis.arrays import Array
from activebasis.learning.examples.example import Example, point_in, shown_in
from activebasis.learning.examples.labels import Labels
from activebasis.reading.fingerprint import fingerprint
from activebasis.reading.pages import Page, one_page
from activebasis.scoring.pairing import reach_of
from activebasis.search.candidates import Candidates
from activebasis.search.detect import ImageProposer, accepted_matches, verified_on
from activebasis.search.marked import left_open, marked_objects
from activebasis.search.matches import Matches
from activebasis.templates.profile import Profile
from activebasis.templates.template import Dictionary

Lesson = Example | Labels


@dataclass(frozen=True, eq=False)
class Pointed:
    """Objects that a person has pointed at."""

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
    """An image with its lessons, in the order given. Each template searches it only once."""

    page: Page
    """Holds the pixels."""
    key: str
    """Their fingerprint."""
    size: float
    """The length of the largest template."""
    proposer: ImageProposer
    lessons: list[Lesson] = field(default_factory=list)
    _proposed: dict[Profile | None, Candidates] = field(default_factory=dict)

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

    def candidates(self, dictionary: Dictionary) -> list[Candidates]:
        """Return each template's candidates, as a search scores them."""
        known, templates = self._proposed, dictionary.templates
        if new := [i for i, template in enumerate(templates) if template.profile not in known]:
            tables = self.proposer(self.pixels, dictionary.with_templates(new))
            known |= {templates[i].profile: own for i, own in zip(new, tables, strict=True)}
        tables = [known[template.profile].numbered(i) for i, template in enumerate(templates)]
        return verified_on(self.key, tables, dictionary)

    def counted(self, dictionary: Dictionary, tables: list[Candidates]) -> Matches:
        """Return what a search with some candidates shows."""
        matches, marks = accepted_matches(tables, dictionary), dictionary.marks_on(self.key)
        settled = left_open(matches, marks, dictionary, self.pixels.shape)
        return Matches.join([marked_objects(marks), matches[settled]])


def by_image(
    lessons: Sequence[Lesson], most: int, size: float, proposer: ImageProposer
) -> Iterator[list[TaughtImage]]:
    """Yield the images of some lessons, so many at a time."""
    images: dict[str, TaughtImage] = {}
    for lesson in lessons:
        page = one_page(lesson.image)
        pixels = page.read()
        key = fingerprint(pixels)
        if key not in images and len(images) == most:
            yield list(images.values())
            images = {}
        image = images.setdefault(key, TaughtImage(Page(pixels, str(page)), key, size, proposer))
        image.pointed(lesson)
        image.lessons.append(
            lesson if isinstance(lesson, Labels) else replace(lesson, image=image.page)
        )
    if images:
        yield list(images.values())
