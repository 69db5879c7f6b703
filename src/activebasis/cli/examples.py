"""Examples, from the text of their flags."""

import os
import re
from collections.abc import Sequence
from itertools import zip_longest

import typer

from activebasis.api import Example, examples_from_rois
from activebasis.errors import require
from activebasis.names import as_text
from activebasis.reading.pages import Page, pages_of
from activebasis.reading.regions import read_mask

NUMBER = r" *([-+]?(?:\d+\.?\d*|\.\d+)) *"
BOXED = re.compile(rf"(.+):{NUMBER},{NUMBER},{NUMBER},{NUMBER}(?:,(.+))?", re.DOTALL)
LOOSE_BOX = re.compile(rf"(:[^:/\\]*,[^:/\\]*|{NUMBER},{NUMBER},{NUMBER},{NUMBER}(,[^.]*)?)$")
"""What was meant as a box: commas after a colon, or four numbers that lack their colon."""
ROIS = re.compile(r"(.+\.(?:roi|zip|tif)):(.+)", re.IGNORECASE)

Flags = Sequence[str] | None


def examples_from_flags(
    boxes: Flags,
    masks: Flags,
    negatives: Flags,
    rois: Flags,
    images: Flags,
    joined: Sequence[Page] = (),
) -> list[Example]:
    """Return the examples that --example, --example-mask, --negative and --rois give.

    A file that is part of some joined pages, by --channel-files or --project, stands for those.
    """
    for text in images or ():
        _refuse_loose_box(text)
    examples = [
        _example(text, joined, mask) for text, mask in zip_longest(boxes or (), masks or ())
    ]
    for text in rois or ():
        assert images
        require(
            not os.path.isdir(images[0]), f"{images[0]}: --rois needs a file first, not a folder"
        )
        named = ROIS.fullmatch(text)
        path, kind = (named[1], as_text(named[2])) if named else (text, None)
        examples += examples_from_rois(_pages(images[0], joined), path, kind)
    return examples + [_example(text, joined, negative=True) for text in negatives or ()]


def good_from_flags(good: Flags, joined: Sequence[Page]) -> list[Example]:
    """Return the boxes that --good gives, and an example for each page of its files and folders."""
    examples: list[Example] = []
    for text in good or ():
        whole = os.path.exists(text)
        examples += map(Example, _pages(text, joined)) if whole else [_example(text, joined)]
    return examples


def split_example(text: str) -> tuple[str, tuple[float, float, float, float] | None, str | None]:
    r"""Return the path, box and kind. Only a whole trailing box is one: `C:\scan.png` is a path."""
    boxed = BOXED.fullmatch(text)
    if boxed:
        left, top, width, height = map(float, boxed.groups()[1:5])
        return boxed[1], (left, top, width, height), boxed[6] and as_text(boxed[6].strip())
    _refuse_loose_box(text)
    return text, None, None


def _refuse_loose_box(text: str) -> None:
    if LOOSE_BOX.search(text) and not os.path.exists(text):
        raise typer.BadParameter(f"a box is FILE:LEFT,TOP,WIDTH,HEIGHT[,KIND], not {text!r}")


def _example(
    text: str, joined: Sequence[Page], mask: str | None = None, *, negative: bool = False
) -> Example:
    path, box, kind = split_example(text)
    cared = None if mask is None else read_mask(mask)
    return Example(_page(path, joined), box, kind, cared, negative)


def _pages(path: str, joined: Sequence[Page]) -> list[Page]:
    own = [page for page in joined if os.path.abspath(path) in map(os.path.abspath, page.paths)]
    return own or pages_of(path)


def _page(path: str, joined: Sequence[Page]) -> Page:
    """Return the only page of FILE, or the page that FILE#PAGE names."""
    numbered = None if os.path.exists(path) else re.fullmatch(r"(.+)#(\d+)", path)
    require(not os.path.isdir(path), f"{path}: an example is a file, not a folder")
    pages = {page.index: page for page in _pages(numbered[1] if numbered else path, joined)}
    require(numbered or len(pages) == 1, f"{path}: say which page of the stack, as in {path}#0")
    index = int(numbered[2]) if numbered else min(pages)
    require(index in pages, f"{path}: the file has no such page")
    return pages[index]
