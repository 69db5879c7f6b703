"""Searching many pages into a folder, so that a bad page or an interruption loses nothing else."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from activebasis.analysis.summary import Study
from activebasis.api.channels import doubts_of, to_search
from activebasis.api.finding import Searched, with_near_misses, without_near_misses
from activebasis.api.model import Model
from activebasis.api.provenance import Run, digest, model_digest, release
from activebasis.api.record import Record, record_of
from activebasis.api.results import file_stems, result_files
from activebasis.api.stacks import NO_MEMORY, count_stack, stacks_in
from activebasis.errors import InputError
from activebasis.files.folder import publish
from activebasis.files.journal import Journal
from activebasis.files.whole import Content
from activebasis.parallel import stream
from activebasis.progress import steps
from activebasis.reading.pages import Page

LEAST_SIDE = 8
"""Objects start at about 10 pixels, so a narrower image has nothing to learn from."""
LINKED = (
    "an object is linked through the slices, and counted once; if they are time points or other "
    "fields, add --per-slice"
)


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
    study: Study = field(default_factory=Study)
    per_slice: bool = False
    inner: Model | None = None
    """A model whose objects are counted inside each of the first's."""
    command: str | None = None
    excluded: Sequence[str] = ()

    @property
    def run(self) -> Run:
        """The settings that run.json records."""
        model = self.model.dictionary
        return Run(model, model.rules, self.study, self.controls, self.command, self.excluded)

    def identity(self) -> dict[str, str]:
        """Return a digest of each thing that results depend on, the images aside."""
        options = (self.controls, sorted(set(self.formats)), self.near_misses, sorted(self.marks))
        inner = self.inner and model_digest(self.inner.dictionary)
        return {
            "model": model_digest(self.model.dictionary),
            "options": digest((options, self.per_slice, inner)),
            "release": release(),
        }


@dataclass
class Summary:
    """The totals and the messages of a run."""

    counts: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)
    pages: int = 0
    resumed: int = 0
    """Pages that an earlier run had done."""
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tallies: list[tuple[str, int, int]] = field(default_factory=list)
    """Each page's name, its count, and how many of those passed inspection."""
    failed: int = 0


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
    stacks = _tasks(pages, job.per_slice)
    tasks = [task.key for _, task in sorted(chain(*map(dict.items, stacks)))]
    waiting = [[*s.values()] for s in stacks if any(t.key not in journal for t in s.values())]
    failed = {}
    with stream(partial(_search, job, len(pages)), waiting, ordered=False) as results:
        for _, own in zip(steps("Finding", waiting), results, strict=True):
            for key, result in own.items():
                if isinstance(result, str):
                    failed[key] = result.replace(NO_MEMORY, f"{NO_MEMORY}; try fewer --jobs")
                else:
                    journal[key] = msgspec.msgpack.encode(result)

    def records() -> Iterator[Record]:
        return (msgspec.msgpack.decode(journal[k], type=Record) for k in tasks if k not in failed)

    summary = Summary(pages=len(tasks) - len(failed), resumed=len(tasks) - sum(map(len, waiting)))
    summary.problems = [*problems, *(failed[key] for key in tasks if key in failed)]
    if summary.problems and not (summary.pages or extra):
        return summary  # A mistyped path must not replace good results with empty ones.
    for record in records():
        summary.counts.update(record.counts)
        summary.left_out.update({why: len(some) for why, some in record.entry.left_out.items()})
        summary.notes += record.notes
        summary.tallies.append((record.title, sum(record.counts.values()), record.passed))
        summary.failed += len(record.failed)
    linked = [f"{pages[min(stack)].name}: {LINKED}" for stack in stacks if len(stack) > 1]
    summary.notes = list(dict.fromkeys(summary.notes + linked[:1] + _mixed_channels(pages)))
    files = result_files(job.run, records, job.formats, summary.problems + summary.notes)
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


class _Task(NamedTuple):
    key: str
    page: Page
    stem: str


def _tasks(pages: Sequence[Page], per_slice: bool) -> list[dict[int, _Task]]:
    """Return the pages that are searched together, by their numbers."""
    stems, stacks = file_stems(pages), []
    for stack in stacks_in(pages, per_slice=per_slice):
        # A slice's result also depends on which others there are.
        others = digest([pages[number].index for number in stack])
        stacks.append(
            {n: _Task(_key(pages[n], stems[n] + others), pages[n], stems[n]) for n in stack}
        )
    return stacks


def _search(job: Job, pages_in_run: int, stack: Sequence[_Task]) -> dict[str, Record | str]:
    """Return each page's record, or what is wrong with it, by its key. Runs in a worker."""

    def search(number: int) -> Searched:
        # A lone page is decoded once. A stack may not fit in memory.
        page = pages[number].loaded() if len(pages) == 1 else pages[number]
        how = with_near_misses if job.near_misses else without_near_misses
        return how(job.model.dictionary, page, job.controls)

    pages = [task.page for task in stack]
    results = count_stack(pages, search, lambda n, one: _record(job, pages_in_run, stack[n], one))
    return {task.key: result for task, result in zip(stack, results, strict=True)}


def _record(job: Job, pages_in_run: int, task: _Task, one: Searched) -> Record:
    (found, near_misses, floor), page = one, one.found.source
    if job.inner:
        inner = job.inner.find(
            replace(page, channel="auto"), pixel_size=job.controls.get("pixel_size")
        )
        found = found.containing(inner)
    record = record_of(found, task.stem, job.formats, pages_in_run, near_misses, job.marks, floor)
    record.notes = doubts_of(page)
    if not len(found) and (pixels := page.read()).min() == pixels.max():
        record.notes.append(f"{page}: the image is one flat value")
    return record


def _mixed_channels(pages: Sequence[Page]) -> list[str]:
    """Return a note if a channel's number is not the same marker in all the files."""
    first: dict[int, tuple[str, Page]] = {}
    for page in pages:
        for number, name in enumerate(page.layout.channels):
            other, where = first.setdefault(number, (name, page)) if name else (name, page)
            if other.casefold() != name.casefold():
                both = f"channel {number} is {other} in {where.name}, but {name} in {page.name}"
                return [f"{both}; use the columns with names, such as mean_{name}"]
    return []


def _key(page: Page, stem: str) -> str:
    """Return a name for a page's results, which changes if its file does."""
    stamps = []
    for path in page.paths:
        with suppress(OSError):
            status = path.stat()
            stamps.append((bytes(path), status.st_size, status.st_mtime_ns))
    how = page.channel, page.layout.channels, len(page.parts)
    return digest((page.name, page.index, stem, stamps, how))
