"""Examples and labels as users give them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from activebasis.errors import require
from activebasis.learning.example import UNNAMED, Example
from activebasis.learning.labels import Labels, Lesson, examples_of
from activebasis.learning.points import boxed
from activebasis.method import Method
from activebasis.names import listed
from activebasis.reading.pages import one_page


def lessons_of(given: Any, channel_axis: int | None) -> list[Lesson]:
    """Return one lesson or many as a list, with their images as pages."""
    lessons = list(given) if isinstance(given, Iterable) else [given] if given else []
    checked: list[Lesson] = []
    for one in lessons:
        require(isinstance(one, Example | Labels), "each example must be an Example or Labels")
        if isinstance(one, Example):
            named = one.kind is None or isinstance(one.kind, str)
            require(named, f"a kind must be a name, not {one.kind!r}")
            one = replace(one, image=one_page(one.image, channel_axis), kind=one.kind or None)
        checked.append(one)
    return checked


def check_negatives(lessons: Sequence[Lesson]) -> None:
    """Refuse a negative example for a kind that no other lesson shows."""
    examples = [example for one in lessons for example in examples_of(one)]
    kinds = sorted({one.kind or UNNAMED for one in examples if not one.negative})
    for one in examples:
        if one.negative and kinds:
            advice = f"name one of {listed(kinds)}, or none for all of them"
            unknown = f"{one_page(one.image)}: there is no kind {one.kind!r} to refuse; {advice}"
            require(one.kind in (None, *kinds), unknown)


def as_boxes(lessons: Sequence[Lesson]) -> list[Example]:
    """Return an example with a box for each object of some lessons."""
    return [boxed(example) for one in lessons for example in examples_of(one)]


def boxes_only(lessons: Sequence[Lesson]) -> list[Example]:
    """Return the examples of an exact model, which neither clicks nor labels can give."""
    needed = "an exact model needs an example: a box around the part, or a crop of it"
    require(lessons, needed)
    for one in lessons:
        require(isinstance(one, Example) and one.point is None, f"{one_page(one.image)}: {needed}")
    return as_boxes(lessons)


def named_after(dictionary: Method, lessons: Sequence[Lesson]) -> Method:
    """Give a model's one kind, if nobody has named it, the one name that some labels use."""
    names = {name for one in lessons if isinstance(one, Labels) for name in one.names if name}
    if len(names) != 1 or not re.fullmatch(r"shape-\d+", ",".join(dictionary.kinds)):
        return dictionary
    [name] = names
    return replace(dictionary, templates=tuple(replace(t, kind=name) for t in dictionary.templates))
