"""Choosing the channel of images and examples that is searched."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import InputWarning
from activebasis.learning.channel import choose_channel
from activebasis.learning.example import Example
from activebasis.learning.labels import Lesson
from activebasis.reading.pages import Page, one_page
from activebasis.reading.raster import COLOURS, MIXES
from activebasis.reading.regions import are_numbers
from activebasis.settings import Settings, as_channel

LEAST_OPAQUE = 0.1
"""Share of an example's box. With less it is a line drawing, whose gaps are part of its shape."""
ONE_CHANNEL = (
    "channel {} is asked for, but an image with only one is searched whatever it shows; pair the "
    "channels' files with --channel-files, and save a stack of channels as a hyperstack"
)
"""It names no file, so that a run says it once."""


def settled(
    channel: int | str, pages: Sequence[Page], examples: Sequence[Example] = ()
) -> int | str:
    """Return the channel that was asked for; or choose one where there are several, and warn."""
    if channel != "auto":
        return channel
    channel, said = choose_channel(pages, examples)
    if said:
        warnings.warn(f"{said}; to search another, name the channel", InputWarning, stacklevel=3)
    return channel


def to_search(settings: Settings, asked: int | str | None, pages: Sequence[Page]) -> list[Page]:
    """Return pages on the channel that was asked for, or else the model's, or else a chosen one.

    A choice holds only for images with the same channels: in others, its number is another stain.
    """
    channel = settings.channel if asked is None else as_channel(asked)
    if channel != "auto":
        return on_channel(pages, channel)
    alike: dict[tuple[str, ...], list[Page]] = defaultdict(list)
    for page in pages:
        if page.channel == "auto":
            alike[page.layout.channels].append(page)
    chosen: dict[tuple[str, ...], int | str] = {}
    for names, some in alike.items():
        named = [earlier for earlier in chosen.values() if earlier in names]
        chosen[names] = named[0] if named else settled("auto", some)
    return [
        replace(page, channel=chosen[page.layout.channels]) if page.channel == "auto" else page
        for page in pages
    ]


def on_channel(pages: Sequence[Page], channel: int | str) -> list[Page]:
    """Return pages whose `read` gives this channel."""
    return [page if page.channel == channel else replace(page, channel=channel) for page in pages]


def prepared(lesson: Lesson, channel: int | str) -> Lesson:
    """Return a lesson on a channel. An example without a mask gets its transparency as one."""
    (page,) = on_channel([one_page(lesson.image)], channel)
    if isinstance(lesson, Example):
        return replace(lesson, image=page, mask=_mask_of(lesson, page))
    return lesson if page == lesson.page else replace(lesson, image=page)


def _mask_of(example: Example, page: Page) -> Array | None:
    alpha = page.raster().alpha if example.mask is None and example.point is None else None
    if alpha is None:
        return example.mask
    boxed = alpha
    if are_numbers(example.box, 4) and np.isfinite(box := np.array(example.box, float)).all():
        left, top, right, bottom = np.r_[box[:2], box[:2] + box[2:]].clip(0).astype(int)
        boxed = alpha[top:bottom, left:right]
    masks = boxed.size and LEAST_OPAQUE <= boxed.mean() < 1
    return alpha if masks else None


def doubts_of(page: Page) -> list[str]:
    """Return warnings on how a page is read. This decodes the page."""
    raster = page.raster()
    doubts = [page.layout.doubt, raster.doubt * isinstance(page.channel, str)]
    named = [f"{page.name}: {doubt}" for doubt in doubts if doubt]
    lacking = raster.samples.shape[2] == 1 and page.channel not in (*MIXES, *COLOURS)
    return named + [ONE_CHANNEL.format(page.channel)] * lacking
