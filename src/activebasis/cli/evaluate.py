"""`activebasis evaluate`."""

import math
import os
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from activebasis.cli import options
from activebasis.cli.terminal import complain
from activebasis.errors import require
from activebasis.names import counted

if TYPE_CHECKING:
    from activebasis.analysis.tally import Tally
    from activebasis.api.evaluation import Evaluation

HEADER = ("image", "kind", "true", "found", "precision", "recall", "F1", "count error")


def evaluate(
    context: typer.Context,
    model: options.ModelFile,
    labels: Annotated[Path, options.LABELS],
    images: Annotated[
        list[str] | None,
        typer.Argument(metavar="IMAGES", help="Files or folders.  [default: those of the labels]"),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A folder for the table, a plot and the mistakes drawn."),
    ] = None,
    overwrite: options.Overwrite = False,
    jobs: options.Jobs = None,
    channel_files: options.ChannelFiles = None,
    project: options.Project = False,
    channel: options.Channel = None,
    min_area: options.MinArea = None,
    max_area: options.MaxArea = None,
    border: options.Border = None,
    region: options.Region = None,
    pixel_size: options.PixelLength = None,
    min_score: options.MinScore = None,
) -> None:
    """Check a model's counts against labelled images."""
    from activebasis import api
    from activebasis.api.controls import check_controls
    from activebasis.api.evaluation import FILES
    from activebasis.cli import planning, running
    from activebasis.files.folder import claimed

    with options.wrong_call():
        controls = check_controls(channel=channel, pixel_size=pixel_size, min_score=min_score)
    loaded = planning.model_with_rules(model, min_area, max_area, border, region)
    pages, problems = running.gather(images or (), channel_files, project, labels)
    problems += [
        f"{path}: there is no such file" for path in images or () if not os.path.exists(path)
    ]
    if problems:
        raise running.give_up(problems)
    require(pages or not images, f"{labels}: the images given are all label images")
    marked = api.read_labels(labels, pages)
    given = set(pages)
    chosen = [one for one in marked if not given or one.page in given]
    require(chosen, f"{labels}: it labels {marked[0].page}, and none of the images given")
    folder = claimed(out, FILES, overwrite=overwrite) if out else nullcontext()
    with folder, running.working(jobs):
        result = api.evaluate(loaded, chosen, **controls)
        result = replace(result, run=replace(result.run, command=planning.command(context)))
        if out:
            result.save(out, overwrite=overwrite)
    _print_table(result)
    if out:
        print(f"The table, a plot and the mistakes are in {out}", flush=True)
    for note in result.notes:
        complain(note, "note")
    if unlabelled := len(given - {one.page for one in chosen}):
        complain(f"left out {counted(unlabelled, 'image')} with no labels", "note")


def _print_table(result: "Evaluation") -> None:
    """Print a row for each image and kind, then for each kind, then for everything."""
    from activebasis.analysis.tally import Tally

    images, kinds = result.comparisons, result.kinds
    rows = [(str(one.labels.page), kind, one.tally(kind)) for one in images for kind in kinds]
    together = counted(len(images), "image")
    if len(images) > 1:
        rows += [(together, k, sum((one.tally(k) for one in images), Tally())) for k in kinds]
    if len(kinds) > 1:
        rows.append((together, "all", result))
    lines = [HEADER, *((image, kind, *_figures(tally)) for image, kind, tally in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(line, "<<>>>>>>", widths, strict=True)
        print("  ".join(f"{cell:{side}{width}}" for cell, side, width in cells), flush=True)


def _figures(tally: "Tally") -> list[str]:
    shares = (
        "-" if math.isnan(v) else f"{v:.3f}" for v in (tally.precision, tally.recall, tally.f1)
    )
    return [f"{tally.true:,}", f"{tally.found:,}", *shares, f"{tally.count_error:.1%}"]
