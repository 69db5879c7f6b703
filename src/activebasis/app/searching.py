"""Searching images, and keeping what was found. Runs in the worker."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import msgspec
import numpy as np
from msgspec import structs

from activebasis.analysis.regions import rings_of
from activebasis.analysis.rules import BEYOND
from activebasis.api import Detections, Model
from activebasis.api.audits import surveyed
from activebasis.api.channels import doubts_of, to_search
from activebasis.api.finding import Searched, searched, with_near_misses
from activebasis.api.record import Record, record_of
from activebasis.api.stacks import count_stack
from activebasis.app.catalogue import Image, plainly
from activebasis.app.results import Objects, Search, Summary
from activebasis.app.store import Store
from activebasis.arrays import Array
from activebasis.parallel import each
from activebasis.pictures.entry import RUN_SKETCHES, Mark, marks_of
from activebasis.pictures.marks import Overlay, add_defects
from activebasis.reading.fingerprint import fingerprint
from activebasis.reading.pages import Page
from activebasis.teaching.lessons import TaughtImage

Searches = Sequence[tuple[Search, Image]]
Parts = tuple[Summary, Objects, Record | None]
Result = TypeVar("Result")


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
    """Return a model that caches an image's candidates. It does so for any image with marks."""
    method = model.dictionary
    return Model(method.with_marks(method.marks_on(as_taught(model, image).key)))


def prepare(store: Store, search: Search, image: Image) -> None:
    """Cache an image's candidates, so that the first click on it needs no search."""
    with suppress(MemoryError):
        model = remembering(store.model(search.version), image)
        searched(model.dictionary, image.loaded(), {"pixel_size": search.pixel_size})


def counted_in(
    store: Store,
    stack: Searches,
    finish: Callable[[Search, Searched], Result],
    viewed: str | None = None,
) -> list[Result | str]:
    """Return what a function makes of each search of a stack, or why that search failed."""
    is_viewed = any(image.key == viewed for _, image in stack)

    def find(number: int) -> Searched:
        search, image = stack[number]
        model, page = store.model(search.version), image.loaded()
        model = remembering(model, image) if is_viewed else model
        controls = {name: getattr(search, name) for name in ("region", "pixel_size", "min_score")}
        # A stack's pixels may not fit in memory, so its results hold none.
        return with_near_misses(model.dictionary, image.page if search.stack else page, controls)

    pages = [image.page for _, image in stack]
    results = count_stack(pages, find, lambda number, one: finish(stack[number][0], one))
    return [plainly(one) if isinstance(one, str) else one for one in results]


def search_images(
    store: Store, searches: Searches, images: int, viewed: str | None = None
) -> list[Summary]:
    """Do some searches, and save their results. `images` is how many the report will hold."""

    def measure(search: Search, one: Searched) -> Parts:
        found = replace(one.found, traced=one.found.outlines)  # Or each copy would trace again.
        record = record_of(found, "", (), images, one.near_misses, floor=one.floor)
        return *_shown(search, one, *_drawn(found, record.column("area"))), record

    def work(stack: Searches) -> list[Summary]:
        results = zip(stack, counted_in(store, stack, measure, viewed), strict=True)
        return [_saved(store, search, parts) for (search, _), parts in results]

    return [summary for own in each(work, by_stack(searches)) for summary in own]


def preview(store: Store, search: Search, image: Image, earlier: Search) -> Summary:
    """Count an image again, but trace only the objects that an earlier result lacks."""
    old = earlier.objects(store)
    known = dict(zip(map(_pose, old.marks), zip(old.marks, old.areas, strict=True), strict=True))

    def measure(search: Search, one: Searched) -> Parts:
        bare = marks_of(one.found.found, np.ones(len(one.found), bool), None, 0)
        rows = [known.get(_pose(mark)) for mark in bare]
        new = one.found[np.flatnonzero([row is None for row in rows])]
        traced = zip(*_drawn(new), strict=True)
        drawn = [row or next(traced) for row in rows]
        marks = [structs.replace(m, score=b.score) for (m, _), b in zip(drawn, bare, strict=True)]
        return *_shown(search, one, marks, [area for _, area in drawn]), None

    return _saved(store, search, *counted_in(store, [(search, image)], measure))


def _pose(mark: Mark) -> tuple[float, ...]:
    return mark.template, mark.x, mark.y, mark.width, mark.height, mark.score == 1


def _saved(store: Store, search: Search, parts: Parts | str) -> Summary:
    if isinstance(parts, str):
        return Summary(search, problem=parts)
    summary, objects, record = parts
    if record:
        store.write(search.file(store, "record"), msgspec.msgpack.encode(record))
    store.write(search.file(store, "objects"), msgspec.json.encode(objects))
    store.write(search.file(store, "summary"), msgspec.json.encode(summary))
    return summary


def _drawn(found: Detections, areas: Array | None = None) -> tuple[list[Mark], list[float]]:
    marks = marks_of(found.found, np.ones(len(found), bool), found.outlines, RUN_SKETCHES)
    return marks, (found.area if areas is None else areas).round(1).tolist()


def _shown(
    search: Search, one: Searched, marks: list[Mark], areas: list[float]
) -> tuple[Summary, Objects]:
    """Return what the table and the viewer show of a search."""
    found, near, floor = one
    faults, defects = _verdicts(found) if found.dictionary.judges else ([], [])
    method, (least, most) = found.dictionary, found.rules.limits(found.pixel_size)
    regions = found.regions.items()
    checked = {own.image for own in method.marks if own.checked}
    summary = Summary(
        search,
        found.counts,
        found.doubtful,
        checked=bool(checked) and fingerprint(found.source.read()) in checked,
        notes=_notes(found),
        concern=found.found.concern,
        failed=sum(map(bool, faults)) if method.judges else None,
    )
    return summary, Objects(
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
