"""The pixels inside outlines, and what they hold."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial import KDTree

from activebasis.arrays import Array
from activebasis.polygons import covered

STATISTICS = ("mean", "sum", "max")


def intensities(outlines: Sequence[Array], samples: Array) -> dict[str, Array]:
    """Return the columns mean_0, sum_0, max_0, mean_1 and so on, of (rows, columns, channels).

    Each object has the pixels that the label image gives it. Missing ones are left out, and an
    object with none has NaN.
    """
    values = np.full((len(outlines), samples.shape[2], len(STATISTICS)), np.nan)
    for row, own in enumerate(_own_samples(outlines, samples)):
        known = np.isfinite(own)
        counts, sums = known.sum(0), own.sum(0, where=known)
        figures = sums / np.maximum(counts, 1), sums, own.max(0, where=known, initial=-np.inf)
        values[row, counts > 0] = np.transpose(figures)[counts > 0]
    return {
        f"{name}_{channel}": values[:, channel, column]
        for channel in range(samples.shape[2])
        for column, name in enumerate(STATISTICS)
    }


def _own_samples(outlines: Sequence[Array], samples: Array) -> Iterator[Array]:
    """Yield (pixels, channels) for each outline, less what earlier ones cover.

    Only neighbours are compared, since a whole label image may take more memory than the image.
    """
    if not outlines:
        return
    parts = [covered(outline, samples.shape[:2]) for outline in outlines]
    starts = np.array([(rows.start, columns.start) for (rows, columns), _ in parts])
    ends = starts + [inside.shape for _, inside in parts]
    neighbours = KDTree(starts).query_ball_point(starts, (ends - starts).max(), p=np.inf)
    for row, (window, inside) in enumerate(parts):
        own, earlier = inside.copy(), np.array(neighbours[row])
        earlier = earlier[earlier < row]
        lows, highs = np.maximum(starts[earlier], starts[row]), np.minimum(ends[earlier], ends[row])
        for at in np.flatnonzero((lows < highs).all(axis=1)):
            mine, theirs = (
                tuple(map(slice, lows[at] - starts[one], highs[at] - starts[one]))
                for one in (row, earlier[at])
            )
            own[mine] &= ~parts[earlier[at]][1][theirs]
        yield samples[window][own].astype(float)
