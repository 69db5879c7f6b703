"""Finding an edge to a fraction of a pixel, along the normal of where one is expected."""

import numpy as np

from activebasis.arrays import Array, kernel

CLIMB = 2
"""Steps that the search may take along a normal. The peak may lie half a step farther."""


@kernel
def edges_along(
    plane: Array, centres: Array, matrices: Array, points: Array, normals: Array, signs: Array
) -> Array:
    """Climb to the nearest peak of the gradient along each normal, in each pose.

    `plane` is float32, and is read as a cubic B-spline, which shifts no edge between pixels.
    `points` and unit `normals` are (point, 2) of x and y; a pose's matrix takes both to pixels.
    `signs` is (pose,): 1 for edges that rise along the normal, -1 that fall, 0 for either.

    Return (4, pose, point), in steps of one normal: the peak's offset, the gradient along the
    normal and across it, and the peak's curvature. All are 0 where there is no peak.
    """
    out = np.zeros((4, len(centres), len(points)), np.float32)
    rows, columns = plane.shape

    # A closure is inlined. Passing the plane to another kernel would double the time.
    def slopes(x: float, y: float, u: float, v: float) -> tuple[float, float]:
        column, row = int(np.floor(x)), int(np.floor(y))
        widths, runs = _spline(np.float32(x - column))
        heights, rises = _spline(np.float32(y - row))
        right = down = np.float32(0)
        for k in range(4):
            line = np.uint64(min(max(row + k - 1, 0), rows - 1))
            value = slope = np.float32(0)
            for j in range(4):
                pixel = plane[line, np.uint64(min(max(column + j - 1, 0), columns - 1))]
                value += widths[j] * pixel
                slope += runs[j] * pixel
            right += heights[k] * slope
            down += rises[k] * value
        return float(right * u + down * v), float(down * u - right * v)

    for pose in range(len(centres)):
        (a, b), (c, d) = matrices[pose, 0], matrices[pose, 1]
        for i in range(len(points)):
            x = centres[pose, 0] + a * points[i, 0] + b * points[i, 1]
            y = centres[pose, 1] + c * points[i, 0] + d * points[i, 1]
            if not (0 <= x <= columns - 1 and 0 <= y <= rows - 1):
                continue
            u, v = a * normals[i, 0] + b * normals[i, 1], c * normals[i, 0] + d * normals[i, 1]
            here, across = slopes(x, y, u, v)
            sign = signs[pose] if signs[pose] else np.copysign(1.0, here)
            behind, across_behind = slopes(x - u, y - v, u, v)
            ahead, across_ahead = slopes(x + u, y + v, u, v)
            way, steps = 1, 0
            if sign * behind > sign * ahead:
                way, behind, ahead, across_ahead = -1, ahead, behind, across_behind
            while sign * ahead > sign * here and steps < CLIMB:
                steps += 1
                behind, here, across = here, ahead, across_ahead
                far = way * (steps + 1)
                ahead, across_ahead = slopes(x + far * u, y + far * v, u, v)
            curvature = sign * (2 * here - behind - ahead)
            if sign * here > 0 and sign * here >= sign * ahead and curvature > 0:
                rest = sign * (ahead - behind) / (2 * curvature)
                out[0, pose, i] = way * (steps + rest)
                out[1, pose, i] = sign * here + curvature * rest * rest / 2
                out[2, pose, i] = sign * (across + rest * (across_ahead - across))
                out[3, pose, i] = curvature
    return out


@kernel
def _spline(t: np.float32) -> tuple[tuple[np.float32, ...], tuple[np.float32, ...]]:
    """Return the weights of four neighbours at a fraction past the second, and their slopes."""
    half, sixth, middle = np.float32(0.5), np.float32(1 / 6), np.float32(2 / 3)
    s = np.float32(1) - t
    ss, tt = half * s * s, half * t * t
    weights = sixth * s * s * s, middle - tt - tt + tt * t, middle - ss - ss + ss * s, sixth * t**3
    return weights, (-ss, tt + tt + tt - t - t, s + s - ss - ss - ss, tt)
