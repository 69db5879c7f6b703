"""The base of the methods whose results a user can correct."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import logit

from activebasis.appearance.network import score_digest
from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.learning.example import Example
from activebasis.learning.labels import Labels, Lesson
from activebasis.method import Method
from activebasis.outlines.parting import parted
from activebasis.outlines.trace import trace_outlines
from activebasis.parallel import cached
from activebasis.reading.fingerprint import fingerprint
from activebasis.reading.pages import one_page
from activebasis.search.candidates import Candidates
from activebasis.search.deformation import deformed
from activebasis.search.found import Found, joined, measure
from activebasis.search.matches import Matches
from activebasis.search.rivals import shares_of_rivals
from activebasis.search.tiles import InCore, by_tile
from activebasis.strokes.scene import Scene
from activebasis.teaching.evidence import taught_again, with_threshold
from activebasis.teaching.lessons import Pointed, TaughtImage
from activebasis.teaching.marked import left_open, marked_objects
from activebasis.teaching.memory import remembered, searched_afresh
from activebasis.teaching.teach import teach
from activebasis.templates.marks import Marks
from activebasis.templates.template import Template

DOUBTFUL = (0.2, 0.7)
"""The range of probabilities in which a match is offered for review."""


@dataclass(frozen=True, eq=False)
class Teachable(Method):
    """A search proposes candidates, applies lessons and marks, and then suppresses overlaps."""

    @abstractmethod
    def propose(self, pixels: Array) -> list[Candidates]:
        """Return each template's candidates in an image of any size."""

    @abstractmethod
    def suppressed(self, table: Candidates, marked: Matches) -> Candidates:
        """Return a template's candidates that marked objects and better ones do not suppress."""

    def least_logit(self, template: Template) -> float:
        """Return the logit from which a template's candidates are counted."""
        return 0.0

    def search(self, pixels: Array, floors: Array) -> Found:
        matches, strokes = self.objects_in(pixels, floors)
        return measure(matches, strokes, self, pixels.shape[:2])

    def teach(self, lessons: Sequence[Lesson]) -> Self:
        current: Self = self._current
        return teach(current, lessons)

    @property
    def score_name(self) -> str:
        """A digest of the weights that give the candidates their logits and features."""
        return score_digest()

    @cached
    def _current(self) -> Self:
        """The model, with any lessons from an earlier network refitted."""
        templates = tuple(taught_again(self, index) for index in range(len(self.templates)))
        return replace(self, templates=templates)

    def outlines(
        self, read: Callable[[], Array], found: Found, shape: tuple[int, int]
    ) -> list[Array]:
        """Return traced outlines that share no pixel. A marked object keeps the one that it had."""
        pixels, matches = read(), found.matches
        kept = self.marks_on(fingerprint(pixels)).outlines_at() if matches.marked.any() else {}
        given = [kept.get((x, y)) for x, y in matches.centres.tolist()]
        fixed = np.array([outline is not None for outline in given])
        growth = np.array([template.growth for template in self.templates])[matches.template]
        traced = iter(trace_outlines(pixels, found, self.colour, np.flatnonzero(~fixed), growth))
        outlines = [next(traced) if outline is None else outline for outline in given]
        return parted(outlines, fixed)

    def objects_in(self, pixels: Array, floors: Array) -> tuple[Matches, Array]:
        """Return the marked objects of an image, and the others that reach their floors."""
        image = fingerprint(pixels)
        marks, corrected = self.marks_on(image), any(own.image == image for own in self.marks)
        memory = (remembered if corrected else searched_afresh)(self, pixels, image)
        matches, strokes = self.unmarked(self._current.taught(memory.tables), marks, pixels.shape)
        rows = np.argsort(-matches.score, kind="stable")
        rows = rows[matches.score[rows] >= floors[matches.template[rows]]]
        objects, (poses, marked) = marked_objects(marks), memory.marked

        def placed(tile: Scene, in_core: InCore) -> tuple[Matches, Array]:
            own, bars = deformed(tile, self, objects[in_core(objects)])
            return replace(own, score=np.ones(len(own))), bars

        if poses != marks.objects:
            memory.marked = marks.objects, (marked := by_tile(pixels, self, placed))
        return joined([*marked, (matches[rows], strokes[rows])], self)

    def taught(self, tables: Sequence[Candidates]) -> list[Candidates]:
        """Return each template's candidates with what its lessons add to their logits."""
        return [
            table.with_cues(
                shift=own.shifts(own.inputs_of(table.cues, table.features), table.cues["logit"])
            )
            if (own := template.lessons)
            else table
            for table, template in zip(tables, self.templates, strict=True)
        ]

    def unmarked(
        self, tables: Sequence[Candidates], marks: Marks, shape: tuple[int, ...]
    ) -> tuple[Matches, Array]:
        """Return one match for each object that no mark has settled.

        Marks are applied before suppression, so that a refused match suppresses nothing.
        """
        objects = marked_objects(marks)
        free = (table[left_open(table.matches, marks, self, shape)] for table in tables)
        return self.one_for_each([self.suppressed(table, objects) for table in free])

    def one_for_each(self, tables: list[Candidates]) -> tuple[Matches, Array]:
        """Give each object to one template: of those that accept it, the one most like it."""
        matches, strokes = joined([(own.matches, own.strokes) for own in tables], self)
        if len(tables) < 2:
            return matches, strokes
        rows, shares = shares_of_rivals(matches, strokes, tables, self)
        return replace(matches[rows], score=matches.score[rows] * shares), strokes[rows]

    def covering(self, images: Sequence[TaughtImage]) -> Self:
        """Return the model with any templates that some images' labels need."""
        for lesson in (lesson for image in images for lesson in image.lessons):
            name = one_page(lesson.image)
            require(self.templates, f"{name}: the model has no kinds; learn it from examples")
            for kind in lesson.names if isinstance(lesson, Labels) else [lesson.kind]:
                new = f"this model cannot be taught the new kind {kind!r}"
                advice = "learn it again with examples"
                require(not kind or kind in self.kinds, f"{name}: {new}; {advice}")
        return self

    def knowing(self, image: TaughtImage, example: Example, one: Pointed, under: Matches) -> Self:
        """Return the model with any template that one added object needs."""
        return self


@dataclass(frozen=True, eq=False)
class Probable(Teachable):
    """A method whose scores are probabilities."""

    near_miss = 0.25
    floor_only_filters = True

    def least_logit(self, template: Template) -> float:
        return float(logit(np.clip(template.threshold, 0.01, 0.99)))

    def teach(self, lessons: Sequence[Lesson]) -> Self:
        model = super().teach(lessons)
        if not any(isinstance(lesson, Labels) for lesson in lessons):
            return model
        return replace(model, templates=tuple(with_threshold(model, t) for t in model.templates))

    def doubtful_scores(self) -> tuple[Array, Array]:
        return self.floors(DOUBTFUL[0]), self.floors(DOUBTFUL[1])
