"""Images made of several: channels saved as separate files, and projections of slices."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from activebasis.errors import require
from activebasis.reading.page import Page
from activebasis.reading.raster import Raster


def paired(pages: Sequence[Page], names: Sequence[str]) -> list[Page]:
    """Return an image for each set of files whose paths differ only in the channels' names.

    A file that is left over gives a page whose `read` says what is missing.
    """
    listed = isinstance(names, list | tuple) and all(isinstance(n, str) and n for n in names)
    distinct = listed and len({name.casefold() for name in names}) == len(names) > 1
    require(distinct, f"the channels' files need two or more different names, not {names!r}")
    sets: dict[object, dict[str, Page]] = defaultdict(dict)
    for page in pages:
        require(isinstance(page.source, Path), f"{page}: only files can be paired by their names")
        # The name that ends last; and of w1 and w10, or GFP and EGFP, the longer.
        ends = [(page.name.rfind(n) + len(n), len(n), n) for n in names if n in page.name]
        end, length, name = max(ends, default=(0, 0, ""))
        sets[page.name[: end - length], page.name[end:], page.index][name] = page
    return [_of_files(files, names) for files in sets.values()]


def projected(pages: Sequence[Page]) -> list[Page]:
    """Return the maximum over the slices of each time point, or over a plain stack's pages."""
    stacks: dict[object, list[Page]] = defaultdict(list)
    for page in pages:
        file = page.source if isinstance(page.source, Path) else id(page)
        stacks[file, page.layout.series, page.layout.t].append(page)
    numbers, results = Counter[str](), []
    for slices in stacks.values():
        first = slices[0]
        if len(slices) > 1 or first.layout.slices > 1:
            layout = replace(first.layout, z=None, planes=())
            whole = len(slices) >= first.layout.slices
            flaw = "" if whole else "some of its slices are in other files, or were left out"
            index, parts = numbers[first.name], tuple(slices)
            first = Page(first.source, first.name, index, flaw, layout, "auto", parts, _maximum)
        numbers[first.name] += 1
        results.append(first)
    return results


def _of_files(files: dict[str, Page], names: Sequence[str]) -> Page:
    some = next(iter(files.values()))
    if "" in files:
        return replace(some, flaw=f"its name has none of {', '.join(names)}")
    if missing := [name for name in names if name not in files]:
        return replace(some, flaw=f"no file of the same name has its channel {missing[0]}")
    parts = tuple(files[name] for name in names)
    layout = replace(parts[0].layout, channels=tuple(names), planes=())
    return replace(parts[0], layout=layout, parts=parts, join=_stacked)


def _stacked(rasters: Iterator[Raster]) -> Raster:
    planes = []
    for raster in rasters:
        require(raster.picture is not None, "one of its files has several channels of its own")
        planes.append(raster.samples.max(axis=2))  # A channel may be saved in its dye's colour.
    require(len({plane.shape for plane in planes}) == 1, "its channels' files differ in size")
    return Raster(np.moveaxis(np.stack(planes), 0, 2))


def _maximum(rasters: Iterator[Raster]) -> Raster:
    first = next(rasters)
    samples = first.samples
    for raster in rasters:
        require(raster.samples.shape == samples.shape, "its slices differ in size")
        samples = np.fmax(samples, raster.samples)
    if first.picture is None:
        return Raster(samples)
    is_rgb = first.picture.ndim == 3 and samples.shape[2] >= 3
    picture = samples[..., :3] if is_rgb else samples[..., 0]
    return Raster(samples, picture, doubt=first.doubt)
