"""Choosing which of a microscope's channels to search."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.errors import InputError
from activebasis.learning.example import Example, shown_in
from activebasis.reading.pages import Page, one_page, resized
from activebasis.reading.raster import channel_title, channel_titles
from activebasis.strokes.scene import GRAY
from activebasis.strokes.tones import measure_tones

NUCLEAR = re.compile(r"dapi|hoechst|draq|\bdna\b|h2b|nucle(i|us|ar)", re.IGNORECASE)
"""Names of nuclear stains. Every cell takes one, so counting nuclei counts cells."""
LOOKED_AT = 3
"""Pages that are sampled. They are spread over a stack, since its first slices may be out of
focus."""
LONGEST_SIDE = 1024
SOLID = np.ones((5, 5), np.uint8)
"""A structuring element that fits inside an object, but not inside a membrane, a fibre or a
speck."""
NOISE_SPAN = 20
"""A channel whose range is this many times its noise has its edge score halved."""
SHOWS = 0.5
"""A channel shows the examples if their contrast in it is at least this share of the best
channel's."""


def choose_channel(
    pages: Sequence[Page], examples: Sequence[Example] = ()
) -> tuple[int | str, str]:
    """Return a channel's name or number, and a sentence that says so; "auto" if none have any.

    Among the channels that show the examples, it is a nuclear stain if one is named, and otherwise
    the one with the most clear edge around solid shapes.
    """
    marked = [(one_page(e.image), e) for e in examples if not e.negative]
    marked = [(page, example) for page, example in marked if page.layout.channels]
    several = [page for page, _ in marked] or [p for p in pages if p.layout.channels and not p.flaw]
    if not several:
        return "auto", ""
    names = several[0].layout.channels
    alike = [page for page in several if page.layout.channels == names]
    scores = np.full(len(names), 1e-9)
    for number in np.unique(((np.arange(LOOKED_AT) + 0.5) * len(alike) / LOOKED_AT).astype(int)):
        with suppress(InputError):  # Whoever searches the page will say what is wrong with it.
            scores += [_solid_edge(plane) for plane in _planes(alike[number])]
    scores[[bool(NUCLEAR.search(name)) for name in names]] += scores.max()
    if contrasts := [_contrasts(p, e) for p, e in marked[:LOOKED_AT] if p in alike]:
        contrast = np.mean(contrasts, axis=0)
        scores[contrast < SHOWS * contrast.max()] = 0
    best = int(scores.argmax())
    listed = channel_titles(names)
    said = f"{several[0].name}: of its channels {listed}, channel {channel_title(best, names)}"
    return names[best] or best, f"{said} is searched"


def _planes(page: Page) -> Iterator[Array]:
    return iter(np.moveaxis(page.raster().samples, 2, 0))


def _solid_edge(plane: Array) -> float:
    """Return the summed slope along the borders of a channel's solid parts, in its own range."""
    zoom = LONGEST_SIDE / max(plane.shape)
    if zoom < 1:
        plane = resized(plane, *(max(round(side * zoom), 1) for side in plane.shape[::-1]))
    tones = measure_tones(plane, GRAY)
    smooth = cv2.GaussianBlur(np.ascontiguousarray(tones.scaled(plane).clip(0, 1)), (0, 0), 1)
    _, bright = cv2.threshold((255 * smooth).astype(np.uint8), 0, 1, cv2.THRESH_OTSU)
    solid = cv2.morphologyEx(bright, cv2.MORPH_OPEN, SOLID)
    border = solid > cv2.erode(solid, SOLID[:3, :3])
    slope = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, SOLID)
    return float(np.square(slope[border]).sum() / (1 + (NOISE_SPAN * tones.noise) ** 4))


def _contrasts(page: Page, example: Example) -> list[float]:
    """Return how much each channel varies around an example, beyond its noise, in its own range."""
    contrasts = []
    for plane in _planes(page):
        tones = measure_tones(plane, GRAY)
        try:
            spread = float(tones.scaled(shown_in(example, plane, str(page)).pixels).std())
        except InputError:  # It is flat in this channel, or learning will say what is wrong.
            spread = 0
        contrasts.append(max(spread - tones.noise, 0))
    return contrasts
