"""Searching images, and keeping what was found. Runs in the worker."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np
from msgspec import structs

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
from activebasis.teaching.lessons import TaughtImage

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


def as_taught(model: Model, image: Image) -> TaughtImage:
    """Return the pixels of an image that a model searches, with the key of its marks."""
    [page] = to_search(model.settings, None, [image.loaded()])
    return TaughtImage(Page(pixels := page.read(), str(page)), fingerprint(pixels), 0)


def remembering(model: Model, image: Image) -> Model:
    """Return the model that keeps an image's candidates, as it does where it has marks."""
    method = model.dictionary
    return Model(method.with_marks(method.marks_on(as_taught(model, image).key)))


def prepare(store: Store, search: Search, image: Image) -> None:
    """Keep the candidates of an image that is counted, so that a first click needs no search."""
    with suppress(MemoryError):
        model = remembering(store.model(search.version), image)
        searched(model.dictionary, image.loaded(), {"pixel_size": search.pixel_size})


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
    is_viewed = any(image.key == viewed for _, image in stack)

    def find(search: Search, image: Image) -> Counted:
        model, page = store.model(search.version), image.loaded()
        controls = {name: getattr(search, name) for name in ("region", "pixel_size", "min_score")}
        job = Job(remembering(model, image) if is_viewed else model, controls)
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
        return found, _objects(search, one, *_drawn(found, record.column("area"))), record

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
    [counted] = counted_in(store, [(search, image)])
    if isinstance(counted, str):
        return Summary(search, problem=counted)
    found, old = counted.found, earlier.objects(store)
    known = dict(zip(map(_pose, old.marks), zip(old.marks, old.areas, strict=True), strict=True))
    bare = marks_of(found.found, np.ones(len(found), bool), None, 0)
    rows = [known.get(_pose(mark)) for mark in bare]
    traced = zip(*_drawn(found[np.flatnonzero([row is None for row in rows])]), strict=True)
    drawn = [row or next(traced) for row in rows]
    marks = [structs.replace(m, score=one.score) for (m, _), one in zip(drawn, bare, strict=True)]
    return _kept(store, search, found, _objects(search, counted, marks, [a for _, a in drawn]))


def _pose(mark: Mark) -> tuple[float, ...]:
    return mark.template, mark.x, mark.y, mark.width, mark.height, mark.score == 1


def _kept(store: Store, search: Search, found: Detections, objects: Objects) -> Summary:
    checked = {marks.image for marks in found.dictionary.marks if marks.checked}
    is_checked = bool(checked) and fingerprint(found.source.read()) in checked
    facts = found.counts, found.doubtful, is_checked, _notes(found)
    failed = sum(map(bool, objects.faults)) if found.dictionary.judges else None
    summary = Summary(search, *facts, concern=found.found.concern, failed=failed)
    store.write(search.file(store, "objects"), msgspec.json.encode(objects))
    store.write(search.file(store, "summary"), msgspec.json.encode(summary))
    return summary


def _drawn(found: Detections, areas: Array | None = None) -> tuple[list[Mark], list[float]]:
    marks = marks_of(found.found, np.ones(len(found), bool), found.outlines, RUN_SKETCHES)
    return marks, (found.area if areas is None else areas).round(1).tolist()


def _objects(search: Search, counted: Counted, marks: list[Mark], areas: list[float]) -> Objects:
    found, near, floor = counted
    faults, defects = _verdicts(found) if found.dictionary.judges else ([], [])
    method, (least, most) = found.dictionary, found.rules.limits(found.pixel_size)
    regions = found.regions.items()
    return Objects(
        kinds=[template.kind for template in method.templates],
        thresholds=method.floors(search.min_score).tolist(),
        doubts=np.transpose(method.doubtful_scores()).tolist(),
        marks=marks,
        areas=areas,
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
