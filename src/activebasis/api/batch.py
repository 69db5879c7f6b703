"""Searching many pages into a folder, so that a bad page or an interruption loses nothing else."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from scipy.spatial import KDTree

from activebasis.api.channels import doubts_of, to_search
from activebasis.api.detections import Detections
from activebasis.api.model import Model
from activebasis.api.results import Record, file_stems, record_of, release, result_files
from activebasis.arrays import Array
from activebasis.errors import InputError
from activebasis.files.folder import publish
from activebasis.files.journal import Journal
from activebasis.files.model_file import encode_model
from activebasis.files.whole import Content
from activebasis.parallel import stream
from activebasis.progress import steps
from activebasis.reading.pages import Page

LEAST_SIDE = 8
"""Objects start at about 10 pixels, so a narrower image has nothing to learn from."""


@dataclass(frozen=True)
class Job:
    """What is done to every page."""

    model: Model
    controls: Mapping[str, Any] = field(default_factory=dict)
    """Arguments of `Model.find`."""
    formats: Sequence[str] = ()
    near_misses: bool = True
    """Whether the report shows what fell just short of the threshold."""
    marks: Sequence[str] = ()
    """What overlays show."""

    @property
    def floors(self) -> Array:
        """Each template's least score under the controls."""
        model = self.model.dictionary.seeing(self.controls.get("min_visible"))
        return model.floors(self.controls.get("min_score"))

    def identity(self) -> dict[str, str]:
        """Return a digest of each thing that results depend on, the images aside."""
        options = (self.controls, sorted(set(self.formats)), self.near_misses, sorted(self.marks))
        return {
            "model": _digest(encode_model(self.model.dictionary)),
            "options": _digest(options),
            "release": release(),
        }


@dataclass
class Summary:
    """What a run came to."""

    counts: Counter[str] = field(default_factory=Counter)
    pages: int = 0
    resumed: int = 0
    """Pages that an earlier run had done."""
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def run(
    job: Job,
    pages: Sequence[Page],
    folder: Path,
    *,
    resume: bool = False,
    problems: Sequence[str] = (),
    extra: Sequence[tuple[str, Content]] = (),
) -> Summary:
    """Search the pages, and publish their results and any extra files in a claimed folder."""
    journal = Journal(folder)
    if not resume:
        journal.begin(job.identity())
    pages = to_search(job.model.settings, job.controls.get("channel"), pages)
    tasks = {_key(*task): task for task in zip(pages, file_stems(pages), strict=True)}
    waiting = [(key, *task) for key, task in tasks.items() if key not in journal]
    failed = {}
    with stream(partial(_search, job, len(pages)), waiting, ordered=False) as results:
        for _, (key, result) in zip(steps("Finding", waiting), results, strict=True):
            if isinstance(result, str):
                failed[key] = result
            else:
                journal[key] = msgspec.msgpack.encode(result)

    def records() -> Iterator[Record]:
        return (msgspec.msgpack.decode(journal[k], type=Record) for k in tasks if k not in failed)

    summary = Summary(pages=len(tasks) - len(failed), resumed=len(tasks) - len(waiting))
    summary.problems = [*problems, *(failed[key] for key in tasks if key in failed)]
    if summary.problems and not (summary.pages or extra):
        return summary  # A mistyped path must not replace good results with empty ones.
    for record in records():
        summary.counts.update(record.counts)
        summary.notes += record.notes
    summary.notes = list(dict.fromkeys(summary.notes + _stack_notes(pages)))
    remarks = summary.problems + summary.notes
    files = result_files(job.model.dictionary, records, job.formats, remarks, job.floors)
    publish(folder, extra, files)
    if not failed:  # Otherwise it is kept, so that mending a few files need not repeat the rest.
        journal.clear()
    return summary


def readable(pages: Sequence[Page]) -> tuple[list[Page], list[str]]:
    """Return the pages that can be learned from, and what is wrong with the others."""
    with stream(_problem, pages) as checks:
        problems = dict(zip(steps("Reading", pages), checks, strict=True))
    return [page for page in pages if not problems[page]], list(filter(None, problems.values()))


def _problem(page: Page) -> str:
    try:
        rows, columns = page.shape
    except InputError as error:
        return str(error)
    if min(rows, columns) >= LEAST_SIDE:
        return ""
    return f"{page}: at {columns}x{rows} pixels, the image is too small for a shape"


def _search(job: Job, pages_in_run: int, task: tuple[str, Page, str]) -> tuple[str, Record | str]:
    """Return a page's key with its record, or with what is wrong with it. Runs in a worker."""
    key, page, stem = task
    try:
        page = page.loaded()
        found, near_misses, floor = _with_near_misses(job, page)
        record = record_of(found, stem, job.formats, pages_in_run, near_misses, job.marks, floor)
    except InputError as error:
        return key, str(error)
    except MemoryError:
        return key, f"{page}: there is not enough memory for this image; try fewer --jobs"
    record.notes = doubts_of(page)
    if not len(found) and (pixels := page.read()).min() == pixels.max():
        record.notes.append(f"{page}: the image is one flat value")
    return key, record


def _stack_notes(pages: Sequence[Page]) -> list[str]:
    """Return a reminder if any page is a slice of a file that also has channels or times."""
    sliced = [p for p in pages if p.layout.z is not None and p.layout.slices > 1]
    advice = "an object is counted in every slice that shows it; --project counts it once"
    return [f"{page.name}: {advice}" for page in sliced if page.layout.is_hyperstack][:1]


def _with_near_misses(job: Job, page: Page) -> tuple[Detections, Detections, float | None]:
    """Return a page's objects, and the near misses on free ground, and the least score kept."""
    limits, most, method = job.floors, job.controls.get("max_count"), job.model.dictionary
    wider, lowest = None, None
    if job.near_misses and limits.any():
        lowest = float(method.near_miss * limits.min())
        lowered: dict[str, Any] = {"min_score": lowest, "max_count": None}
        wider = job.model.find(page, **{**job.controls, **lowered})
    if wider is not None and method.floor_only_filters:
        found = wider[wider.score >= limits[wider.template]][:most]
    else:
        found = job.model.find(page, **job.controls)
    if wider is None or len(found) == most:
        return found, found[:0], float(found.score.min()) if len(found) == most else None
    distance, _ = KDTree(np.c_[found.x, found.y]).query(np.c_[wider.x, wider.y])
    apart = distance > np.minimum(wider.width, wider.height) / 2
    return found, wider[apart & (wider.score < limits[wider.template])], lowest


def _key(page: Page, stem: str) -> str:
    """Return a name for a page's results, which changes if its file does."""
    stamps = []
    for path in page.paths:
        with suppress(OSError):
            status = path.stat()
            stamps.append((bytes(path), status.st_size, status.st_mtime_ns))
    how = page.channel, page.layout.channels, len(page.parts)
    return _digest((page.name, page.index, stem, stamps, how))


def _digest(value: object) -> str:
    def packed(mask: Array) -> object:
        return mask.shape, np.packbits(mask).tobytes()

    return hashlib.sha256(msgspec.msgpack.encode(value, enc_hook=packed)).hexdigest()
