"""The parts that failed inspection, as the report shows them."""

from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from activebasis.arrays import Array
from activebasis.pictures.encode import jpeg_bytes
from activebasis.pictures.entry import reduced_part, square_around
from activebasis.search.found import Found

MOST_SHOWN = 200
"""Failed parts that a report has pictures of."""
PIXELS = 200**2
MARGIN = 0.6
"""From a part's centre to its picture's side, over its own longer side."""


class Failure(msgspec.Struct, frozen=True):
    """One part."""

    label: int
    why: str
    jpeg: bytes
    """Empty after a page's first `MOST_SHOWN` failures."""


def failures(
    found: Found, faults: Sequence[Sequence[str]], draw: Callable[[], Array]
) -> list[Failure]:
    """Return the parts that have faults, cut from the picture of the page that `draw` gives."""
    rows = [row for row, own in enumerate(faults) if own]
    drawn, failed = draw() if rows else np.empty(0), []
    for number, row in enumerate(rows):
        half = MARGIN * max(found.width[row], found.height[row])
        box = square_around(found.matches.centres[row], half, drawn.shape)
        jpeg = (
            jpeg_bytes(reduced_part(drawn, (0, 255), box, PIXELS)) if number < MOST_SHOWN else b""
        )
        failed.append(Failure(row + 1, "; ".join(faults[row]), jpeg))
    return failed
