"""Reading an image at the points of a posed pattern."""

import numpy as np

from activebasis.arrays import Array, kernel


@kernel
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
    rows, columns, channels = image.shape
    flat, xs, ys = image.ravel(), points[:, 0].copy(), points[:, 1].copy()
    across, down = np.uint32(channels * (columns > 1)), np.uint32(channels * columns * (rows > 1))
    corners, right = np.empty(len(xs), np.uint32), np.empty(len(xs), np.float32)
    below, last_x, last_y = np.empty_like(right), max(columns - 1.0001, 0), max(rows - 1.0001, 0)
    for pose in poses:
        (a, b), (c, d), (left, top) = matrices[pose, 0], matrices[pose, 1], centres[pose]
        for i in range(len(xs)):
            x, y = left + a * xs[i] + b * ys[i], top + c * xs[i] + d * ys[i]
            inside[pose, i] = (x >= -0.5) & (x <= columns - 0.5) & (y >= -0.5) & (y <= rows - 0.5)
            x, y = x if x > 0 else 0.0, y if y > 0 else 0.0
            x, y = x if x < last_x else last_x, y if y < last_y else last_y
            right[i], below[i] = x - np.floor(x), y - np.floor(y)
            corners[i] = np.int32((np.floor(y) * columns + np.floor(x)) * channels)
        for channel in range(np.uint32(values.shape[1])):
            for i in range(len(xs)):
                at = corners[i] + channel
                upper = flat[at] + right[i] * (flat[at + across] - flat[at])
                lower = flat[at + down] + right[i] * (flat[at + down + across] - flat[at + down])
                values[pose, channel, i] = upper + below[i] * (lower - upper)
