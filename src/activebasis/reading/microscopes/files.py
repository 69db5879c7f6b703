"""Which images a microscope's file holds, and their pixels."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager
from importlib import import_module
from itertools import product
from pathlib import Path

import numpy as np

from activebasis.errors import InputError, require
from activebasis.reading.layout import MAX_PLANES, Layout, require_size
from activebasis.reading.microscopes.series import Series
from activebasis.reading.raster import Raster
from activebasis.reading.tiff_metadata import distinct_names, square_side

MAKERS = {".czi": "zeiss", ".nd2": "nikon", ".lif": "leica"}
"""The module that reads each format. Its extra is named like the suffix."""


def list_microscope(path: Path) -> list[Layout]:
    """Return an image for each series, position, time point and slice; slices run fastest."""
    with _opened(path) as every:
        stacks = [(n, series, place) for n, series in enumerate(every) for place in _places(series)]
        return [layout for n, stack in enumerate(stacks) for layout in _layouts(n, *stack)]


def read_microscope(path: Path, layout: Layout) -> Raster:
    """Return one of the images that were listed."""
    with _opened(path) as every:
        series = every[layout.frame]
        count = series.sizes.get("C", 1)
        require_size(*series.shape, count)
        places = [{"C": c} for c in range(count)] if "C" in series.sizes else [{}]
        samples = np.dstack([series.plane(dict(layout.place) | place) for place in places])
    return Raster(samples) if layout.channels else Raster.of(samples)


def _opened(path: Path) -> AbstractContextManager[list[Series]]:
    suffix = path.suffix.lower()
    try:
        reader = import_module(f"{__package__}.{MAKERS[suffix]}")
    except ImportError as error:
        command = f'pip install ".[{suffix[1:]}]"'
        advice = f"in the folder of activebasis, run {command}"
        raise InputError(f"{suffix} files need {error.name}: {advice}") from None
    return reader.series_in(path)  # type: ignore[no-any-return]


def _places(series: Series) -> Iterator[dict[str, int]]:
    """Yield each place on the axes other than channel, slice and time."""
    require(math.prod(series.sizes.values()) <= MAX_PLANES, f"it states over {MAX_PLANES:,} planes")
    others = {axis: size for axis, size in series.sizes.items() if axis not in ("C", "Z", "T")}
    for place in product(*map(range, others.values())):
        yield dict(zip(others, place, strict=True))


def _layouts(stack: int, number: int, series: Series, place: dict[str, int]) -> Iterator[Layout]:
    times, slices, count = (series.sizes.get(axis, 1) for axis in "TZC")
    names = distinct_names(series.names, count * (3 if series.is_rgb else 1)) if count > 1 else ()
    size, doubt = square_side(*series.sides)
    for t, z in product(range(times), range(slices)):
        here = place | {axis: at for axis, at in (("T", t), ("Z", z)) if axis in series.sizes}
        yield Layout(
            names,
            t if times * slices > 1 else None,
            z if times * slices > 1 else None,
            times,
            slices,
            stack,
            size,
            doubt=doubt or series.doubt,
            frame=number,
            place=tuple(here.items()),
        )
