"""Counting the slices of a z-stack together, so that each object counts once."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from activebasis.analysis.slices import Slice, linked
from activebasis.api.detections import Detections
from activebasis.api.finding import Searched, leaving_out, ruled
from activebasis.errors import InputError
from activebasis.method import Method
from activebasis.parallel import each_thread
from activebasis.reading.pages import Page
from activebasis.search.found import Found

ELSEWHERE = "counted in another slice"
NO_MEMORY = "there is not enough memory for this image"

Result = TypeVar("Result")


def count_stack(
    pages: Sequence[Page],
    search: Callable[[int], Searched],
    finish: Callable[[int, Searched], Result],
) -> list[Result | str]:
    """Search a stack's slices or a lone page, link them, apply the rules, and finish each.

    Both functions get the page's number. A page that fails gives its message, and stops no other.
    """

    def guarded(work: Callable[[int], Any], number: int) -> Any:
        try:
            return work(number)
        except InputError as error:
            return str(error)
        except MemoryError:
            return f"{pages[number]}: {NO_MEMORY}"

    results = each_thread(partial(guarded, search), range(len(pages)))
    sound = {number: one for number, one in enumerate(results) if not isinstance(one, str)}
    once = dict(zip(sound, once_each([one.found for one in sound.values()]), strict=True))

    def count(number: int) -> Result:
        found, (_, near_misses, floor) = once[number], sound[number]
        page, most = found.source.loaded(), found.controls.get("max_count")
        found = ruled(replace(found, source=page), most)
        if len(found) == most:
            return finish(number, Searched(found, found[:0], float(found.score.min())))
        return finish(number, Searched(found, ruled(replace(near_misses, source=page)), floor))

    finished = dict(zip(sound, each_thread(partial(guarded, count), sound), strict=True))
    return [finished.get(number, one) for number, one in enumerate(results)]


def stack_of(page: Page) -> Hashable | None:
    """Return what the slices of one stack and time point share; None for any other page."""
    layout = page.layout
    return None if layout.z is None or layout.slices < 2 else (page.name, layout.series, layout.t)


def stacks_in(pages: Sequence[Page], *, per_slice: bool = False) -> list[list[int]]:
    """Return the numbers of the pages that are counted together."""
    stacks: dict[Hashable, list[int]] = {}
    repeats: dict[Hashable, int] = {}
    for number, page in enumerate(pages):
        stack = None if per_slice else stack_of(page)
        # A stack that is given twice is counted twice, as any image is.
        repeat = repeats[stack, page.index] = repeats.get((stack, page.index), 0) + 1
        stacks.setdefault((stack, repeat) if stack else number, []).append(number)
    return list(stacks.values())


def once_each(slices: Sequence[Detections]) -> list[Detections]:
    """Return the slices of a stack with each object in only one, and its extent in z."""
    if len(slices) < 2:
        return list(slices)
    links = linked([slice_of(one.dictionary, one.source, one.found) for one in slices])
    return [
        leaving_out(
            replace(one, added={**one.added, "z_first": first, "z_last": last}),
            {ELSEWHERE: ~stands},
        )
        for one, (stands, first, last) in zip(slices, links, strict=True)
    ]


def slice_of(method: Method, page: Page, found: Found) -> Slice:
    """Return what linking needs of one slice's matches."""
    matches, sizes = found.matches, np.sqrt(found.width * found.height)
    kinds = np.array([template.kind for template in method.templates], str)[matches.template]
    return Slice(page.layout.z or 0, matches.centres, sizes, kinds, sizes * (matches.score + 0.01))
