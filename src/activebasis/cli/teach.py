"""`activebasis teach`."""

from pathlib import Path
from typing import Annotated

import typer

from activebasis.cli import options
from activebasis.names import MODEL


def teach(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model.json from `learn`.")],
    labels: Annotated[Path, options.LABELS],
    out: options.Out,
    images: Annotated[
        list[str] | None,
        typer.Argument(metavar="IMAGES", help="Files or folders.  [default: those of the labels]"),
    ] = None,
    exports: options.Exports = None,
    pixel_size: options.PixelLength = None,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
    channel_files: options.ChannelFiles = None,
    project: options.Project = False,
    marks: options.Marks = None,
    per_slice: options.PerSlice = False,
) -> None:
    """Improve a model from labelled images, and count again."""
    from activebasis.analysis.summary import Study
    from activebasis.api import load
    from activebasis.api.batch import Job
    from activebasis.api.controls import check_controls
    from activebasis.cli import planning, running
    from activebasis.cli.labels import labels_from_flag
    from activebasis.cli.terminal import counted

    with options.wrong_call():
        controls = options.given(**check_controls(pixel_size=pixel_size))
        check_controls(marks=options.words(marks))
    loaded = load(model)
    pages, problems = running.gather(images or (), channel_files, project, labels)
    lessons = labels_from_flag(labels, pages)
    pages = pages if images else list(dict.fromkeys(one.page for one in lessons))
    planning.check_plan(loaded.rules, Study(), pages, pixel_size)
    formats = options.with_overlay(exports, marks)
    with running.claimed_results(out, formats, MODEL, overwrite=overwrite), running.working(jobs):
        job = Job(
            loaded.teach(lessons),
            controls,
            formats,
            marks=options.words(marks),
            per_slice=per_slice,
            command=planning.command(context),
        )
        summary = running.run_learned(job, pages, out, problems)
    print(f"Taught {counted(len(lessons), 'image')}, and saved the model as {out / MODEL}")
    raise running.conclude(summary, out)
