"""Flags that several commands share, and how their text is read."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from activebasis.errors import InputError
from activebasis.names import BORDERS, MARKS, Export

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model.json from `learn`.")]
Images = Annotated[list[str], typer.Argument(metavar="IMAGES", help="Files or folders.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]
MinScore = Annotated[
    float | None,
    typer.Option(metavar="S", help="The least score, from 0 to 1.  [default: the model's]"),
]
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
        metavar="LENGTH", help="A pixel's side, such as 0.65um.  [default: the file's, if any]"
    ),
]
Channel = Annotated[
    str | None,
    typer.Option(
        metavar="NAME_OR_NUMBER",
        help="What to search: auto, gray, red, green, blue, or a channel by name or number from 0.",
    ),
]
ChannelFiles = Annotated[
    str | None,
    typer.Option(
        metavar="NAME,NAME...",
        help="Take files whose paths differ only in these names as the channels of one image.",
    ),
]
Project = Annotated[
    bool, typer.Option("--project", help="Search the maximum over the slices of each stack.")
]
Marks = Annotated[
    str | None,
    typer.Option(
        metavar="MARK,MARK...",
        help=f"What overlays show: {', '.join(MARKS)}.  [usually: dots,outlines]",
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
MinArea = Annotated[
    str | None,
    typer.Option(metavar="A", help="Leave out smaller objects: square pixels, or such as 20um2."),
]
MaxArea = Annotated[str | None, typer.Option(metavar="A", help="Leave out larger objects.")]
Border = Annotated[
    str | None,
    typer.Option(
        metavar="|".join(BORDERS),
        help="Count by the centre, only what is whole, or all but what the left or bottom cuts.",
    ),
]
Region = Annotated[
    str | None,
    typer.Option(
        metavar="dish|LEFT,TOP,WIDTH,HEIGHT|circle:X,Y,R|FILE",
        help="Where to count. A file is a mask, or ImageJ's or GeoJSON's named shapes.",
    ),
]
Group = Annotated[
    str | None,
    typer.Option(
        metavar="folder|REGEX|COLUMN",
        help="Compare images by their folder, a part of their name, or a column of the sheet.",
    ),
]
Gates = Annotated[
    list[str] | None,
    typer.Option("--gate", metavar="NAME=COLUMN>VALUE", help="Also count these apart. Repeatable."),
]
Sheet = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A CSV file with a row for each image, for summary.csv."),
]
Exclude = Annotated[
    list[str] | None,
    typer.Option(metavar="IMAGE", help="Leave out this image, folder or pattern. Repeatable."),
]
PerSlice = Annotated[
    bool, typer.Option("--per-slice", help="Count an object in every slice that shows it.")
]
MaxDefect = Annotated[
    float | None,
    typer.Option(
        metavar="AREA",
        help="For an exact model: the largest defect that passes.  [default: the good parts']",
    ),
]
Gauges = Annotated[
    list[str] | None,
    typer.Option(
        "--gauge",
        metavar="NAME=MEASURE:PLACES[:LOW..HIGH]",
        help="For an exact model: a distance, diameter or angle on the example. Repeatable.",
    ),
]
LABELS = typer.Option(
    metavar="FILE_OR_FOLDER",
    help="Every object of some images: COCO, VOC, LabelMe, YOLO, masks, ImageJ, GeoJSON or CSV.",
)
"""Annotates a `Path`, or a `Path | None` where the labels may be left out."""


@contextmanager
def wrong_call() -> Iterator[None]:
    """Report what is refused inside as a mistake in the command, not in a file."""
    try:
        yield
    except InputError as error:
        raise typer.BadParameter(str(error)) from None


def words(text: str | None) -> list[str]:
    """Return the words between commas."""
    return [word.strip() for word in text.split(",")] if text else []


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
