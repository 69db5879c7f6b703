"""Sketches and overlays put their ink in the right place and colour."""

from dataclasses import replace

import cv2
import numpy as np
import planted
import pytest

from activebasis import simulate
from activebasis.pictures import sketch
from activebasis.pictures.encode import png_bytes
from activebasis.pictures.learning import draw_trials
from activebasis.pictures.pen import bar_ends, template_colour
from activebasis.pictures.regions import draw_overlay
from activebasis.pictures.tones import to_rgb, tone_range
from activebasis.templates.template import Trial

IMAGE, TRUTH = simulate.scene({"fish": 2, "leaf": 2})
FOUND = planted.found_at(TRUTH, 60)
OUTLINES = planted.true_outlines(TRUTH, 60)


def distances_to(polygon, mask):
    contour = polygon.astype(np.float32)
    points = np.argwhere(mask)[:, ::-1].tolist()
    return np.abs([cv2.pointPolygonTest(contour, point, True) for point in points])


def test_bars_turn_anticlockwise_on_screen():
    ends = bar_ends(*np.array([[10.0], [10], [30], [4]]))
    assert ends[0, 1] == pytest.approx((10 + np.sqrt(3), 9))


def test_a_sketch_shows_its_shape():
    picture = sketch.draw_template(planted.dictionary_of({"a": "bracket"}), 0)
    ink = (picture < 255).any(axis=2)
    rows = np.flatnonzero(ink.any(axis=1))
    bracket = simulate.outline("bracket", np.ptp(rows) - 4, *np.full(2, sketch.SIDE / 2))
    assert ink.sum() > 1500
    assert np.percentile(distances_to(bracket, ink), 90) < 6


@pytest.mark.parametrize(("count", "grid"), [(0, (1, 1)), (2, (1, 2)), (8, (2, 6))])
def test_a_dictionary_is_drawn_in_rows(count, grid):
    dictionary = planted.dictionary_of({f"größe {n}": "fish" for n in range(count)})
    picture = sketch.draw_dictionary(dictionary)
    assert picture.shape == (grid[0] * (sketch.SIDE + sketch.CAPTION), grid[1] * sketch.SIDE, 3)
    assert all((picture == template_colour(n)).all(axis=2).any() for n in range(count))


def test_strokes_lie_on_their_object_in_their_templates_colour():
    for row, outline in enumerate(OUTLINES):
        picture = draw_overlay(IMAGE, FOUND[np.array([row])]).astype(int)
        assert distances_to(outline, np.ptp(picture, axis=2) > 100).max() < 3
        red, _, blue = picture.mean(axis=(0, 1))
        assert (red > blue) == (TRUTH.kind[row] == "fish")


@pytest.mark.parametrize(
    "pixels",
    [
        IMAGE * 1e-9,
        IMAGE.astype(np.uint16) * 257,
        IMAGE.astype(np.int16) - 300,
        IMAGE.astype(np.float16),
        np.dstack([IMAGE] * 3),
        np.dstack([IMAGE] * 3 + [0 * IMAGE]),
    ],
)
def test_a_picture_looks_the_same_in_any_form(pixels):
    difference = draw_overlay(pixels, FOUND).astype(int) - draw_overlay(IMAGE, FOUND)
    assert np.abs(difference).max() <= 1


@pytest.mark.filterwarnings("error")
def test_missing_values_are_black_and_leave_the_rest_alone():
    pixels = np.array([[np.nan, -np.inf, np.inf, 2, 3, 5]])
    assert to_rgb(pixels)[0, :, 0].tolist() == [0, 0, 255, 0, 85, 255]
    assert not to_rgb(np.full((2, 2), np.nan)).any()


def test_a_png_keeps_the_colours():
    picture = draw_overlay(IMAGE, FOUND)
    decoded = cv2.imdecode(np.frombuffer(png_bytes(picture), np.uint8), cv2.IMREAD_COLOR_RGB)
    assert np.array_equal(decoded, picture)


def test_one_hot_pixel_does_not_darken_the_picture():
    ramp = np.tile(np.arange(200, dtype=np.uint16), (200, 1))
    ramp[7, 7] = 400
    assert tone_range(ramp) == (0, 199)


def test_the_plot_of_trials_rings_the_best_one():
    dictionary = planted.dictionary_of({"a": "fish"})

    def ring(*values):
        size = dictionary.templates[0].size
        trials = tuple(Trial(size, count, bic, 0) for count, bic in enumerate(values, 1))
        top = draw_trials(replace(dictionary, trials=trials))[:40, 52:430]
        return np.argwhere(top.max(axis=2) < 60)[:, 1].mean()

    assert ring(9, 5, 1) + 50 < ring(1, 9, 5) < ring(1, 5, 9) - 50
