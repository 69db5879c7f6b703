"""Reading an image at the points of a posed pattern."""

import numpy as np

from activebasis.arrays import Array, bare_kernel


def sample(
    image: Array,
    centres: Array,
    matrices: Array,
    points: Array,
    poses: Array,
    values: Array,
    inside: Array,
) -> None:
    """Interpolate an image (row, column, channel) bilinearly at points (point, 2), in some poses.

    Centres and points are x and y. Writes values (pose, channel, point), and (pose, point) that
    is 1 within the image and 0 beyond, where the border's values are repeated.
    """
    corners, shares = np.empty(len(points), np.uint32), np.empty((2, len(points)), np.float32)
    flat, xy = image.ravel(), np.ascontiguousarray(points.T, float)
    _sample(flat, image.shape, centres, matrices, xy, poses, values, inside, corners, shares)


@bare_kernel
def _sample(
    flat: Array,
    shape: tuple[int, ...],
    centres: Array,
    matrices: Array,
    points: Array,
    poses: Array,
    values: Array,
    inside: Array,
    corners: Array,
    shares: Array,
) -> None:
    rows, columns, channels = shape
    across, down = np.uint32(channels * (columns > 1)), np.uint32(channels * columns * (rows > 1))
    last_x, last_y = (columns - 1.0001) * (columns > 1), (rows - 1.0001) * (rows > 1)
    for k in range(len(poses)):
        pose = poses[k]
        a, b = matrices[pose, 0, 0], matrices[pose, 0, 1]
        c, d = matrices[pose, 1, 0], matrices[pose, 1, 1]
        left, top = centres[pose, 0], centres[pose, 1]
        for i in range(len(corners)):
            x = left + a * points[0, i] + b * points[1, i]
            y = top + c * points[0, i] + d * points[1, i]
            inside[pose, i] = (x >= -0.5) & (x <= columns - 0.5) & (y >= -0.5) & (y <= rows - 0.5)
            x, y = x if x > 0 else 0.0, y if y > 0 else 0.0
            x, y = x if x < last_x else last_x, y if y < last_y else last_y
            shares[0, i], shares[1, i] = x - np.floor(x), y - np.floor(y)
            corners[i] = np.int32((np.floor(y) * columns + np.floor(x)) * channels)
        for channel in range(np.uint32(values.shape[1])):
            for i in range(len(corners)):
                at, right = corners[i] + channel, shares[0, i]
                upper = flat[at] + right * (flat[at + across] - flat[at])
                lower = flat[at + down] + right * (flat[at + down + across] - flat[at + down])
                values[pose, channel, i] = upper + shares[1, i] * (lower - upper)
