"""One stack of a microscope's file, in the same terms for every maker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from activebasis.arrays import Array


@dataclass(frozen=True)
class Series:
    """Planes of one size, which can be read while their file is open."""

    sizes: dict[str, int]
    """The length of each axis other than rows, columns and RGB: C, Z, T and any more."""
    shape: tuple[int, int]
    """Rows and columns."""
    plane: Callable[[dict[str, int]], Array]
    """Reads one gray or RGB plane, given an index on each axis."""
    names: Sequence[str] = ()
    """Of the channels."""
    sides: tuple[float, float] = (0, 0)
    """A pixel's width and height in micrometres, or zeros."""
    is_rgb: bool = False
    doubt: str = ""
