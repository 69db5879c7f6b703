"""`activebasis find`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from activebasis.cli import options
from activebasis.cli.terminal import complain
from activebasis.errors import require


def find(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model.json from `learn`.")],
    images: Annotated[list[str], typer.Argument(metavar="IMAGES", help="Files or folders.")],
    out: options.Out,
    min_score: Annotated[
        float | None,
        typer.Option(metavar="S", help="The least score, from 0 to 1.  [default: the model's]"),
    ] = None,
    max_count: Annotated[
        int | None, typer.Option(metavar="N", help="Keep only the best N in each image.")
    ] = None,
    region: Annotated[
        str | None,
        typer.Option(
            metavar="LEFT,TOP,WIDTH,HEIGHT|MASK",
            help="Where centres may lie: a box, or an image that is black elsewhere.",
        ),
    ] = None,
    angles: options.Angles = None,
    scales: options.Scales = None,
    appearance: options.Appearance = None,
    mirror: options.Mirror = None,
    inverted: options.Inverted = None,
    exports: options.Exports = None,
    pixel_size: options.PixelLength = None,
    rejected: Annotated[
        bool, typer.Option(help="Keep the near misses, for the report to show.")
    ] = True,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with an interrupted run in the same folder.")
    ] = False,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    channel: options.Channel = None,
    channel_files: options.ChannelFiles = None,
    project: options.Project = False,
    marks: options.Marks = None,
    min_visible: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="For an exact model: the least share of edges found."),
    ] = None,
) -> None:
    """Find and count a model's shapes in images."""
    from activebasis.api import load
    from activebasis.api.batch import Job, run
    from activebasis.api.controls import check_controls, read_mask
    from activebasis.cli import running
    from activebasis.files.journal import Journal

    with options.wrong_call():
        checked = check_controls(
            min_score=min_score,
            max_count=max_count,
            angles=options.number_range("--angles", angles),
            scales=options.number_range("--scales", scales),
            pixel_size=pixel_size,
            channel=channel,
            min_visible=min_visible,
        )
        check_controls(marks=options.words(marks))
        box = options.numbers(region or "", 4)
        clear = not region or box or "," not in region or os.path.exists(region)
        require(clear, f"--region is LEFT,TOP,WIDTH,HEIGHT or a file, not {region!r}")
    allowed = box or (read_mask(region) if region else None)
    switches = {"appearance": appearance, "mirror": mirror, "inverted": inverted}
    controls = options.given(**checked, **switches, region=allowed)
    formats = options.with_overlay(exports, marks)
    job = Job(load(model), controls, formats, rejected, options.words(marks))
    with options.wrong_call():
        inspects = job.model.dictionary.seeing(min_visible).inspects
        require(inspects or "defects" not in job.marks, "only an exact model can mark defects")
    pages, problems = running.gather(images, channel_files, project)
    resume = resume and Journal(out).continues(job.identity(), overwrite=overwrite)
    folder = running.claimed_results(out, job.formats, overwrite=overwrite or resume)
    try:
        with folder, running.working(jobs, scheduler):
            summary = run(job, pages, out, resume=resume, problems=problems)
    except KeyboardInterrupt:
        complain("stopped; to go on, run the same command with --resume", "note")
        raise
    raise running.conclude(summary, out)
