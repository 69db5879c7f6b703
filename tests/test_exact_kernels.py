"""The kernels of the exact search, against slow and obvious twins."""

import cv2
import numpy as np
import pytest
from scipy import ndimage

from activebasis.exact.edges import find_edges, gradients
from activebasis.exact.planes import View
from activebasis.exact.scan import DIRECTIONS, direction_maps
from activebasis.maps.edges import CLIMB, edges_along
from activebasis.maps.layer import pose_matrices
from activebasis.maps.scan import scan
from activebasis.maps.steps import bounded_steps


@pytest.fixture
def plane():
    return cv2.GaussianBlur(np.random.default_rng(0).random((30, 40), np.float32), (0, 0), 1.5)


def slope(plane, point, direction):
    x, y = np.transpose([point + 1e-4 * direction, point - 1e-4 * direction])
    spline = {"order": 3, "prefilter": False, "mode": "nearest"}
    ahead, behind = ndimage.map_coordinates(plane.astype(float), [y, x], **spline)
    return (ahead - behind) / 2e-4


def slow_edge(plane, point, normal, sign):
    if (point < 0).any() or (point > np.array(plane.shape[::-1]) - 1).any():
        return np.zeros(4)
    sign = sign or np.sign(slope(plane, point, normal))
    steps, tangent = range(-CLIMB - 1, CLIMB + 2), normal[::-1] * (-1, 1)
    along = {k: sign * slope(plane, point + k * normal, normal) for k in steps}
    across = {k: sign * slope(plane, point + k * normal, tangent) for k in steps}
    way, at = (1 if along[1] >= along[-1] else -1), 0
    while along[at + way] > along[at] and abs(at) < CLIMB:
        at += way
    if along[at] <= 0 or along[at + way] > along[at]:
        return np.zeros(4)
    parabola = np.polyfit([-1, 0, 1], [along[at - 1], along[at], along[at + 1]], 2)
    rest = -parabola[1] / (2 * parabola[0])
    sideways = across[at] + way * rest * (across[at + way] - across[at])
    return np.array([at + rest, np.polyval(parabola, rest), sideways, -2 * parabola[0]])


def test_edges_along_matches_its_twin(plane):
    rng = np.random.default_rng(1)
    points, turns = rng.uniform(-22, 22, (60, 2)), rng.uniform(0, 2 * np.pi, 60)
    normals = np.c_[np.cos(turns), np.sin(turns)]
    centres, signs = rng.uniform(14, 20, (3, 2)), np.array([1.0, -1.0, 0.0])
    matrices = pose_matrices([0, 40, 200], [1, 0.8, 1.2], mirrored=[False, True, False])
    slow = [
        [slow_edge(plane, c + m @ p, m @ n, s) for p, n in zip(points, normals, strict=True)]
        for c, m, s in zip(centres, matrices, signs, strict=True)
    ]
    fast = edges_along(plane, centres, matrices, points, normals, signs)
    assert 40 < np.count_nonzero(fast[1]) < 150
    np.testing.assert_allclose(fast[0], np.moveaxis(slow, 2, 0)[0], atol=1e-3)
    np.testing.assert_allclose(fast[1:], np.moveaxis(slow, 2, 0)[1:], atol=1e-5)


def test_direction_maps_match_their_formula(plane):
    right, down = gradients(plane)
    square, noise = right**2 + down**2, 0.01
    maps = direction_maps(View(plane, np.zeros(2), 1.0, noise), 3)
    for channel in range(DIRECTIONS):
        angle = np.arctan2(down, right) - 2 * np.pi * channel / DIRECTIONS
        slow = square / (square + noise**2) * (2 * np.cos(angle) + np.cos(2 * angle)) / 3
        fast, _ = scan(maps, np.array([[[channel, 0, 2]]]), np.ones((1, 1)), np.zeros(1))
        np.testing.assert_allclose(fast, np.pad(slow[:, 2:], ((0, 0), (0, 2))), atol=0.02)


def test_the_edges_of_a_disc_lie_on_its_circle_a_pixel_apart():
    y, x = np.indices((100, 100))
    disc = (0.5 + 0.5 * np.tanh(40 - np.hypot(x - 50.3, y - 49.6))).astype(np.float32)
    edges = find_edges(disc, 0.1)
    spokes = edges.points - (50.3, 49.6)
    np.testing.assert_allclose(np.hypot(*spokes.T), 40, atol=0.05)
    np.testing.assert_allclose(edges.normals, -spokes / 40, atol=0.02)
    assert len(edges) == pytest.approx(2 * np.pi * 40, rel=0.1)


def test_a_step_is_that_of_least_squares_with_a_bounded_parameter_held():
    rng = np.random.default_rng(0)
    motions, offsets, weights = rng.normal(size=(30, 4)), rng.normal(size=30), rng.random(30)
    bounds = np.full((3, 4, 2), (-np.inf, np.inf))
    bounds[1, 3] = 2, 3
    all_weights = np.stack([weights, weights, 0 * weights])
    steps = bounded_steps(motions, np.tile(offsets, (3, 1)), all_weights, np.full(4, 1e-9), bounds)
    root = np.sqrt(weights)
    rows = motions * root[:, None]
    free = np.linalg.lstsq(rows, offsets * root, rcond=None)[0]
    held = np.linalg.lstsq(rows[:, :3], offsets * root - 2 * rows[:, 3], rcond=None)[0]
    np.testing.assert_allclose(steps, [free, [*held, 2], np.zeros(4)], atol=1e-6)
