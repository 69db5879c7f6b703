"""COCO's masks: the lengths of runs down the columns, of background and object in turn."""

import msgspec
import numpy as np

from activebasis.arrays import Array
from activebasis.reading.layout import MAX_PIXELS


class RunLengths(msgspec.Struct):
    """A mask, whose lengths are listed or packed as text."""

    size: tuple[int, int]
    """Rows and columns."""
    counts: list[int] | str

    def columns(self) -> tuple[int, Array] | None:
        """Return the object's first column and a mask from there; None if the runs do not fit."""
        lengths = _unpacked(self.counts) if isinstance(self.counts, str) else self.counts
        rows, columns = self.size
        fits = min([*lengths, rows - 1]) >= 0 and sum(lengths) == rows * columns <= MAX_PIXELS
        if not (fits and any(lengths[1::2])):
            return None
        left, above = divmod(lengths[0], rows)
        runs = [above, *lengths[1 : len(lengths) // 2 * 2]]
        mask = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
        return left, np.pad(mask, (0, -len(mask) % rows)).reshape(-1, rows).T


def _unpacked(text: str) -> list[int]:
    """Return the lengths. Each letter past "0" has five bits of one, and a sixth if more follow."""
    lengths: list[int] = []
    value = bits = 0
    for letter in text:
        more, digit = divmod(ord(letter) - ord("0"), 32)
        value, bits = value + (digit << bits), bits + 5
        if not more:
            value -= (digit >= 16) << bits  # Two's complement.
            # From the fourth on, each is stored as its change from the last run of its sort.
            lengths.append(value + (lengths[-2] if len(lengths) > 2 else 0))
            value = bits = 0
    return lengths
