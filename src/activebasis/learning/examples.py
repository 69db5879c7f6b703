"""What a user points at."""

from dataclasses import dataclass
from os import PathLike

from activebasis.arrays import Array
from activebasis.images import Page


@dataclass(frozen=True, eq=False)
class Example:
    """An object to look for, or, with `negative`, something not to mistake for one."""

    image: str | PathLike[str] | Array | Page
    box: tuple[float, float, float, float] | None = None
    """Left, top, width and height from the image's top-left corner. None is the whole image."""
    kind: str | None = None
    """The name under which it is counted."""
    mask: Array | None = None
    """False where the pixels do not matter; of the box's shape or the image's."""
    negative: bool = False
