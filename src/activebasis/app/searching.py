"""Searching images, and keeping what was found. Runs in the worker."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from activebasis.analysis.regions import rings_of
from activebasis.analysis.rules import BEYOND
from activebasis.api import Detections, Model
from activebasis.api.audits import surveyed
from activebasis.api.batch import Job, with_near_misses
from activebasis.api.channels import doubts_of, to_search
from activebasis.api.finding import ruled, stack_of
from activebasis.api.record import record_of
from activebasis.app.catalogue import Image, plainly
from activebasis.app.results import Objects, Search, Summary
from activebasis.app.store import Store
from activebasis.arrays import Array
from activebasis.errors import InputError
from activebasis.parallel import each
from activebasis.pictures.entry import RUN_SKETCHES, Mark, marks_of
from activebasis.reading.fingerprint import fingerprint
from activebasis.reading.pages import Page

BY_SLICE = "Here an object counts in every slice that shows it; `activebasis find` counts it once."

Searches = Sequence[tuple[Search, Image]]


def search_images(
    store: Store, searches: Searches, images: int, viewed: str | None = None
) -> list[Summary]:
    """Search some of so many images, and keep the results."""
    return each(lambda one: _searched(store, *one, images, one[1].key == viewed), searches)


def _found(model: Model, search: Search, page: Page) -> tuple[Detections, Detections, float | None]:
    """Return what counts, the near misses, and the score down to which there are any."""
    controls = {name: getattr(search, name) for name in ("region", "pixel_size", "min_score")}
    found, near, floor = with_near_misses(Job(model, controls), page)
    return ruled(found), ruled(near), floor


def find(store: Store, search: Search, image: Image) -> Detections:
    """Return what a search counts."""
    return _found(store.model(search.version), search, image.loaded())[0]


def _remembering(model: Model, page: Page) -> Model:
    """Return the model that keeps an image's candidates, so that a first click needs no search."""
    [page] = to_search(model.settings, None, [page])
    marks = model.dictionary.marks_on(fingerprint(page.read()))
    return replace(model, dictionary=model.dictionary.with_marks(marks))


def _searched(store: Store, search: Search, image: Image, images: int, viewed: bool) -> Summary:
    try:
        model, page = store.model(search.version), image.loaded()
        found, near, floor = _found(_remembering(model, page) if viewed else model, search, page)
        found = replace(found, traced=found.outlines)  # Or each copy would trace them again.
        record = record_of(found, "", (), images, near, floor=floor)
        objects = _objects(search, found, near, floor, _drawn(found, record.column("area")))
    except InputError as error:
        return Summary(search, problem=plainly(str(error)))
    except MemoryError:
        return Summary(search, problem=f"{image.page}: there is not enough memory for this image")
    store.write(search.file(store, "record"), msgspec.msgpack.encode(record))
    return _kept(store, search, found, objects)


def preview(store: Store, search: Search, image: Image, earlier: Search) -> Summary:
    """Count an image again, but trace only the objects that an earlier result lacks."""
    old = msgspec.json.decode(store.read(earlier.file(store, "objects")), type=Objects)
    known = {_pose(mark): (mark, area) for mark, area in zip(old.marks, old.areas, strict=True)}
    found, near, floor = _found(store.model(search.version), search, image.loaded())
    bare = marks_of(found.found, np.ones(len(found), bool), None, 0)
    new = np.flatnonzero([_pose(mark) not in known for mark in bare])
    known |= {_pose(mark): (mark, area) for mark, area in zip(*_drawn(found[new]), strict=True)}
    marks = [msgspec.structs.replace(known[_pose(one)][0], score=one.score) for one in bare]
    drawn = marks, [known[_pose(one)][1] for one in bare]
    return _kept(store, search, found, _objects(search, found, near, floor, drawn))


def _pose(mark: Mark) -> tuple[float, ...]:
    return mark.template, mark.x, mark.y, mark.width, mark.height, mark.score == 1


def _kept(store: Store, search: Search, found: Detections, objects: Objects) -> Summary:
    facts = found.counts, found.doubtful, _checked(found), _notes(found)
    summary = Summary(search, *facts, concern=found.found.concern)
    store.write(search.file(store, "objects"), msgspec.json.encode(objects))
    store.write(search.file(store, "summary"), msgspec.json.encode(summary))
    return summary


def _drawn(found: Detections, areas: Array | None = None) -> tuple[list[Mark], list[float]]:
    marks = marks_of(found.found, np.ones(len(found), bool), found.outlines, RUN_SKETCHES)
    return marks, (found.area if areas is None else areas).round(1).tolist()


def _objects(
    search: Search,
    found: Detections,
    near: Detections,
    floor: float | None,
    drawn: tuple[list[Mark], list[float]],
) -> Objects:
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
    )


def _notes(found: Detections) -> list[str]:
    """Return the doubts about an image, and its channel if the model did not name one."""
    page, notes = found.source, doubts_of(found.source)
    if found.dictionary.settings.channel == "auto" != page.channel:
        notes.append(f"The model names no channel, so channel {page.channel} is searched.")
    return notes + [BY_SLICE] * bool(stack_of(page))


def _checked(found: Detections) -> bool:
    checked = {marks.image for marks in found.dictionary.marks if marks.checked}
    return bool(checked) and fingerprint(found.source.read()) in checked
