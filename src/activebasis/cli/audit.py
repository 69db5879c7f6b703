"""`activebasis audit` and `activebasis estimate`."""

from pathlib import Path
from typing import Annotated

import typer

from activebasis.cli import options
from activebasis.names import counted


def audit(
    context: typer.Context,
    model: options.ModelFile,
    images: options.Images,
    out: options.Out,
    windows: Annotated[int, typer.Option(min=2, metavar="N", help="How many to draw.")] = 30,
    seed: options.Seed = 0,
    exclude: options.Exclude = None,
    pixel_size: options.PixelLength = None,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
    channel: options.Channel = None,
    channel_files: options.ChannelFiles = None,
    project: options.Project = False,
    min_score: options.MinScore = None,
    min_area: options.MinArea = None,
    max_area: options.MaxArea = None,
    border: options.Border = None,
    region: options.Region = None,
) -> None:
    """Draw a few windows at random, in which your counts give a total with an error bar."""
    from activebasis import api
    from activebasis.api.audits import BY_SLICE, FILES, PAGE, TABLE, audit_files
    from activebasis.api.controls import check_controls, given_controls
    from activebasis.api.provenance import Run
    from activebasis.api.stacks import stack_of
    from activebasis.cli import planning, running
    from activebasis.errors import require
    from activebasis.files.folder import claimed, publish

    with options.wrong_call():
        controls = given_controls(min_score=min_score, pixel_size=pixel_size, channel=channel)
        check_controls(**controls, windows=windows)
    loaded = planning.model_with_rules(model, min_area, max_area, border, region)
    pages, problems = running.gather(images, channel_files, project)
    if problems:
        raise running.give_up(problems)
    pages, excluded = planning.without(pages, exclude)
    with options.wrong_call():
        require(not any(map(stack_of, pages)), f"{BY_SLICE}, with --project")
    run = Run(
        loaded.dictionary,
        loaded.rules,
        controls=controls,
        excluded=excluded,
        command=planning.command(context),
    )
    with claimed(out, FILES, overwrite=overwrite), running.working(jobs):
        found = loaded.find_all(pages, **controls)
        drawn = api.audit(found, windows, seed)
        publish(out, audit_files(drawn, found, run), series="audited")
    print(f"Drew {counted(len(drawn.windows), 'window')}. Count in each, in {out / PAGE}")
    print(f"Fill in the column count of {out / TABLE}, then run `activebasis estimate` on {out}")


def estimate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of an audit.")],
) -> None:
    """Give the total and its 95% interval, from your counts in an audit's windows."""
    from activebasis.api.audits import ESTIMATE, audit_methods, read_audit
    from activebasis.files.whole import write_whole, writing

    drawn, counts = read_audit(folder)
    result = drawn.estimate(counts)
    with writing(folder):
        write_whole(folder / ESTIMATE, [audit_methods(drawn, result), "\n"])
    print(f"The total is {result}. The model counted {drawn.found:,}.")
    print(f"A paragraph for the methods is in {folder / ESTIMATE}")
