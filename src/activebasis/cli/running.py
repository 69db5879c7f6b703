"""The steps that `learn`, `find` and `demo` share. Imported only once a command runs."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

import typer

from activebasis.analysis.summary import Study
from activebasis.api.batch import Job, Summary, run
from activebasis.api.results import REPORT, result_names
from activebasis.cli import options
from activebasis.cli.gating import REFUSED
from activebasis.cli.terminal import (
    compile_notice,
    complain,
    note_once,
    print_counts,
    progress_bars,
)
from activebasis.errors import InputError, refusing, require
from activebasis.files.folder import OccupiedError, claimed
from activebasis.files.journal import Journal
from activebasis.files.labels.formats import without_label_images
from activebasis.files.model_file import encode_model
from activebasis.names import MODEL, as_text, counted
from activebasis.parallel import jobs
from activebasis.reading.pages import Page, distinct, pages_of

CONNECT_SECONDS = 10


@contextmanager
def working(n_jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Work in threads or on a cluster, and show the progress."""
    cluster = _cluster(scheduler) if scheduler else nullcontext()
    with cluster, jobs(n_jobs), compile_notice(), progress_bars():
        yield


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    import asyncio

    import joblib

    with refusing("--scheduler needs Dask: install activebasis with its [dask] extra", ImportError):
        from distributed import Client
        from distributed.comm import CommClosedError
    with ExitStack() as stack:
        with refusing(f"{address}: no Dask scheduler answers there", OSError, ValueError):
            client = stack.enter_context(Client(address, timeout=CONNECT_SECONDS))
        stack.callback(logging.disable, logging.NOTSET)
        stack.callback(client.close)
        logging.disable()  # Dask logs a lost connection with several tracebacks.
        try:
            if not client.nthreads():
                complain(f"{address}: waiting for a worker to join", "note")
                client.wait_for_workers(1)
            with joblib.parallel_config(backend="dask"):
                yield
        except (Exception, asyncio.CancelledError) as error:
            if client.status == "running" and not isinstance(error, CommClosedError):
                raise
            advice = "`find --resume` goes on from the images that are done"
            raise InputError(f"{address}: the Dask scheduler was lost; {advice}") from None


def gather(
    paths: Sequence[str],
    channel_files: str | None = None,
    project: bool = False,
    labels: Path | None = None,
) -> tuple[list[Page], list[str]]:
    """Return the pages of some paths, each once however often it is named, and any problems.

    The label images of `labels` are left out.
    """
    pages, problems = [], []
    for path in paths:
        try:
            pages += pages_of(path)
        except InputError as error:
            problems.append(as_text(str(error)))
    pages = without_label_images(pages, labels) if labels else pages
    with options.wrong_call():
        joins = channel_files or project
        require(paths or not (labels and joins), "--channel-files and --project need the IMAGES")
        names = options.words(channel_files)
        return pages_of(distinct(pages), channel_files=names, project=project), problems


@contextmanager
def claimed_results(
    out: Path, formats: Sequence[str], *more: str, overwrite: bool, study: Study | None = None
) -> Iterator[None]:
    """Lock the output folder. Unless `overwrite`, refuse one with results or an unfinished run."""
    names = result_names(formats, bool(study and study.is_grouped))
    with claimed(out, [*more, *names], overwrite=overwrite):
        if Journal(out).unfinished and not overwrite:
            raise OccupiedError(f"{out}: the folder holds an unfinished run, for `find --resume`")
        yield


def run_learned(job: Job, pages: Sequence[Page], out: Path, problems: Sequence[str]) -> Summary:
    """Search the pages that a model was learned from, and write the model with the results."""
    # Learning is kept at once, unless earlier results would then lie beside the wrong model.
    if kept := not (out / MODEL).exists():
        job.model.save(out / MODEL)
    model_file = MODEL, encode_model(job.model.dictionary)
    try:
        return run(job, pages, out, problems=problems, extra=[model_file])
    except KeyboardInterrupt:
        if kept:
            complain(f"stopped; to go on counting, give {out / MODEL} to `find --resume`", "note")
        raise


def give_up(problems: Sequence[str]) -> typer.Exit:
    """Print the problems, and return an exit of 1 if there are any, or else of 0."""
    for problem in problems:
        complain(problem)
    return typer.Exit(1 if problems else 0)


def conclude(summary: Summary, out: Path, refusals: Sequence[str] = ()) -> typer.Exit:
    """Print what was found and what went wrong, and return the exit to take."""
    if not summary.pages:
        return give_up(summary.problems)
    resumed = f" ({summary.resumed:,} done earlier)" if summary.resumed else ""
    found = counted(summary.counts.total(), "object")
    print(f"Found {found} in {counted(summary.pages, 'image')}{resumed}.")
    print_counts(summary.counts)
    if summary.left_out:
        print(f"Left out: {', '.join(f'{n:,} {why}' for why, n in summary.left_out.items())}.")
    passed = sum(passed for _, _, passed in summary.tallies)
    if passed or summary.failed:
        print(f"{passed:,} passed, {summary.failed:,} failed.")
    print(f"Check them in {out / REPORT}", flush=True)
    for note in summary.notes:
        note_once(note)
    for refusal in refusals:
        complain(refusal)
    return typer.Exit(REFUSED) if refusals and not summary.problems else give_up(summary.problems)
