"""The network's crops and maps, against slow and obvious twins."""

import cv2
import numpy as np
import pytest
from scipy import ndimage

import activebasis as ab
from activebasis import simulate
from activebasis.appearance.crops import crop_at
from activebasis.appearance.head import Perceptron
from activebasis.appearance.inputs import CROP, SIZE, STRIDE
from activebasis.appearance.network import WEIGHTS, Level, Pyramid, zooms_for
from activebasis.counting.cues import CELL, CELLS, crowding, outshone
from activebasis.strokes.scene import GRAY, Scene


def scene_of(image):
    return Scene.of(image, ab.StrokeSettings(), GRAY)


@pytest.mark.parametrize("size", [12, 24, 70, 150])
def test_a_crop_is_centred_on_its_box_at_the_networks_size(size):
    y, x = np.mgrid[:500, :600]
    scene = scene_of(np.dstack([x, y, x + y]).astype(float))
    crop = crop_at(scene, 300.3, 250.6, 2 * size, size / 2)
    steps = (np.arange(CROP) - (CROP - 1) / 2) * size / SIZE
    pixels, level = (
        crop.pixels * scene.tones.span + scene.tones.low,
        (crop.high - crop.low) * scene.tones.span / 255,
    )
    np.testing.assert_allclose(pixels[5, :, 0], 300.3 + steps, atol=level + 0.1)
    np.testing.assert_allclose(pixels[:, 9, 1], 250.6 + steps, atol=level + 0.1)


def test_maps_are_read_between_their_cells():
    rng = np.random.default_rng(0)
    maps, points = rng.random((9, 12, 2), np.float32), rng.uniform(-5, 110, (40, 2))
    level = Level(0.5, np.array([16, 0]), maps, maps, maps)
    x, y = ((points * 0.5 - (16, 0) + 0.5) / STRIDE - 0.5).T
    expected = [
        ndimage.map_coordinates(maps[..., c], [y, x], order=1, mode="nearest") for c in (0, 1)
    ]
    np.testing.assert_allclose(level.read(maps, points).T, expected, atol=1e-5)


def test_the_network_finds_planted_discs_and_their_sizes_on_both_levels():
    image, discs = (
        np.full((330, 520), 60, np.uint8),
        [(60, 70, 15), (170, 90, 8), (110, 240, 24), (360, 170, 45)],
    )
    for x, y, radius in discs:
        cv2.circle(image, (x, y), radius, 200, -1, cv2.LINE_AA)
    scene = scene_of(image)
    peaks = Pyramid.of(scene, [crop_at(scene, 60, 70, 31, 31)], (10, 124)).peaks()
    for x, y, radius in discs:
        near = peaks[np.hypot(peaks[:, 0] - x, peaks[:, 1] - y) < radius / 4]
        assert near[near[:, 5].argmax(), 2:4] == pytest.approx([2 * radius + 1] * 2, rel=0.2)
        assert near[:, 5].max() > 0


@pytest.mark.parametrize(
    ("sizes", "levels"), [((16, 192), 2), ((40, 60), 1), ((100, 130), 1), ((5, 400), 4)]
)
def test_the_pyramid_has_only_the_levels_that_its_sizes_need(sizes, levels):
    crop = crop_at(scene_of(np.eye(99)), 50, 50, 48, 48)
    assert len(zooms_for([crop], sizes)) == levels


@pytest.mark.parametrize("size", [14, 40, 110])
def test_with_no_crop_the_network_marks_whole_objects_of_any_kind(size):
    image, truth = simulate.scene({"heart": 3, "hexagon": 3}, size=size, seed=3)
    peaks = Pyramid.unprompted(scene_of(image), (8, 200)).peaks()
    best = peaks[np.argsort(-peaks[:, 5])[:12]]
    gaps = np.hypot(best[:, :1] - truth.x, best[:, 1:2] - truth.y)
    assert gaps.min(0).max() < size / 5
    likeliest = (gaps < size / 5).argmax(0)
    assert best[likeliest, 2:4].max(1) == pytest.approx(size * truth.scale, rel=0.25)


def test_a_perceptron_clips_its_cues_and_takes_a_missing_one_for_zero():
    rng = np.random.default_rng(0)
    weights, offsets = (
        (rng.normal(size=(2, 3)), rng.normal(size=(3, 1))),
        (rng.normal(size=3), np.ones(1)),
    )
    head, cue = (
        Perceptron(("a", "b"), -np.ones(2), np.ones(2), weights, offsets),
        np.array([0.3, 7]),
    )
    expected = [
        np.maximum(a * weights[0][0] + offsets[0], 0) @ weights[1][:, 0] + 1 for a in (0.3, 1)
    ]
    np.testing.assert_allclose(head({"a": cue}), expected, atol=1e-6)


def test_a_match_is_outshone_only_by_likely_ones_nearby(pond_model):
    rng, template = np.random.default_rng(0), pond_model.templates[0]
    centres, contrast, likely = (
        rng.uniform(0, 1500, (80, 2)),
        rng.uniform(-4, 1, 80),
        rng.random(80) < 0.3,
    )
    cells = centres // (CELL * template.equivalent_size)
    near = (np.abs(cells[:, None] - cells).max(2) <= CELLS // 2) & likely
    expected = np.where(near, contrast.clip(max=0), -np.inf).max(1) - contrast - 1
    np.testing.assert_allclose(outshone(template, centres, contrast, likely), expected.clip(0))


def test_a_match_is_crowded_by_likely_neighbours_and_not_by_its_own_duplicates():
    centres = np.array([(0.0, 0), (2, 0), (100, 0), (120, 0), (200, 0), (220, 0)])
    pressed = crowding(centres, np.full(6, 20.0), np.array([9, 9, 9, 9, 9, -9]))
    assert pressed == pytest.approx([0, 0, 0.5, 0.5, 0, 0.5], abs=0.001)


def test_the_weights_fit_in_the_wheel():
    assert WEIGHTS.stat().st_size < 5_000_000
