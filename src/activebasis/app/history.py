"""The edits in order, with undo and redo, and the settings that they add up to."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple, Self, TypeVar

from msgspec import structs

from activebasis.analysis.summary import Study
from activebasis.api.provenance import digest
from activebasis.api.summaries import study_of
from activebasis.app.edits import (
    Amend,
    Count,
    Drop,
    Edit,
    Learn,
    Load,
    Mark,
    Omit,
    Place,
    Plan,
    Region,
    Rename,
    Restart,
    Scale,
    Slices,
    Survey,
    Tally,
    Teaching,
    Threshold,
)
from activebasis.errors import InputError

WAITING = ""
"""In `held`, marks an edit to try again: its image is missing, or the worker died on it."""

Kind = TypeVar("Kind", bound=Edit)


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
    held: Mapping[str, str] = field(default_factory=dict)
    """The edits that are kept but cannot be learned just now, each with the reason."""

    def adding(self, edit: Edit) -> Self:
        """Return the history with one more edit."""
        return replace(self, done=(*self.done, edit), undone=())

    def without(self, edit: Edit) -> Self:
        """Return the history as if an edit had not been made."""
        return replace(self, done=tuple(other for other in self.done if other.id != edit.id))

    def holding(self, edits: Iterable[Edit], reason: str) -> Self:
        """Return the history in which the model goes on without some edits."""
        return replace(self, held={**self.held, **{edit.id: reason for edit in edits}})

    @cached_property
    def waiting(self) -> list[Edit]:
        """The edits of the present model that are to be tried again."""
        own = takewhile(lambda edit: not isinstance(edit, Load | Restart), reversed(self.done))
        return [edit for edit in own if self.held.get(edit.id) == WAITING][::-1]

    def retrying(self, is_possible: Callable[[Edit], bool]) -> Self:
        """Return the history that no longer holds the waiting edits that can now be tried."""
        every = self.done + self.undone
        waiting = [edit for edit in every if self.held.get(edit.id) == WAITING]
        left = {edit.id: WAITING for edit in waiting if not is_possible(edit)}
        # Refused edits are then tried too, since they may need a kind that a waiting one adds.
        return replace(self, held=self.held if len(left) == len(waiting) else left)

    def before(self, edit: Edit) -> Self:
        """Return the history as it was just before an edit."""
        return self.at([one.id for one in self.done].index(edit.id))

    def _latest(self, kind: type[Kind]) -> Kind | None:
        return next((edit for edit in reversed(self.done) if isinstance(edit, kind)), None)

    def at(self, count: int) -> Self:
        """Return the history with so many edits done, and the rest undone."""
        every = self.done + self.undone
        return replace(self, done=every[:count], undone=every[count:])

    @cached_property
    def every_step(self) -> list[Step]:
        """The edits that changed any model. A version depends on all that led to it."""
        steps, version = [], ""
        amended = {edit.example: edit.box for edit in self.done if isinstance(edit, Amend)}
        for edit in self.done:
            if isinstance(edit, Mark) and edit.id in amended:
                if not amended[edit.id]:
                    continue
                edit = structs.replace(edit, box=amended[edit.id])
            if isinstance(edit, Teaching) and edit.id not in self.held:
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
                case Mark(box=box) if box:
                    boxes.append(edit)
                case Rename(kind=kind, name=name):
                    boxes = [structs.replace(b, kind=name) if b.kind == kind else b for b in boxes]
                case Drop(kind=kind):
                    boxes = [one for one in boxes if one.kind != kind]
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
    def regions(self) -> dict[str | None, Place | None]:
        """The region of each image that has its own; under None, that of all others."""
        regions: dict[str | None, Place | None] = {None: None}
        for edit in self.done:
            match edit:
                case Region(common=True, image=None):
                    regions = {None: edit.box}
                case Region(common=True):
                    regions.pop(edit.image, None)
                case Region():
                    regions[edit.image] = edit.box
        return regions

    @cached_property
    def per_slice(self) -> bool:
        """Whether the slices of a z-stack are separate images."""
        return (self._latest(Slices) or Slices("", apart=False)).apart

    @cached_property
    def pixel_size(self) -> str | None:
        """The side of a pixel, if one was set."""
        return (self._latest(Scale) or Scale("")).pixel_size

    @cached_property
    def min_score(self) -> float | None:
        """The least score, if one was set for the present model."""
        edits = (e for e in reversed(self.done) if isinstance(e, Threshold | Load | Restart))
        return getattr(next(edits, None), "score", None)

    @cached_property
    def plan(self) -> Plan:
        """How the counts are summed up."""
        return self._latest(Plan) or Plan("")

    @cached_property
    def study(self) -> tuple[Study, str]:
        """The plan with its sheet read; or without the sheet, and why that cannot be read."""
        try:
            return study_of(self.plan.group, self.plan.gates, self.plan.sheet), ""
        except InputError as error:
            return study_of(None, self.plan.gates, None), str(error)

    @cached_property
    def audit(self) -> tuple[Survey | None, list[Tally | None]]:
        """The latest audit, and what was counted in each of its windows."""
        if not (survey := self._latest(Survey)):
            return None, []
        own = {e.window: e for e in self.done if isinstance(e, Tally) and e.survey == survey.id}
        return survey, [own.get(number) for number in range(len(survey.audit.windows))]

    @cached_property
    def omitted(self) -> set[str]:
        """The images that are left out."""
        latest = {edit.image: edit for edit in self.done if isinstance(edit, Omit)}
        return {image for image, edit in latest.items() if not edit.back}
