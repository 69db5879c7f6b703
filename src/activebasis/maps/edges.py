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
    for pose in range(len(centres)):
        (a, b), (c, d) = matrices[pose, 0], matrices[pose, 1]
        for i in range(len(points)):
            x = centres[pose, 0] + a * points[i, 0] + b * points[i, 1]
            y = centres[pose, 1] + c * points[i, 0] + d * points[i, 1]
            if not (0 <= x <= plane.shape[1] - 1 and 0 <= y <= plane.shape[0] - 1):
                continue
            u, v = a * normals[i, 0] + b * normals[i, 1], c * normals[i, 0] + d * normals[i, 1]
            here, across = _slopes(plane, x, y, u, v)
            sign = signs[pose] if signs[pose] else np.copysign(1.0, here)
            behind, across_behind = _slopes(plane, x - u, y - v, u, v)
            ahead, across_ahead = _slopes(plane, x + u, y + v, u, v)
            way, steps = 1, 0
            if sign * behind > sign * ahead:
                way, behind, ahead, across_ahead = -1, ahead, behind, across_behind
            while sign * ahead > sign * here and steps < CLIMB:
                steps += 1
                behind, here, across = here, ahead, across_ahead
                far = way * (steps + 1)
                ahead, across_ahead = _slopes(plane, x + far * u, y + far * v, u, v)
            curvature = sign * (2 * here - behind - ahead)
            if sign * here > 0 and sign * here >= sign * ahead and curvature > 0:
                rest = sign * (ahead - behind) / (2 * curvature)
                out[0, pose, i] = way * (steps + rest)
                out[1, pose, i] = sign * here + curvature * rest * rest / 2
                out[2, pose, i] = sign * (across + rest * (across_ahead - across))
                out[3, pose, i] = curvature
    return out


@kernel
def _slopes(plane: Array, x: float, y: float, u: float, v: float) -> tuple[float, float]:
    """Return the spline's derivatives along (u, v) and along (-v, u). The border is repeated."""
    column, row = int(np.floor(x)), int(np.floor(y))
    (w0, w1, w2, w3), (d0, d1, d2, d3) = _spline(x - column)
    heights, rises = _spline(y - row)
    last = plane.shape[1] - 1
    c0, c1 = np.uint64(min(max(column - 1, 0), last)), np.uint64(min(max(column, 0), last))
    c2, c3 = np.uint64(min(max(column + 1, 0), last)), np.uint64(min(max(column + 2, 0), last))
    right = down = 0.0
    for k in range(4):
        at = np.uint64(min(max(row + k - 1, 0), plane.shape[0] - 1))
        p0, p1, p2, p3 = plane[at, c0], plane[at, c1], plane[at, c2], plane[at, c3]
        right += heights[k] * (d0 * p0 + d1 * p1 + d2 * p2 + d3 * p3)
        down += rises[k] * (w0 * p0 + w1 * p1 + w2 * p2 + w3 * p3)
    return right * u + down * v, down * u - right * v


@kernel
def _spline(t: float) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Return the weights of four neighbours at a fraction past the second, and their slopes."""
    s = 1 - t
    weights = s * s * s / 6, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - s * s * (1 - s / 2), t * t * t / 6
    return weights, (-s * s / 2, t * (1.5 * t - 2), s * (2 - 1.5 * s), t * t / 2)
