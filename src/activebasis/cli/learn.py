"""`activebasis learn`."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from activebasis.cli import options
from activebasis.cli.terminal import complain
from activebasis.errors import require
from activebasis.names import MODEL
from activebasis.presets import HONG, KORTYLEWSKI, default_settings

PRESETS = {"hong": HONG, "kortylewski": KORTYLEWSKI}
BOXED = "FILE[:LEFT,TOP,WIDTH,HEIGHT[,KIND]]"


def learn(
    context: typer.Context,
    out: options.Out,
    images: Annotated[
        list[str] | None, typer.Argument(metavar="IMAGES", help="Files or folders.")
    ] = None,
    size: Annotated[
        float | None, typer.Option(metavar="PX", help="The objects' longest side, in pixels.")
    ] = None,
    templates: Annotated[
        int | None, typer.Option(metavar="N", help="How many templates to learn.")
    ] = None,
    example: Annotated[
        list[str] | None,
        typer.Option(metavar=BOXED, help="A box around one object, or a crop of one. Repeatable."),
    ] = None,
    example_mask: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Black where an --example is to be ignored; one each."),
    ] = None,
    negative: Annotated[
        list[str] | None,
        typer.Option(metavar=BOXED, help="Something that must not be found. Repeatable."),
    ] = None,
    rois: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE[:KIND]",
            help="Examples as ImageJ selections, drawn on the first of IMAGES. Repeatable.",
        ),
    ] = None,
    angles: options.Angles = None,
    scales: options.Scales = None,
    channel: options.Channel = None,
    appearance: options.Appearance = None,
    mirror: options.Mirror = None,
    inverted: options.Inverted = None,
    preset: Annotated[
        Literal["default", "hong", "kortylewski"],
        typer.Option(help="hong and kortylewski are the published algorithms."),
    ] = "default",
    hierarchy: Annotated[
        bool, typer.Option("--hierarchy", help="Learn objects as parts of parts.")
    ] = False,
    seed: options.Seed = 0,
    exports: options.Exports = None,
    pixel_size: options.PixelLength = None,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    channel_files: options.ChannelFiles = None,
    project: options.Project = False,
    marks: options.Marks = None,
    labels: Annotated[Path | None, options.LABELS] = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Find the very thing that an example shows, rigid.")
    ] = False,
    min_area: options.MinArea = None,
    max_area: options.MaxArea = None,
    border: options.Border = None,
    region: options.Region = None,
    group: options.Group = None,
    gates: options.Gates = None,
    sheet: options.Sheet = None,
    exclude: options.Exclude = None,
    per_slice: options.PerSlice = False,
    gauges: options.Gauges = None,
) -> None:
    """Learn the shapes that recur, or that examples show, and count them."""
    from activebasis import api
    from activebasis.analysis.rules import Rules
    from activebasis.api.batch import Job, readable
    from activebasis.api.columns import added_by
    from activebasis.api.controls import check_controls, given_controls
    from activebasis.api.learning import NOTHING_RECURS
    from activebasis.api.results import with_overlay
    from activebasis.api.rules import changed_rules
    from activebasis.cli import gating, planning, running
    from activebasis.cli.examples import examples_from_flags
    from activebasis.search.controls import steered
    from activebasis.templates.template import CONVINCING

    with options.wrong_call():
        require(images or example or labels, "give some images, an --example or --labels")
        require(images or not rois, "--rois needs the image that they were drawn on")
        require(example or rois or not exact, "--exact needs an --example or --rois")
        require(not (exact and labels), "--exact and --labels exclude each other")
        require(not (exact and hierarchy), "--exact and --hierarchy exclude each other")
        require(exact or "defects" not in options.words(marks), "to mark defects, add --exact")
        require(exact or not gauges, "--gauge needs --exact")
        masks_match = not example_mask or len(example_mask) == len(example or ())
        require(masks_match, "give one --example-mask for each --example, in the same order")
        hints = check_controls(
            size=size,
            templates=templates,
            exact=exact,
            angles=options.number_range("--angles", angles),
            scales=options.number_range("--scales", scales),
        )
        controls = given_controls(**check_controls(pixel_size=pixel_size))
        check_controls(channel=channel, marks=options.words(marks))
    rules = planning.rules_from_flags(min_area, max_area, border, region)
    study = planning.study_from_flags(group, gates, sheet)
    usual = default_settings(hierarchy=hierarchy, examples=bool(example or rois or labels))
    switches = {"appearance": appearance, "mirror": mirror, "inverted": inverted}
    settings = steered(PRESETS.get(preset, usual), **switches)
    settings = replace(settings, channel=channel or settings.channel)
    pages, problems = running.gather(images or (), channel_files, project, labels)
    joined = pages if channel_files or project else ()
    examples = examples_from_flags(example, example_mask, negative, rois, images, joined)
    labelled = api.read_labels(labels, pages) if labels else []
    pages = pages if images else list(dict.fromkeys(one.page for one in labelled))
    pages, excluded = planning.without(pages, exclude)
    labelled = [one for one in labelled if str(one.page) not in excluded]
    planning.check_plan(
        changed_rules(Rules(), **rules),
        study,
        pages,
        pixel_size,
        added_by((), exact, (), gating.gauges_from_flags(gauges)),
    )
    formats = with_overlay(exports, marks)
    folder = running.claimed_results(out, formats, MODEL, overwrite=overwrite, study=study)
    with folder, running.working(jobs, scheduler), warnings.catch_warnings():
        warnings.filterwarnings("ignore", NOTHING_RECURS)  # Said below, in terms of flags.
        pages, unreadable = readable(pages)
        problems += unreadable
        if not (pages or examples or labelled):
            raise running.give_up(problems)
        model = api.learn(
            pages,
            examples=[*examples, *labelled],
            hierarchy=hierarchy,
            settings=settings,
            seed=seed,
            **hints,
        ).counting(**rules)
        job = Job(
            gating.inspecting(model, None, gauges),
            controls,
            formats,
            marks=options.words(marks),
            study=study,
            per_slice=per_slice,
            command=planning.command(context),
            excluded=excluded,
        )
        summary = running.run_learned(job, pages, out, problems)
    if model.kinds:
        print(f"Learned {', '.join(model.kinds)}, and saved the model as {out / MODEL}")
    else:
        print(f"{NOTHING_RECURS.capitalize()}. Give the objects' --size, or one --example.")
    for kind, confidence in model.confidence.items():
        if confidence < CONVINCING:
            doubt = f"{kind} was a close choice (confidence {confidence:.2f})"
            complain(f"{doubt}; check it in the report, or give one --example", "note")
    if not images and not labels:
        complain("no images were given, so nothing was counted; use `activebasis find`", "note")
    raise running.conclude(summary, out)
