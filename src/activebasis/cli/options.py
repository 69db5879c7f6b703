"""Flags that several commands share, and how their text is read."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from activebasis.errors import InputError
from activebasis.names import Export

Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]
Angles = Annotated[
    str | None,
    typer.Option(metavar="LOW,HIGH", help="The range of angles, in degrees anticlockwise."),
]
Scales = Annotated[
    str | None, typer.Option(metavar="LOW,HIGH", help="The range of sizes, over the template's.")
]
Appearance = Annotated[
    bool | None,
    typer.Option("--appearance/--no-appearance", help="Check tone and colour, beside the shape."),
]
Mirror = Annotated[bool | None, typer.Option("--mirror/--no-mirror", help="Find mirror images.")]
Inverted = Annotated[
    bool | None,
    typer.Option("--inverted/--no-inverted", help="Find copies with light and dark swapped."),
]
Exports = Annotated[
    list[Export] | None,
    typer.Option("--export", metavar="|".join(Export), help="Write this format too. Repeatable."),
]
PixelLength = Annotated[
    str | None,
    typer.Option(
        metavar="LENGTH", help="A pixel's side, such as 0.65um, for columns in that unit."
    ),
]
Jobs = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="How many threads.  [default: every core]")
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Spread the images over this Dask scheduler's workers."),
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="The same seed gives the same result.")]
LABELS = typer.Option(
    metavar="FILE_OR_FOLDER",
    help="Every object of some images: COCO, YOLO, label images, ImageJ, GeoJSON or CSV.",
)
"""Annotates a `Path`, or a `Path | None` where the labels may be left out."""


@contextmanager
def wrong_call() -> Iterator[None]:
    """Report what is refused inside as a mistake in the command, not in a file."""
    try:
        yield
    except InputError as error:
        raise typer.BadParameter(str(error)) from None


def given(**controls: Any) -> dict[str, Any]:
    """Return the controls that were set, so that `learn` and `find` describe a run alike."""
    return {name: value for name, value in controls.items() if value is not None}


def numbers(text: str, count: int) -> tuple[float, ...] | None:
    """Return the numbers between commas, if the text is exactly so many."""
    try:
        values = tuple(map(float, text.split(",")))
    except ValueError:
        return None
    return values if len(values) == count and all(map(math.isfinite, values)) else None


def number_range(flag: str, text: str | None) -> tuple[float, float] | None:
    """Read LOW,HIGH."""
    if text is None:
        return None
    ends = numbers(text, 2)
    if ends is None:
        raise typer.BadParameter(f"LOW,HIGH is needed, not {text!r}", param_hint=flag)
    return ends[0], ends[1]
