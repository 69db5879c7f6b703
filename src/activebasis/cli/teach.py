"""`activebasis teach`."""

from pathlib import Path
from typing import Annotated

import typer

from activebasis.cli import options
from activebasis.errors import require
from activebasis.names import MODEL, counted


def teach(
    context: typer.Context,
    model: options.ModelFile,
    out: options.Out,
    images: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="IMAGES", help="Files or folders.  [default: those that are taught]"
        ),
    ] = None,
    labels: Annotated[Path | None, options.LABELS] = None,
    exports: options.Exports = None,
    pixel_size: options.PixelLength = None,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
    channel_files: options.ChannelFiles = None,
    project: options.Project = False,
    marks: options.Marks = None,
    per_slice: options.PerSlice = False,
    good: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE_OR_FOLDER[:LEFT,TOP,WIDTH,HEIGHT[,KIND]]",
            help="For an exact model: a box around a good part, or images of them. Repeatable.",
        ),
    ] = None,
    max_defect: options.MaxDefect = None,
    gauges: options.Gauges = None,
) -> None:
    """Improve a model from labelled images or good parts, and count again."""
    from activebasis.analysis.summary import Study
    from activebasis.api import load, read_labels
    from activebasis.api.batch import Job
    from activebasis.api.controls import check_controls, given_controls
    from activebasis.api.results import with_overlay
    from activebasis.cli import gating, planning, running
    from activebasis.cli.examples import good_from_flags
    from activebasis.learning.labels import Lesson
    from activebasis.reading.pages import distinct, one_page

    with options.wrong_call():
        require(labels or good, "give --labels or, for an exact model, --good")
        controls = given_controls(**check_controls(pixel_size=pixel_size))
        check_controls(marks=options.words(marks))
    loaded = load(model)
    with options.wrong_call():
        require(loaded.dictionary.inspects or not good, "--good needs an exact model")
    gating.inspecting(loaded, max_defect, gauges)  # Refused before the work, if it is wrong.
    pages, problems = running.gather(images or (), channel_files, project, labels)
    joined = pages if channel_files or project else ()
    labelled = read_labels(labels, pages) if labels else []
    lessons: list[Lesson] = [*labelled, *good_from_flags(good, joined)]
    taught = distinct([one_page(one.image) for one in lessons])
    pages = pages if images else taught
    planning.check_plan(loaded.rules, Study(), pages, pixel_size)
    formats = with_overlay(exports, marks)
    with running.claimed_results(out, formats, MODEL, overwrite=overwrite), running.working(jobs):
        job = Job(
            gating.inspecting(loaded.teach(lessons), max_defect, gauges),
            controls,
            formats,
            marks=options.words(marks),
            per_slice=per_slice,
            command=planning.command(context),
        )
        summary = running.run_learned(job, pages, out, problems)
    print(f"Taught {counted(len(taught), 'image')}, and saved the model as {out / MODEL}")
    for kind, limit in job.model.max_defect.items():
        print(f"A part of {kind} passes with a largest defect of up to {limit:g}.")
    raise running.conclude(summary, out)
