"""The simulator's pictures agree with its truth."""

import cv2
import numpy as np
import pytest

from activebasis import simulate
from activebasis.errors import InputError
from activebasis.polygons import render


def area_and_centroid(points):
    x, y = points.T
    next_x, next_y = np.roll(points, -1, axis=0).T
    cross = x * next_y - next_x * y
    return abs(cross.sum()) / 2, np.array([x + next_x, y + next_y]) @ cross / (3 * cross.sum())


@pytest.mark.parametrize("name", simulate.SHAPES)
def test_rendering_keeps_the_exact_area_and_place(name):
    rows, columns = np.indices((100, 100))
    for x, y, angle in np.random.default_rng(0).uniform((45, 45, -180), (55, 55, 180), (5, 3)):
        points = simulate.outline(name, 60, x, y, angle)
        image = render([points], (100, 100))
        area, centroid = area_and_centroid(points)
        assert image.sum() == pytest.approx(area)
        seen = np.array([(image * columns).sum(), (image * rows).sum()]) / area
        assert seen == pytest.approx(centroid, abs=0.005)


def test_pixels_are_centred_on_whole_coordinates():
    square = np.array([[0, 0], [2, 0], [2, 1.5], [0, 1.5]])
    expected = [[0.25, 0.5, 0.25, 0], [0.5, 1, 0.5, 0], [0, 0, 0, 0]]
    assert render([square], (3, 4)) == pytest.approx(np.array(expected))


def test_shapes_are_cut_by_the_border():
    disc = simulate.outline("disc", 20)
    whole = render([disc + 20], (40, 40))
    assert render([disc], (5, 40)) == pytest.approx(np.pad(whole[20:25, 20:], [(0, 0), (0, 20)]))
    assert not render([disc - 50, disc + 90], (40, 40)).any()


def test_angles_turn_anticlockwise_on_screen():
    tip = simulate.outline("arrow", 40, x=50, y=50, angle=90)[0]
    assert tip == pytest.approx((50, 30))


def test_the_truth_redraws_the_scene():
    polygons = {"wedge": [(0, 0), (9, 1), (2, 5)]}
    sizes = {"fish": 60, "wedge": 30}
    image, truth = simulate.scene({"wedge": 3, "fish": 4}, size=sizes, polygons=polygons, noise=0)
    assert sorted(truth.kind) == ["fish"] * 4 + ["wedge"] * 3
    outlines = [
        simulate.outline(polygons.get(kind, kind), sizes[kind] * scale, x, y, angle)
        for kind, x, y, angle, scale in zip(*vars(truth).values(), strict=True)
    ]
    cover = render(outlines, image.shape)
    assert (image[cover < 0.001] == simulate.GROUND).all()
    assert image[cover > 0.999].max() < 100


@pytest.mark.parametrize(("overlap", "apart"), [(0, True), (0.3, False)])
def test_objects_touch_only_when_they_may_overlap(overlap, apart):
    image, truth = simulate.scene({"disc": 200}, size=14, overlap=overlap)
    blobs = cv2.connectedComponents((image < 140).astype(np.uint8))[0] - 1
    assert (blobs == len(truth)) == apart


def test_a_seed_fixes_the_scene():
    first, again, other = (simulate.scene({"leaf": 2}, clutter=9, seed=s)[0] for s in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_clutter_needs_no_objects():
    image, truth = simulate.scene({}, image_shape=(90, 120), clutter=20, noise=0)
    assert (image.shape, len(truth)) == ((90, 120), 0)
    assert image.std() > 2


@pytest.mark.parametrize(
    ("counts", "options", "message"),
    [
        ({"whale": 1}, {}, "no shape is called 'whale'"),
        ({"disc": 50}, {"image_shape": (100, 100)}, "do not fit"),
        ({"disc": 1}, {"image_shape": (30, 30)}, "larger than the image"),
        ({"disc": 2.5}, {}, "count of disc must be a whole number"),
        ({"disc": 1}, {"seed": -1}, "seed must be a whole number"),
        ({"disc": 1}, {"size": {"fish": 9}}, "every kind"),
        ({"line": 1}, {"polygons": {"line": [(0, 0), (1, 0), (2, 0)]}}, "enclose an area"),
    ],
)
def test_impossible_scenes_are_refused(counts, options, message):
    with pytest.raises(InputError, match=message):
        simulate.scene(counts, **options)
