"""Nikon ND2, through nd2."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import nd2
import numpy as np

from activebasis.arrays import Array
from activebasis.reading.microscopes.series import Series


@contextmanager
def series_in(path: Path) -> Iterator[list[Series]]:
    """Give the file's one series. The positions of the stage are an axis of it."""
    with nd2.ND2File(path) as file:
        sizes = {axis: size for axis, size in file.sizes.items() if axis not in "YXS"}
        loops = {axis: size for axis, size in sizes.items() if axis != "C"}
        shape = file.sizes.get("Y", 1), file.sizes.get("X", 1)

        def plane(place: dict[str, int]) -> Array:
            number = np.ravel_multi_index([place[axis] for axis in loops], [*loops.values()])
            frame = file.read_frame(number).reshape(sizes.get("C", 1), *shape, -1)
            return np.array(frame[place.get("C", 0)])  # A copy: the frame is mapped from the file.

        # An unknown size is given as 1.
        channels = file.metadata.channels or []
        calibrated = channels and channels[0].volume.axesCalibrated[0]
        sides = file.voxel_size()[:2] if calibrated else (0, 0)
        names = [one.channel.name for one in channels]
        yield [Series(sizes, shape, plane, names, sides, "S" in file.sizes)]
