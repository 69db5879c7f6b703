"""COCO's masks: the lengths of runs down the columns, of ground and of object in turn."""

from itertools import accumulate

import msgspec


class RunLengths(msgspec.Struct):
    """A mask, whose lengths are listed or packed as text."""

    size: tuple[int, int]
    """Rows and columns."""
    counts: list[int] | str

    def corners(self) -> list[int]:
        """Return x, y, x, y and so on of a box around each run; none if the runs do not fit."""
        lengths = _unpacked(self.counts) if isinstance(self.counts, str) else self.counts
        rows, columns = self.size
        if min([*lengths, rows - 1]) < 0 or sum(lengths) != rows * columns:
            return []
        ends, corners = list(accumulate(lengths)), []
        for start, end in zip(ends[::2], ends[1::2], strict=False):
            if start < end:
                (left, top), (right, bottom) = divmod(start, rows), divmod(end - 1, rows)
                top, bottom = (top, bottom) if left == right else (0, rows - 1)
                corners += [left, top, right + 1, bottom + 1]
        return corners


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
