"""The edits in order, with undo and redo, and what follows from them."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple, Self

from msgspec import msgpack, structs

from activebasis.app.edits import (
    Box,
    Count,
    Drop,
    Edit,
    Learn,
    Load,
    Mark,
    Omit,
    Region,
    Rename,
    Restart,
    Scale,
    Teaching,
)

DIGITS = 20
"""Of a digest: 80 bits, which no two versions share by chance."""


def digest(value: object) -> str:
    """Return a short name for a value, fit for a file or an address."""
    return hashlib.sha256(msgpack.encode(value)).hexdigest()[:DIGITS]


class Step(NamedTuple):
    """An edit that changes the model, and a name for the model that it leads to."""

    edit: Teaching
    version: str


@dataclass(frozen=True)
class History:
    """Edits, of which the undone can be redone until another is made."""

    done: tuple[Edit, ...] = ()
    undone: tuple[Edit, ...] = ()
    """The next to redo comes first."""

    def adding(self, edit: Edit) -> Self:
        """Return the history with one more edit."""
        return replace(self, done=(*self.done, edit), undone=())

    def without(self, edit: Edit) -> Self:
        """Return the history as if an edit had not been made."""
        return replace(self, done=tuple(other for other in self.done if other.id != edit.id))

    def at(self, count: int) -> Self:
        """Return the history with so many edits done, and the rest undone."""
        every = self.done + self.undone
        return replace(self, done=every[:count], undone=every[count:])

    @cached_property
    def every_step(self) -> list[Step]:
        """The edits that changed any model. A version depends on all that led to it."""
        steps, version = [], ""
        for edit in self.done:
            if isinstance(edit, Teaching):
                version = edit.version if isinstance(edit, Load) else digest((version, edit))
                steps.append(Step(edit, version))
        return steps

    @cached_property
    def _since_start(self) -> list[Step]:
        steps = self.every_step
        starts = [row for row, step in enumerate(steps) if isinstance(step.edit, Load | Restart)]
        return steps[max(starts, default=0) :]

    @cached_property
    def steps(self) -> list[Step]:
        """The edit that gave the present model, and all that have changed it; none without one."""
        own = self._since_start
        firsts = (row for row, step in enumerate(own) if isinstance(step.edit, Learn | Load))
        return own[next(firsts, len(own)) :]

    @cached_property
    def examples(self) -> list[Mark]:
        """The boxes that were drawn before there was a model, under their latest names."""
        boxes: list[Mark] = []
        for edit, _ in self._since_start[: len(self._since_start) - len(self.steps)]:
            match edit:
                case Mark():
                    boxes.append(edit)
                case Rename(kind=kind, name=name):
                    boxes = [structs.replace(b, kind=name) if b.kind == kind else b for b in boxes]
                case Drop(kind=kind):
                    boxes = [box for box in boxes if box.kind != kind]
        return boxes

    def rules(self, before: Edit | None = None) -> dict[str, Any]:
        """Return the counting rules set since a model was last loaded, up to an edit."""
        rules: dict[Any, Any] = {}
        for edit, _ in takewhile(lambda step: step.edit is not before, self.every_step):
            rules = {} if isinstance(edit, Load) else rules
            rules |= edit.rules if isinstance(edit, Count) else {}
        return rules

    @property
    def version(self) -> str | None:
        """The name of the model that has learned every edit."""
        return self.steps[-1].version if self.steps else None

    @cached_property
    def regions(self) -> dict[str | None, Box | None]:
        """The region of each image that has its own; under None, that of all others."""
        regions: dict[str | None, Box | None] = {None: None}
        for edit in self.done:
            if isinstance(edit, Region):
                regions = {**regions, edit.image: edit.box} if edit.image else {None: edit.box}
        return regions

    def region_of(self, image: str) -> Box | None:
        """Return where an image is counted, or None for everywhere."""
        return self.regions.get(image, self.regions[None])

    @cached_property
    def pixel_size(self) -> str | None:
        """The side of a pixel, if one was set."""
        return next((e.pixel_size for e in reversed(self.done) if isinstance(e, Scale)), None)

    @cached_property
    def omitted(self) -> set[str]:
        """The images that are left out."""
        latest = {edit.image: edit for edit in self.done if isinstance(edit, Omit)}
        return {image for image, edit in latest.items() if not edit.back}
