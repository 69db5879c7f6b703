"""Converting between pages and the channel, slice and frame that ImageJ and QuPath use."""

from collections.abc import Collection
from typing import NamedTuple

from activebasis.errors import require
from activebasis.reading.pages import Page


class Position(NamedTuple):
    """A place in a hyperstack, each part counted from 0."""

    c: int = 0
    z: int = 0
    t: int = 0
    flat: bool = False
    """Whether `z` counts every plane of the stack, as ImageJ orders them: by c, then z, then t."""


def page_at(position: Position, stack: Collection[Page], name: str) -> int:
    """Return the index of the page at a position, among some pages of one file."""
    require_one_series(stack, name)
    first = next(iter(stack))
    layout, (c, z, t, flat) = first.layout, position
    if not layout.is_hyperstack:  # Programs disagree on what a plain stack's one axis is called.
        return first.index if first.parts and layout.z is None else max(c, z, t)
    if flat:
        t, z = divmod(z // max(len(layout.channels), 1), layout.slices)
    for axis, place, count in (("slice", z, layout.slices), ("frame", t, layout.times)):
        lacking = f"{axis} {place + 1}, but {first.name} has {count}"
        require(place < count, f"{name}: something is marked on {lacking}")
    there = [p.index for p in stack if p.layout.t in (t, None) and p.layout.z in (z, None)]
    return there[0] if there else t * layout.slices + z


def require_one_series(stack: Collection[Page], name: str) -> None:
    """Refuse several scenes or stage positions, which other programs open as several images."""
    first, several = next(iter(stack)), len({page.layout.series for page in stack}) > 1
    advice = f"end the file's name with the page, as in -page{first.index}"
    require(not several, f"{name}: {first.name} has several series, and none is named; {advice}")


def position_of(page: Page) -> Position:
    """Return a page's place. A plain stack's pages are frames, as Bio-Formats opens them."""
    layout = page.layout
    if layout.t is None:
        return Position(t=0 if layout.is_hyperstack else page.index)
    return Position(z=layout.z or 0, t=layout.t)
