"""`activebasis find`."""

from pathlib import Path
from typing import Annotated

import typer

from activebasis.cli import options
from activebasis.cli.terminal import complain
from activebasis.errors import require


def find(
    context: typer.Context,
    model: options.ModelFile,
    images: options.Images,
    out: options.Out,
    min_score: options.MinScore = None,
    max_count: Annotated[
        int | None, typer.Option(metavar="N", help="Keep only the best N in each image.")
    ] = None,
    region: options.Region = None,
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
    min_area: options.MinArea = None,
    max_area: options.MaxArea = None,
    border: options.Border = None,
    group: options.Group = None,
    gates: options.Gates = None,
    sheet: options.Sheet = None,
    exclude: options.Exclude = None,
    per_slice: options.PerSlice = False,
    containing: Annotated[
        Path | None,
        typer.Option(metavar="MODEL", help="Also count this model's objects inside each object."),
    ] = None,
    max_defect: options.MaxDefect = None,
    gauges: options.Gauges = None,
    require_pass: Annotated[
        bool,
        typer.Option("--require-pass", help="Exit with 3 unless every part passes inspection."),
    ] = False,
    expect: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Exit with 3 unless each image has so many objects."),
    ] = None,
) -> None:
    """Find and count a model's shapes in images."""
    from activebasis.api import load
    from activebasis.api.batch import Job, run
    from activebasis.api.columns import added_by
    from activebasis.api.controls import check_controls, given_controls
    from activebasis.api.results import with_overlay
    from activebasis.cli import gating, planning, running
    from activebasis.files.journal import Journal
    from activebasis.units import PixelSize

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
    study = planning.study_from_flags(group, gates, sheet)
    switches = {"appearance": appearance, "mirror": mirror, "inverted": inverted}
    loaded = planning.model_with_rules(model, min_area, max_area, border, region)
    inner = load(containing) if containing else None
    loaded = gating.inspecting(loaded, max_defect, gauges)
    with options.wrong_call():
        advice = "give --max-defect, or good parts to `activebasis teach`"
        require(
            loaded.dictionary.judges or not require_pass,
            f"--require-pass needs an exact model with a limit; {advice}",
        )
        inspects = loaded.dictionary.seeing(min_visible).inspects
        require(
            inspects or "defects" not in options.words(marks),
            "only an exact model can mark defects",
        )
    pages, problems = running.gather(images, channel_files, project)
    pages, excluded = planning.without(pages, exclude)
    more = added_by(loaded.kinds, inspects, inner.kinds if inner else ())
    more += loaded.dictionary.inspected(None, PixelSize(1, "mm"))
    planning.check_plan(loaded.rules, study, pages, pixel_size, more, loaded.kinds)
    job = Job(
        loaded,
        given_controls(**checked, **switches),
        with_overlay(exports, marks),
        rejected,
        options.words(marks),
        study,
        per_slice,
        inner,
        planning.command(context),
        excluded,
    )
    resume = resume and Journal(out).continues(job.identity(), overwrite=overwrite)
    if resume and not overwrite:
        Journal(out).require_all({page.name for page in pages})
    folder = running.claimed_results(out, job.formats, overwrite=overwrite or resume, study=study)
    try:
        with folder, running.working(jobs, scheduler):
            summary = run(job, pages, out, resume=resume, problems=problems)
    except KeyboardInterrupt:
        complain("stopped; to go on, run the same command with --resume", "note")
        raise
    raise running.conclude(summary, out, [*gating.refusals(summary, require_pass, expect)])
