"""Outlines recover planted shapes from strokes that are shifted, jittered and incomplete."""

import dataclasses
import itertools

import cv2
import numpy as np
import planted
import pytest
import shapely
from scipy.ndimage import map_coordinates
from scipy.sparse.csgraph import shortest_path

from activebasis import simulate
from activebasis.outlines import edge
from activebasis.outlines.loops import Planes, evenly, signed_area, stacked, tones_at
from activebasis.outlines.path import best_paths
from activebasis.outlines.trace import (
    _cheapest_tour,
    _hull,
    _uncrossed,
    measure_outline,
    trace_outlines,
)
from activebasis.polygons import render
from activebasis.strokes.scene import GRAY


def rough(found, size=60):
    rng = np.random.default_rng(0)
    shift, jitter = np.array([[1.5, -1, 0, 0, 0], [0.7, 0.7, 0, 0, 0]]) * size / 60
    moved = (s + rng.normal(shift, jitter, s.shape) for s in found.strokes)
    return dataclasses.replace(found, strokes=tuple(s[rng.random(len(s)) > 0.1] for s in moved))


def worst_iou(outlines, polygons, shape):
    covers = (
        [render([one], shape[:2]) for one in pair] for pair in zip(outlines, polygons, strict=True)
    )
    return min(np.minimum(*pair).sum() / np.maximum(*pair).sum() for pair in covers)


def discs(xs, size, shape=(80, 120)):
    """Return a picture of discs along the middle row, rough matches of them, and their outlines."""
    one = np.ones(len(xs))
    truth = simulate.Truth(np.full(len(xs), "disc"), xs * one, one * shape[0] / 2, 0 * one, one)
    polygons = planted.true_outlines(truth, size)
    return render(polygons, shape), rough(planted.found_at(truth, size), size), polygons


@pytest.mark.parametrize("name", simulate.SHAPES)
def test_every_shape_is_traced_in_noise_and_clutter(name):
    image, truth = simulate.scene({name: 4}, clutter=8, noise=10)
    outlines = trace_outlines(image, rough(planted.found_at(truth, 60)), GRAY)
    assert worst_iou(outlines, planted.true_outlines(truth, 60), image.shape) > 0.9


@pytest.mark.parametrize(("size", "tolerance"), [(10, 0.06), (40, 0.015), (500, 0.01)])
def test_a_disc_keeps_its_area_and_place(size, tolerance):
    image, found, _ = discs([size + 0.3], size, (2 * size, 2 * size))
    (outline,) = trace_outlines(image, found, GRAY)
    assert measure_outline(outline)[0] == pytest.approx(np.pi * size**2 / 4, rel=tolerance)
    assert outline.mean(axis=0) == pytest.approx((size + 0.3, size), abs=0.1 + size / 1000)


def test_an_outline_follows_an_object_a_little_beyond_its_match_and_no_farther():
    # Bars with round ends, which a disc's template fits at either end.
    short, long = (shapely.LineString([(40, 40), (end, 40)]).buffer(15) for end in (50, 70))
    polygons = [np.array(bar.exterior.coords) for bar in (short, long)]
    images = [render([polygon], (80, 120)) for polygon in polygons]
    traced = trace_outlines(images[0], discs([40], 30)[1], GRAY)
    assert worst_iou(traced, polygons[:1], (80, 120)) > 0.93
    for places in ([40], [40, 70]):
        for half in trace_outlines(images[1], discs(places, 30)[1], GRAY):
            assert measure_outline(half)[0] < 0.65 * long.area


@pytest.mark.parametrize("lobes", [4, 5, 6])
def test_an_outline_enters_the_narrow_bays_between_lobes(lobes):
    tips = 60 + 40j + 21 * np.exp(2j * np.pi * np.arange(lobes) / lobes)
    parts = [shapely.Point(tip.real, tip.imag).buffer(8) for tip in tips]
    parts += [shapely.LineString([(60, 40), (tip.real, tip.imag)]).buffer(3) for tip in tips]
    plant = shapely.union_all(parts)
    image = render([np.array(plant.exterior.coords)], (80, 120))
    (outline,) = trace_outlines(image, discs([60], 58)[1], GRAY)
    assert measure_outline(outline)[0] == pytest.approx(plant.area, rel=0.08)


def test_an_outline_does_not_shrink_onto_an_open_marking_inside_its_match():
    fading = np.clip((76 - np.arange(120)) / 30, 0, 1) ** 2
    (outline,) = trace_outlines(discs([60], 28)[0] * fading, discs([60], 40)[1], GRAY)
    assert measure_outline(outline)[0] == pytest.approx(np.pi * 20**2, rel=0.1)


def test_blur_does_not_shrink_a_ball():
    y, x = np.indices((80, 120))
    ball = np.sqrt(np.maximum(8**2 - (x - 60) ** 2 - (y - 40) ** 2, 0))
    (outline,) = trace_outlines(cv2.GaussianBlur(ball, (0, 0), 2), discs([60], 16)[1], GRAY)
    assert measure_outline(outline)[1] == pytest.approx(16, rel=0.08)


@pytest.mark.parametrize(
    "change",
    [
        lambda image: 1 - image,
        lambda image: image * 1e-9,
        lambda image: (image * 60000).astype(np.uint16),
        lambda image: np.dstack([image, 1 - image, 0 * image]),
        lambda image: np.where(np.arange(120) == 33, np.nan, image),
    ],
)
def test_tone_range_and_polarity_do_not_matter(change):
    image, found, polygons = discs([60], 40)
    assert worst_iou(trace_outlines(change(image), found, (1, -1, 0)), polygons, image.shape) > 0.98


def test_touching_objects_keep_their_own_outlines():
    image, found, polygons = discs([32, 60, 88], 30)
    assert worst_iou(trace_outlines(image, found, GRAY), polygons, image.shape) > 0.93


def test_the_border_cuts_an_outline():
    image, found, polygons = discs([3, 118], 40)
    outlines = trace_outlines(image, found, GRAY)
    assert (outlines[0][:, 0].min(), outlines[1][:, 0].max()) == (-0.5, 119.5)
    assert worst_iou(outlines, polygons, image.shape) > 0.95


def test_inner_strokes_and_a_neighbours_are_passed_over():
    image, found, polygons = discs([60], 40)
    extra = [[60, 40, 0, 8, 1], [55, 33, 40, 8, 1], [66, 45, 90, 8, 1], [100, 40, 90, 8, 1]]
    found = dataclasses.replace(found, strokes=(np.vstack([found.strokes[0], extra]),))
    assert worst_iou(trace_outlines(image, found, GRAY), polygons, image.shape) > 0.98


def test_a_lone_stroke_does_not_close_a_bay():
    image, truth = simulate.scene({"moon": 1}, angles=(0, 0))
    found = planted.found_at(truth, 60)
    lone = [truth.x[0] + 45, truth.y[0], 90, 6, 1]
    found = dataclasses.replace(found, strokes=(np.vstack([found.strokes[0], lone]),))
    outlines = trace_outlines(image, found, GRAY)
    assert worst_iou(outlines, planted.true_outlines(truth, 60), image.shape) > 0.95


@pytest.mark.parametrize("rows", [[], [0, 1], [0, 0, 0], list(range(8))])
def test_strokes_that_enclose_nothing_start_from_the_box(rows):
    image, found, polygons = discs([60], 40)
    found = dataclasses.replace(found, strokes=(found.strokes[0][rows],))
    assert worst_iou(trace_outlines(image, found, GRAY), polygons, image.shape) > 0.98


@pytest.mark.parametrize("tone", [0, np.nan])
def test_with_no_edge_the_strokes_decide(tone):
    image, found, polygons = discs([60], 40)
    assert worst_iou(trace_outlines(0 * image + tone, found, GRAY), polygons, image.shape) > 0.8


@pytest.mark.parametrize("angle", [0, 25, 90, -140])
def test_a_rectangle_is_measured_by_its_sides(angle):
    rectangle = simulate.outline([(0, 0), (5, 0), (5, 2), (0, 2)], 50, 30_000, 7, angle)
    assert measure_outline(rectangle) == pytest.approx((1000, 50, 20))
    assert measure_outline(rectangle[::-1]) == pytest.approx((1000, 50, 20))


def test_outlines_in_noise_and_in_corners_are_valid_polygons():
    image, truth = simulate.scene({"leaf": 30}, noise=150)
    found = rough(planted.found_at(truth, 60))
    whole = trace_outlines(image, found, GRAY)
    assert shapely.is_valid(list(map(shapely.Polygon, whole))).all()

    disc, found, _ = discs([60], 40)
    (quarter,) = trace_outlines(disc[:40, :60], found, GRAY)
    assert shapely.Polygon(quarter).is_valid
    assert measure_outline(quarter)[0] == pytest.approx(np.pi * 19.5**2 / 4, rel=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_any_tangle_is_undone_and_keeps_its_points(seed):
    tangle = np.random.default_rng(seed).uniform(0, 50, (40, 2))
    simple = _uncrossed(tangle.copy())
    assert shapely.Polygon(simple).is_valid
    assert sorted(simple.tolist()) == sorted(tangle.tolist())


def test_a_tour_of_strokes_that_all_but_coincide_may_be_empty_and_has_no_area():
    assert signed_area(np.zeros(0, complex)) == 0


def test_an_outline_cut_down_to_a_point_measures_nothing():
    assert measure_outline(np.full((96, 2), -0.5)) == (0, 0, 0)


@pytest.mark.parametrize("seed", range(5))
def test_the_tour_is_made_of_shortest_paths(seed):
    points = np.random.default_rng(seed).normal(size=60).view(complex)
    costs, hull = np.abs(points - points[:, None]) ** 2, _hull(points)
    expected = []
    for end, start in zip(np.roll(hull, 1), hull, strict=True):
        closed = list({*hull, *expected} - {start, end})
        graph = costs.copy()
        graph[closed] = graph[:, closed] = np.inf
        previous = shortest_path(graph, indices=start, return_predecessors=True)[1]
        while end != start:
            expected.append(end)
            end = previous[end]
    assert len(expected) > len(hull)
    assert _cheapest_tour(costs, hull).tolist() == expected


@pytest.mark.parametrize("seed", range(5))
def test_the_best_path_is_the_best_of_all(seed):
    gain = np.random.default_rng(seed).normal(size=(4, 3))
    laps = gain[[2, 3, 0, 1, 2, 3, 0, 1]]
    paths = np.array(list(itertools.product(range(3), repeat=8)))
    totals = laps[np.arange(8), paths].sum(axis=1) - 0.4 * (np.diff(paths) ** 2).sum(axis=1)
    assert (
        best_paths(np.array([-gain, gain]), np.array([9, 0.4]))[1].tolist()
        == paths[totals.argmax(), 2:6].tolist()
    )


def slow_tones(plane, points):
    """A quadratic B-spline whose coefficients are the pixels, which repeat beyond the border."""
    padded, at = np.pad(plane.astype(float), 20, "edge"), points + (20 + 20j)
    return map_coordinates(padded, (at.imag, at.real), order=2, prefilter=False)


def test_a_tone_is_a_quadratic_spline_that_repeats_the_border():
    rng = np.random.default_rng(0)
    plane = rng.random((7, 9), np.float32)
    points = np.r_[rng.uniform(-3, 12, 200).view(complex), 0, 8 + 6j, 2.5 + 3.5j]
    planes = Planes.of([plane.T, plane]).chosen([1])
    tones = tones_at(planes, points[None], points[None], np.zeros(1)).ravel()
    np.testing.assert_allclose(tones, slow_tones(plane, points), atol=1e-9)


def test_a_slope_is_the_tone_a_step_outward_less_that_a_step_inward():
    rng = np.random.default_rng(0)
    plane, reach = rng.random((15, 20), np.float32), 4.0
    loop = rng.uniform(0, 20, 2 * edge.POINTS).view(complex)
    normals = np.exp(2j * np.pi * rng.random(edge.POINTS))
    outer, inner = (
        slow_tones(plane, loop[:, None] + np.outer(normals, reach * (edge.PLACES + step)))
        for step in (edge.STEP, -edge.STEP)
    )
    [slopes] = edge._slopes(Planes.of([plane]), loop[None], normals[None], np.array([reach]))
    np.testing.assert_allclose(slopes, outer - inner, atol=1e-9)


@pytest.mark.parametrize("repeats", [1, 2])
@pytest.mark.parametrize("name", ["fish", "bracket", "disc"])
def test_even_points_walk_the_loop_from_its_last_corner_with_outward_normals(name, repeats):
    ring = shapely.orient_polygons(shapely.Polygon(simulate.outline(name, 60))).exterior
    corners = shapely.get_coordinates(ring)[1:] @ (1, 1j)
    loops = stacked([np.arange(999) * 1j, corners.repeat(repeats)])
    points, normals, spacing = (rows[1] for rows in evenly(loops))
    assert spacing == pytest.approx(ring.length / edge.POINTS)
    walked = shapely.get_coordinates(ring.interpolate(spacing * np.arange(edge.POINTS))) @ (1, 1j)
    np.testing.assert_allclose(points, walked, atol=1e-6)
    across = np.exp(1j * np.angle(np.roll(walked, -2) - np.roll(walked, 2))) / 1j
    smoothed = np.average([np.roll(across, by) for by in (-1, 0, 1)], axis=0, weights=(1, 2, 1))
    np.testing.assert_allclose(normals, smoothed, atol=1e-6)
    assert np.vdot(points - points.mean(), normals).real > 0
