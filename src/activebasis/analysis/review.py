"""Which counts a person should look at first, and why."""

import numpy as np

from activebasis.arrays import Array

AT_END = 1.12
"""A scale within this factor of an end of the range may be that of an object beyond it."""


def doubt(count: int, doubtful: int) -> float:
    """Return doubtful matches over counted ones, each plus 1, so that a count of 0 ranks high."""
    return (doubtful + 1) / (count + 1)


def concern_of(scales: Array, ranges: Array, doubtful: int) -> str:
    """Return why a count may be wrong, or "", given matches' scales and searched ranges (n, 2)."""
    (low, high), count = ranges.T, len(scales)
    wide = high > 2 * low
    for word, ends in (("smallest", scales < low * AT_END), ("largest", scales > high / AT_END)):
        if np.sum(ends & wide) > max(count / 2, 1):
            return (
                f"most matches are of the {word} size searched; widen the scales, or box one here"
            )
    if not count:
        return "nothing is counted; if there are objects, click one"
    return (
        "more matches are in doubt than are counted; click a few"
        if doubtful > max(count, 3)
        else ""
    )
