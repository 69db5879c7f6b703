"""Searching images, and keeping what was found. Runs in the worker."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np

from activebasis.analysis.regions import rings_of
from activebasis.analysis.rules import BEYOND
from activebasis.api import Detections, Model
from activebasis.api.audits import surveyed
from activebasis.api.batch import Job, with_near_misses
from activebasis.api.channels import doubts_of, to_search
from activebasis.api.finding import once_each, ruled, searched
from activebasis.api.record import Record, record_of
from activebasis.app.catalogue import Image, plainly
from activebasis.app.results import Objects, Search, Summary
from activebasis.app.store import Store
from activebasis.arrays import Array
from activebasis.errors import InputError
from activebasis.parallel import each, each_thread
from activebasis.pictures.entry import RUN_SKETCHES, Mark, marks_of
from activebasis.pictures.marks import Overlay, add_defects
from activebasis.reading.fingerprint import fingerprint
from activebasis.reading.pages import Page
from activebasis.templates.marks import Marks

Searches = Sequence[tuple[Search, Image]]
Result = TypeVar("Result")


class Counted(NamedTuple):
    """What one search found."""

    found: Detections
    near: Detections
    floor: float | None
    """The score down to which there are near misses."""


def by_stack(searches: Searches) -> list[Searches]:
    """Return the searches that are done together: an image's, or those of linked slices."""
    stacks = defaultdict(list)
    for search, image in searches:
        stacks[search.stack or search.image].append((search, image))
    return list(stacks.values())


def marks_on(model: Model, page: Page) -> Marks:
    """Return what a model has been shown on an image, which may be nothing."""
    [page] = to_search(model.settings, None, [page])
    return model.dictionary.marks_on(fingerprint(page.read()))


def _remembering(model: Model, page: Page) -> Model:
    """Return the model that keeps an image's candidates, as it does where it has marks."""
    return Model(model.dictionary.with_marks(marks_on(model, page)))


def prepare(store: Store, search: Search, image: Image) -> None:
    """Keep the candidates of an image that is counted, so that a first click needs no search."""
    with suppress(MemoryError):
        page = image.loaded()
        model = _remembering(store.model(search.version), page)
        searched(model.dictionary, page, {"pixel_size": search.pixel_size})


def _guarded(image: Image, work: Callable[..., Result], *arguments: object) -> Result | str:
    """Return the result of some work on an image, or why there is none."""
    try:
        return work(*arguments)
    except InputError as error:
        return plainly(str(error))
    except MemoryError:
        return f"{image.page}: there is not enough memory for this image"


def counted_in(store: Store, stack: Searches, viewed: str | None = None) -> list[Counted | str]:
    """Return what each search of a stack counts, or why it failed."""

    def find(search: Search, image: Image) -> Counted:
        model, page = store.model(search.version), image.loaded()
        controls = {name: getattr(search, name) for name in ("region", "pixel_size", "min_score")}
        job = Job(_remembering(model, page) if image.key == viewed else model, controls)
        # A stack's pixels may not fit in memory, so its results hold none.
        return Counted(*with_near_misses(job, image.page if search.stack else page))

    def rule(one: Counted) -> Counted:
        return Counted(ruled(next(linked)), ruled(one.near), one.floor)

    results = each_thread(lambda one: _guarded(one[1], find, *one), stack)
    linked = iter(once_each([one.found for one in results if isinstance(one, Counted)]))
    return [
        one if isinstance(one, str) else _guarded(image, rule, one)
        for one, (_, image) in zip(results, stack, strict=True)
    ]


def search_images(
    store: Store, searches: Searches, images: int, viewed: str | None = None
) -> list[Summary]:
    """Search some of so many images, and keep the results."""

    def measure(search: Search, one: Counted) -> tuple[Detections, Objects, Record]:
        # Or each copy would read the image and trace the outlines again.
        found = replace(one.found, source=one.found.source.loaded())
        found = replace(found, traced=found.outlines)
        record = record_of(found, "", (), images, one.near, floor=one.floor)
        return found, _objects(search, one, _drawn(found, record.column("area"))), record

    def keep(task: tuple[tuple[Search, Image], Counted | str]) -> Summary:
        (search, image), one = task
        result = one if isinstance(one, str) else _guarded(image, measure, search, one)
        if isinstance(result, str):
            return Summary(search, problem=result)
        store.write(search.file(store, "record"), msgspec.msgpack.encode(result[2]))
        return _kept(store, search, *result[:2])

    def work(stack: Searches) -> list[Summary]:
        return each_thread(keep, zip(stack, counted_in(store, stack, viewed), strict=True))

    return [summary for own in each(work, by_stack(searches)) for summary in own]


def preview(store: Store, search: Search, image: Image, earlier: Search) -> Summary:
    """Count an image again, but trace only the objects that an earlier result lacks."""
    old = earlier.objects(store)
    known = {_pose(mark): (mark, area) for mark, area in zip(old.marks, old.areas, strict=True)}
    [counted] = counted_in(store, [(search, image)])
    if isinstance(counted, str):
        return Summary(search, problem=counted)
    found = counted.found
    bare = marks_of(found.found, np.ones(len(found), bool), None, 0)
    new = np.flatnonzero([_pose(mark) not in known for mark in bare])
    known |= {_pose(mark): (mark, area) for mark, area in zip(*_drawn(found[new]), strict=True)}
    marks = [msgspec.structs.replace(known[_pose(one)][0], score=one.score) for one in bare]
    drawn = marks, [known[_pose(one)][1] for one in bare]
    return _kept(store, search, found, _objects(search, counted, drawn))


def _pose(mark: Mark) -> tuple[float, ...]:
    return mark.template, mark.x, mark.y, mark.width, mark.height, mark.score == 1


def _kept(store: Store, search: Search, found: Detections, objects: Objects) -> Summary:
    facts = found.counts, found.doubtful, _checked(found), _notes(found)
    failed = sum(map(bool, objects.faults)) if found.dictionary.judges else None
    summary = Summary(search, *facts, concern=found.found.concern, failed=failed)
    store.write(search.file(store, "objects"), msgspec.json.encode(objects))
    store.write(search.file(store, "summary"), msgspec.json.encode(summary))
    return summary


def _drawn(found: Detections, areas: Array | None = None) -> tuple[list[Mark], list[float]]:
    marks = marks_of(found.found, np.ones(len(found), bool), found.outlines, RUN_SKETCHES)
    return marks, (found.area if areas is None else areas).round(1).tolist()


def _objects(search: Search, counted: Counted, drawn: tuple[list[Mark], list[float]]) -> Objects:
    found, near, floor = counted
    faults, defects = _verdicts(found) if found.dictionary.judges else ([], [])
    method, (least, most) = found.dictionary, found.rules.limits(found.pixel_size)
    regions = found.regions.items()
    return Objects(
        kinds=[template.kind for template in method.templates],
        thresholds=method.floors(search.min_score).tolist(),
        doubts=np.transpose(method.doubtful_scores()).tolist(),
        marks=drawn[0],
        areas=drawn[1],
        near_misses=marks_of(near.found, np.zeros(len(near), bool), None, 0),
        floor=floor or 0.0,
        left_out={why: _drawn(some) for why, some in found.left_out.items() if why != BEYOND},
        limits=(least, most if most < np.inf else 0),
        region=search.region,
        edges=[(name, [ring.tolist() for ring in rings_of(one)]) for name, one in regions],
        shape=found.shape,
        size=surveyed(found).size,
        faults=faults,
        defects=defects,
    )


def _verdicts(found: Detections) -> tuple[list[str | None], list[list[list[float]]]]:
    faults, passed = found.dictionary.faults(found.found, found.pixel_size), found.passed
    add_defects(overlay := Overlay(), found[passed == 0].found)
    lines = [(line + 0.5).round(1).tolist() for some in overlay.lines for line in some.lines]
    return [None if np.isnan(passed[n]) else "; ".join(own) for n, own in enumerate(faults)], lines


def _notes(found: Detections) -> list[str]:
    """Return the doubts about an image, and its channel if the model did not name one."""
    page, notes = found.source, doubts_of(found.source)
    if found.dictionary.settings.channel == "auto" != page.channel:
        notes.append(f"The model names no channel, so channel {page.channel} is searched.")
    return notes


def _checked(found: Detections) -> bool:
    checked = {marks.image for marks in found.dictionary.marks if marks.checked}
    return bool(checked) and fingerprint(found.source.read()) in checked
