"""Searching images, and keeping what was found. Runs in the worker."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from activebasis.analysis.rules import BEYOND
from activebasis.api import Detections, Model
from activebasis.api.audits import surveyed
from activebasis.api.batch import Job, with_near_misses
from activebasis.api.channels import doubts_of, to_search
from activebasis.api.finding import ruled, stack_of
from activebasis.api.record import Record, record_of
from activebasis.app.catalogue import Image, plainly
from activebasis.app.results import Objects, Search, Summary
from activebasis.app.store import Store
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


def _job(model: Model, search: Search) -> Job:
    names = ("region", "pixel_size", "min_score")
    return Job(model, {name: getattr(search, name) for name in names})


def find(store: Store, search: Search, image: Image) -> Detections:
    """Return what a search counts."""
    model = store.model(search.version)
    return ruled(with_near_misses(_job(model, search), image.loaded()).found)


def _remembering(model: Model, page: Page) -> Model:
    """Return the model that keeps an image's candidates, so that a first click needs no search."""
    [page] = to_search(model.settings, None, [page])
    marks = model.dictionary.marks_on(fingerprint(page.read()))
    return replace(model, dictionary=model.dictionary.with_marks(marks))


def _searched(store: Store, search: Search, image: Image, images: int, viewed: bool) -> Summary:
    try:
        model, page = store.model(search.version), image.loaded()
        job = _job(_remembering(model, page) if viewed else model, search)
        every, near, floor = with_near_misses(job, page)
        found, near = ruled(every), ruled(near)
        record = record_of(found, "", (), images, near, floor=floor)
        objects = _objects(search, job, found, near, record)
    except InputError as error:
        return Summary(search, problem=plainly(str(error)))
    except MemoryError:
        return Summary(search, problem=f"{image.page}: there is not enough memory for this image")
    facts = found.counts, found.doubtful, _checked(found), _notes(found)
    summary = Summary(search, *facts, concern=found.found.concern)
    store.write(search.file(store, "record"), msgspec.msgpack.encode(record))
    store.write(search.file(store, "objects"), msgspec.json.encode(objects))
    store.write(search.file(store, "summary"), msgspec.json.encode(summary))
    return summary


def _objects(
    search: Search, job: Job, found: Detections, near: Detections, made: Record
) -> Objects:
    def marks(some: Detections, accepted: bool) -> list[Mark]:
        outlines = some.outlines if accepted else None
        return marks_of(some.found, np.full(len(some), accepted), outlines, accepted * RUN_SKETCHES)

    method, (least, most) = found.dictionary, found.rules.limits(found.pixel_size)
    ruled_out = {why: some for why, some in found.left_out.items() if why != BEYOND}
    return Objects(
        kinds=[template.kind for template in method.templates],
        thresholds=job.floors.tolist(),
        doubts=np.transpose(method.doubtful_scores()).tolist(),
        marks=marks(found, True),
        areas=found.area.round(1).tolist(),
        near_misses=marks(near, False),
        floor=made.entry.floor or 0.0,
        left_out={k: (marks(v, True), v.area.round(1).tolist()) for k, v in ruled_out.items()},
        limits=(least, most if most < np.inf else 0),
        region=search.region,
        edges=made.entry.regions,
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
