"""Decoding one image of a TIFF: tifffile gives the stored samples, which are interpreted here."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffPage

from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.reading.layout import Layout, Plane, require_size
from activebasis.reading.orientation import upright
from activebasis.reading.raster import Raster, bands

ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
CONVERTED = (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB, PHOTOMETRIC.YCBCR)
JPEGS = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.APERIO_JP2000_YCBC)
RAMP_STEP = 0.02
"""Neighbouring colours of a lookup table differ by under this share of the range; a palette's by
more."""


def read_tiff(layout: Layout) -> Raster:
    """Return the image whose planes a layout lists."""
    first, *others = layout.planes
    samples, tags = _read_plane(first, len(layout.planes))
    if others:
        depth = samples.shape[2]
        stack = np.empty((len(layout.planes), depth, *samples.shape[:2]), samples.dtype)
        for number, plane in enumerate(layout.planes):
            stack[number] = np.moveaxis(_read_plane(plane)[0] if number else samples, 2, 0)
        samples = np.moveaxis(stack.reshape(-1, *samples.shape[:2]), 0, 2)
    if layout.channels:
        return Raster(_no_data_as_nan(samples, tags))
    return _picture(samples, tags)


def colours_in(tags: TiffPage) -> int:
    """Return how many of a pixel's samples make its gray or colour, with its transparency."""
    own = tags.samplesperpixel - len(tags.extrasamples)
    if tags.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE):
        own = 1
    unnamed_alpha = tags.photometric == PHOTOMETRIC.RGB and own == 4
    return own + (not unnamed_alpha and any(extra in ALPHAS for extra in tags.extrasamples[:1]))


def _read_plane(plane: Plane, planes: int = 1) -> tuple[Array, TiffPage]:
    """Return (rows, columns, samples), upright, with their tags."""
    with tifffile.TiffFile(plane.path) as tiff:
        stored = tiff.pages[plane.directory]
        tags = stored.keyframe
        assert tags
        require_size(tags.imagelength, tags.imagewidth, planes * tags.samplesperpixel)
        known = tags.dtype is not None and tags.dtype.kind in "buif"
        require(known, f"its samples are complex, or of {tags.bitspersample} bits that no type has")
        require(tags.imagedepth == 1, "a TIFF with depth inside a page cannot be read")
        codec = getattr(tags.compression, "name", tags.compression)
        known = tags.compression in tifffile.TIFF.DECOMPRESSORS
        require(known, f"its compression ({codec}) cannot be read; save it with LZW or none")
        ends = np.add(stored.dataoffsets, stored.databytecounts)
        require(ends.max() <= tiff.filehandle.size, "the file is cut off")
        if plane.skipped:
            assert tags.dtype
            tiff.filehandle.seek(stored.dataoffsets[0] + plane.skipped * tags.nbytes)
            pixels = tiff.filehandle.read_array(tiff.byteorder + tags.dtype.char, tags.size)
        else:
            pixels = stored.asarray(maxworkers=1, buffersize=2**24)
        orientation = tags.tags.valueof("Orientation", 0)
        for lazy in ("ColorMap", "GDAL_NODATA"):  # While the file is open.
            tags.tags.valueof(lazy)
    apart, _, rows, columns, _ = tags.shaped
    pixels = np.moveaxis(pixels.reshape(apart, rows, columns, -1), 0, 2).reshape(rows, columns, -1)
    return upright(pixels.astype(np.uint8) if pixels.dtype == bool else pixels, orientation), tags


def _picture(samples: Array, tags: TiffPage) -> Raster:
    """Interpret samples by their photometric tag: as a palette, another colour space or gray."""
    photometric, colours = tags.photometric, colours_in(tags)
    if tags.bitspersample == 1 and photometric != PHOTOMETRIC.PALETTE:
        samples *= 255
    if photometric == PHOTOMETRIC.PALETTE and (table := _palette(tags)) is not None:
        colourful = Raster.of(table[samples[..., 0]])
        return (
            replace(colourful, samples=samples)
            if _is_measured(tags)
            else colourful.indexed(samples[..., 0], table)
        )
    if photometric in CONVERTED and not (
        photometric == PHOTOMETRIC.YCBCR and tags.compression in JPEGS
    ):
        return Raster.of(_as_rgb(samples, tags))
    samples = _no_data_as_nan(samples, tags)
    premultiplied = EXTRASAMPLE.ASSOCALPHA in tags.extrasamples
    raster = Raster.of(samples[..., :colours], known_alpha=premultiplied)
    if samples.shape[2] > colours:
        raster = replace(raster, samples=samples)
    if photometric == PHOTOMETRIC.MINISWHITE and raster.picture is not None:
        white = 255 if tags.bitspersample == 1 else 2**tags.bitspersample - 1
        unsigned = raster.picture.dtype.kind == "u"
        raster = replace(raster, picture=white - raster.picture if unsigned else -raster.picture)
    return raster


def _palette(tags: TiffPage) -> Array | None:
    """Return (values, RGB) uint8; or None if the table only tints a microscope's measurements."""
    if tags.colormap is None:
        return None
    table = tags.colormap.T >> (8 if tags.colormap.max() > 255 else 0)
    is_ramp = np.abs(np.diff(table.astype(int), axis=0)).mean() < RAMP_STEP * 255
    if is_ramp and _is_measured(tags):
        return None
    return np.asarray(table, np.uint8)


def _is_measured(tags: TiffPage) -> bool:
    """Return whether a page's values are measurements, with a colour table only for display."""
    return tags.parent.is_imagej or tags.parent.is_ome


def _as_rgb(samples: Array, tags: TiffPage) -> Array:
    """Return CMYK, L*a*b* or YCbCr as 8-bit RGB."""
    mode = dict(zip(CONVERTED, ("CMYK", "LAB", "YCbCr"), strict=True))[
        PHOTOMETRIC(tags.photometric)
    ]
    depth = Image.getmodebands(mode)
    known = samples.dtype.kind in "ui" and samples.shape[2] >= depth
    require(known, f"this form of {mode} cannot be read; save it as RGB")
    rgb = np.empty((*samples.shape[:2], 3), np.uint8)
    for rows in bands(rgb):
        band = (samples[rows, :, :depth] >> max(tags.bitspersample - 8, 0)).astype(np.uint8)
        image = Image.frombytes(mode, band.shape[1::-1], band.tobytes())
        rgb[rows] = np.asarray(image.convert("RGB"))
    return rgb


def _no_data_as_nan(samples: Array, tags: TiffPage) -> Array:
    """Return the samples with NaN where every channel has the declared no-data value."""
    missing = np.zeros((), bool)
    with suppress(ValueError), np.errstate(over="ignore"):
        value = float(str(tags.tags.valueof("GDAL_NODATA")).replace(",", "."))
        missing = np.asarray((samples == value).all(axis=2))
    if missing.any():
        samples = samples.astype(np.result_type(samples.dtype, np.float16), copy=False)
        np.copyto(samples, np.nan, where=missing[..., None])
    return samples
