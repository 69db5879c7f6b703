"""The names of channels and the size of a pixel, from ImageJ's and OME's metadata in a TIFF."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import tifffile
from tifffile import RESUNIT, TiffFile, TiffPage

INCH = 25_400.0
MICROMETRES = {"pm": 1e-6, "å": 1e-4, "nm": 1e-3, "um": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6}
MICROMETRES |= {"micron": 1.0, "angstrom": 1e-4, "inch": INCH, "inches": INCH, "in": INCH}
PREFIXES = {"pico": "p", "nano": "n", "micro": "u", "milli": "m", "centi": "c", "": ""}
MICROMETRES |= {
    prefix + metre: MICROMETRES[symbol + "m"]
    for prefix, symbol in PREFIXES.items()
    for metre in ("meter", "metre")
}
DEFAULT_DPI = (1, 72, 96, 150, 180, 300, 350, 600)
"""What cameras and editors write, whatever the picture shows. ImageJ and OME pass it on."""
LARGEST_BARE = 10.0
"""In micrometres. Resolution tags alone give a pixel size only if it is finer than a printer's."""
TOLERANCE = 0.002
"""Sizes that differ by less are the same, rounded differently."""


def imagej_metadata(source: object) -> dict[str, Any]:
    """Return what ImageJ has noted in a TIFF file; for anything else, nothing."""
    if isinstance(source, Path):
        # A damaged file is reported when its pixels are read.
        with suppress(Exception), tifffile.TiffFile(source) as tiff:
            return tiff.imagej_metadata or {}
    return {}


def imagej_calibration(source: object) -> str:
    """Return how ImageJ's coordinates in a TIFF differ from pixels counted from the top left."""
    notes = imagej_metadata(source)
    if notes.get("inverty"):
        return "with y upward"
    if notes.get("xorigin") or notes.get("yorigin"):
        return "from another origin"
    if isinstance(source, Path):
        with suppress(Exception), tifffile.TiffFile(source) as tiff:
            tags = tiff.pages.first
            units: dict[int, str] = {RESUNIT.INCH: "inches", RESUNIT.CENTIMETER: "cm"}
            unit = units.get(tags.resolutionunit)
            # It takes any resolution for a scale, but for 72 dpi.
            if tags.resolution != (1, 1) and (tags.resolution, unit) != ((72, 72), "inches"):
                named = str(notes.get("unit", unit or "another unit"))
                return "in " + named.replace(r"\u00B5", "µ")
    return ""


def ome_pixels(tiff: TiffFile) -> list[ElementTree.Element]:
    """Return the description of each of an OME-TIFF's stacks."""
    with suppress(ElementTree.ParseError):
        return ElementTree.fromstring(tiff.ome_metadata or "").findall("{*}Image/{*}Pixels")
    return []


def channel_names(tiff: TiffFile, ome: ElementTree.Element | None, count: int) -> tuple[str, ...]:
    """Return a name for each channel, or "" for each."""
    if ome is not None:
        names = [channel.get("Name", "") for channel in ome.findall("{*}Channel")]
    else:
        labels = (tiff.imagej_metadata or {}).get("Labels", [])
        names = [str(label).partition("\n")[0] for label in labels if isinstance(labels, list)]
        # ImageJ labels planes. Those that change over the stack, or count it, name no channel.
        steady = names == names[:count] * (len(names) // count)
        names = names[:count] if steady and not any(n.startswith("c:") for n in names) else []
    return distinct_names(names, count)


def distinct_names(names: Sequence[str], count: int) -> tuple[str, ...]:
    """Return the channels' names if there are `count` different ones, and else "" for each."""
    names = [name.strip() for name in names]
    distinct = len({name.casefold() for name in names}) == len(names) == count
    return tuple(names) if distinct else ("",) * count


def pixel_size(tags: TiffPage, ome: ElementTree.Element | None) -> tuple[float | None, str]:
    """Return a pixel's side in micrometres, or None, and any warning."""
    return square_side(*_sides(tags, ome))


def square_side(across: float, down: float) -> tuple[float | None, str]:
    """Return a pixel's side, or None if it is a default or not square, and any warning."""
    if not (0 < across < math.inf and 0 < down < math.inf):
        return None, ""
    if any(math.isclose(INCH / across, dpi, rel_tol=TOLERANCE) for dpi in DEFAULT_DPI):
        return None, ""
    if not math.isclose(across, down, rel_tol=TOLERANCE):
        return None, f"its pixels are not square ({across:g} by {down:g} µm), so no size is used"
    return across, ""


def _sides(tags: TiffPage, ome: ElementTree.Element | None) -> tuple[float, float]:
    """Return a pixel's width and height in micrometres, or zeros."""
    with suppress(ValueError, TypeError, ZeroDivisionError):
        if ome is not None:
            across, down = (
                float(ome.get(size, 0)) * _micrometres(ome.get(f"{size}Unit", "um"))
                for size in ("PhysicalSizeX", "PhysicalSizeY")
            )
            return across, down or across
        across, down = (1 / per_unit for per_unit in tags.resolution)
        notes = tags.parent.imagej_metadata or {}
        if unit := _micrometres(notes.get("unit", "")):
            return across * unit, down * (_micrometres(notes.get("yunit", "")) or unit)
        units: dict[int, float] = {RESUNIT.INCH: INCH, RESUNIT.CENTIMETER: 1e4}
        unit = units.get(tags.resolutionunit, 0)
        if across * unit < LARGEST_BARE:
            return across * unit, down * unit
    return 0, 0


def _micrometres(unit: object) -> float:
    plain = re.sub(r"\\u00b5|[µμ]", "u", str(unit).strip().lower())
    plain = re.sub(r"\\u(00c5|00e5|212b)", "å", plain)
    return MICROMETRES.get(plain) or MICROMETRES.get(re.sub(r"(?<=\w{5})s$", "", plain), 0)
