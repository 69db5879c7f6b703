"""An image's decoded samples, and the gray or colour picture that is searched."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require

BAND = 256
"""Rows worked on at a time, so that a large image is never copied whole as floats."""
SAMPLES = 250_000
"""Pixels sampled to judge transparency."""
COLOURS = ("red", "green", "blue")
MIXES = ("auto", "gray")
MOST_LISTED = 8
"""A message gives more unnamed channels than this as a range."""
CLEAR_OR_OPAQUE = 0.5
"""In an alpha channel, at least this share is fully clear or opaque. In a measured one, less is."""
NOT_ALPHA = (
    "its last channel is not searched, since it is where transparency would be, but it does not "
    "look like transparency; to search it, give its number as the channel"
)


@dataclass(frozen=True, eq=False)
class Raster:
    """The pixels of one image."""

    samples: Array
    """(rows, columns, channels) in the file's own units, without transparency. NaN is missing."""
    picture: Array | None = None
    """Gray or RGB, as the image is displayed. None if its channels are not colours."""
    alpha: Array | None = None
    """(rows, columns) bool: the pixels that are mostly opaque. None without transparency."""
    doubt: str = ""
    """A warning about how the pixels were interpreted, or ""."""
    indexes: Array | None = None
    """(rows, columns): palette indexes, if index 0 can be taken for a mask's background."""

    @property
    def stored(self) -> Array:
        """(rows, columns, channels): the values of a mask, which are its palette indexes if any."""
        return self.samples if self.indexes is None else self.indexes[..., None]

    def indexed(self, indexes: Array, palette: Array) -> Self:
        """Return the raster with its palette indexes, unless its background is not index 0.

        Editors reorder palettes, so black at another index is taken for the background. The
        exception is ImageJ's inverting table, which shows the objects black.
        """
        black = np.asarray(~palette.any(axis=1))
        inverting = len(palette) == 256 and (np.diff(palette.astype(int), axis=0) < 0).all()
        by_number = black[0] or inverting or not black.take(indexes, mode="clip").any()
        return replace(self, indexes=indexes) if by_number else self

    @classmethod
    def of(cls, pixels: Array, *, known_alpha: bool = False) -> Self:
        """Wrap gray or RGB pixels. A 2nd or 4th channel is alpha, if known or if it looks so."""
        samples = np.atleast_3d(pixels)
        if samples.shape[2] % 2:
            return cls(samples, _plain(pixels))
        colours, alpha = samples[..., :-1], samples[..., -1]
        if alpha.min() == alpha.max():
            return cls(colours, _plain(colours))
        opaque = _opaque(alpha)
        if known_alpha or _is_alpha(alpha, opaque):
            return cls(
                colours, _plain(_composited(colours, alpha, opaque)), alpha > alpha.max() / 2
            )
        return cls(samples, _plain(colours), doubt=NOT_ALPHA)

    def view(self, channel: int | str, names: Sequence[str]) -> Array:
        """Return the gray or RGB pixels to search. An image with one channel always gives that."""
        count, picture = self.samples.shape[2], self.picture
        if picture is not None and (count == 1 or channel in (*MIXES, *COLOURS)):
            return picture  # A model mixes the colours itself.
        if channel in MIXES:
            mixed = count == len(COLOURS)
            return self.samples if mixed else np.asarray(self.samples.mean(2, dtype=np.float32))
        number = channel_number(channel, names or [""] * count)
        if picture is not None and picture.ndim == 3 and number < len(COLOURS):
            return picture[..., number]
        return self.samples[..., number]

    def checksum(self) -> int:
        """Return a number that changes if any sample does."""
        total = 0
        for rows in bands(self.samples):
            total = zlib.crc32(np.ascontiguousarray(self.samples[rows]).data, total)
        return total


def channel_number(channel: int | str, names: Sequence[str]) -> int:
    """Return the number of a channel that is given by number, by name, or as one of 3 colours."""
    known = [name.casefold() for name in names]
    if isinstance(channel, str):
        for choices in (known, COLOURS if len(names) == len(COLOURS) else ()):
            if channel.casefold() in choices:
                return choices.index(channel.casefold())
    problem = f"it has no channel {channel!r}; its channels are {channel_titles(names)}"
    require(not isinstance(channel, str) and channel < len(names), problem)
    return int(channel)


def channel_title(number: int, names: Sequence[str]) -> str:
    """Return "1 (DAPI)", or "1" for a channel with no name."""
    return f"{number} ({names[number]})" if names[number] else str(number)


def channel_titles(names: Sequence[str]) -> str:
    """Return a list of the channels for a message."""
    if len(names) > MOST_LISTED and not any(names):
        return f"0 to {len(names) - 1}"
    return ", ".join(channel_title(number, names) for number in range(len(names)))


def bands(pixels: Array) -> Iterator[slice]:
    """Yield an image's rows, a few at a time."""
    return (slice(top, top + BAND) for top in range(0, len(pixels), BAND))


def _plain(pixels: Array) -> Array:
    return pixels[..., 0] if pixels.shape[2:] == (1,) else pixels


def _sample(pixels: Array) -> Array:
    step = 1 + int(np.sqrt(pixels.shape[0] * pixels.shape[1] / SAMPLES))
    return pixels[::step, ::step]


def _opaque(alpha: Array) -> float:
    """Return the value that would mean opaque."""
    if alpha.dtype.kind == "u" and alpha.itemsize <= 2:
        return float(np.iinfo(alpha.dtype).max)
    return 1.0 if alpha.max() <= 1 else 255.0


def _is_alpha(alpha: Array, opaque: float) -> bool:
    sample = _sample(alpha)
    ends = np.mean((sample == 0) | (sample == opaque))
    # A sparse marker is mostly 0 too, but few of its other pixels are at the very top.
    solid = np.sum(sample == opaque) >= CLEAR_OR_OPAQUE * np.count_nonzero(sample)
    return bool(alpha.max() == opaque and ends >= CLEAR_OR_OPAQUE and solid)


def _composited(colours: Array, alpha: Array, opaque: float) -> Array:
    """Return a picture over white; or over black, if what is visible is light."""
    weights = _sample(alpha).astype(float)
    seen = np.nan_to_num(_sample(colours).astype(float))
    # Deeper samples seldom fill their range, and a far brighter ground would flatten them.
    white = opaque if colours.itemsize == 1 else float(seen.max()) or opaque
    light = (seen.mean(2) * weights).sum() > white / 2 * weights.sum()
    picture = np.empty(colours.shape, colours.dtype)
    for rows in bands(picture):
        share = alpha[rows, :, None] / np.float32(opaque)
        mixed = colours[rows] * share + (0 if light else white) * (1 - share)
        picture[rows] = mixed if picture.dtype.kind == "f" else np.rint(mixed)
    return picture
