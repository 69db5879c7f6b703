"""Learning with no example: plant shapes, and recover them."""

import json

import cv2
import numpy as np
import pytest
import skimage.data

import activebasis as ab
from activebasis import simulate
from activebasis.learning.greedy import grow


def counts(model, image):
    return sorted(model.find(image).counts.values())


def test_kinds_and_sizes_are_chosen_with_no_hints():
    image, truth = simulate.scene(
        {"fish": 7, "bracket": 5}, size={"fish": 36, "bracket": 80}, clutter=10, seed=2
    )
    model = ab.learn(image)
    found = model.find(image)
    nearest = np.hypot(found.x[:, None] - truth.x, found.y[:, None] - truth.y).argmin(1)
    assert sorted(nearest) == list(range(12))
    assert len(set(zip(found.kind, truth.kind[nearest], strict=True))) == len(model.kinds) == 2
    assert sorted(t.size for t in model.templates) == pytest.approx([36, 80], rel=0.15)


def test_shapes_that_one_template_fits_alike_are_told_apart():
    image, truth = simulate.scene({"disc": 6, "hexagon": 6}, seed=1)
    found = ab.learn(image).find(image)
    nearest = np.hypot(found.x[:, None] - truth.x, found.y[:, None] - truth.y).argmin(1)
    assert sorted(found.counts.values()) == [6, 6]
    assert len(set(zip(found.kind, truth.kind[nearest], strict=True))) == 2


def test_copies_at_many_scales_stay_one_kind():
    image, _ = simulate.scene({"hexagon": 14}, size=50, scales=(0.75, 1.3), seed=1)
    assert counts(ab.learn(image), image) == [14]


def test_hints_are_obeyed():
    image, _ = simulate.scene({"heart": 8, "arrow": 5}, size={"heart": 70, "arrow": 34}, seed=1)
    model = ab.learn(image, size=34, templates=1)
    assert [t.size for t in model.templates] == pytest.approx([34], rel=0.15)
    assert counts(model, image) == [5]


def test_an_object_that_occurs_once_in_each_image_is_learned():
    images = [
        simulate.scene({"bracket": 1}, size=50, image_shape=(140, 140), clutter=3, seed=seed)[0]
        for seed in range(6)
    ]
    assert [len(found) for found in ab.learn(images).find_all(images)] == [1] * 6


def test_a_large_image_is_learned_shrunk_and_searched_whole():
    image, truth = simulate.scene({"moon": 6}, size=260, image_shape=(1300, 1700), seed=0)
    found = ab.learn(image).find(image)
    assert np.maximum(found.width, found.height).mean() == pytest.approx(
        260 * truth.scale.mean(), rel=0.1
    )
    assert len(found) == 6


def test_nothing_recurs_in_an_image_of_nothing(nothing):
    with pytest.warns(UserWarning, match="nothing convincing recurs"):
        assert ab.learn(nothing).kinds == ()


def test_nothing_recurs_in_blurred_noise():
    blots = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(200, 260)), (0, 0), 3)
    with pytest.warns(UserWarning, match="nothing convincing recurs"):
        assert ab.learn(blots).kinds == ()


def test_the_streaks_of_a_photograph_are_not_objects():
    with pytest.warns(UserWarning, match="nothing convincing recurs"):
        assert ab.learn(skimage.data.chelsea()).kinds == ()


def test_one_shape_in_assorted_colours_is_one_kind():
    image = np.full((260, 420, 3), 235, np.uint8)
    colours = [(200, 30, 30)] * 6 + [(30, 60, 210)] * 3 + [(20, 140, 40)] * 3
    for index, colour in enumerate(np.random.default_rng(0).permutation(colours).tolist()):
        centre = 60 + 100 * (index % 4) + 7 * (index % 3), 50 + 80 * (index // 4)
        cv2.circle(image, centre, 20, colour, cv2.FILLED, cv2.LINE_AA)
    assert counts(ab.learn(image), image) == [12]


def test_threads_do_not_change_the_model(pond, tmp_path):
    for threads in (1, 2):
        ab.learn(pond[0], n_jobs=threads).save(tmp_path / str(threads))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


def test_growth_stops_when_no_seed_finds_a_niche():
    def improve(frozen, number):
        return (number, number) if all(abs(number - other) > 2 for other in frozen) else None

    assert grow(lambda _: range(10), improve, (3, 1), limit=99) == [9, 6, 3, 0]


@pytest.mark.shared
@pytest.mark.parametrize("hints", [{}, {"size": 46, "templates": 1}])
def test_the_coins_are_24(shared, hints):
    coins = shared / "data/photos/coins.png"
    assert counts(ab.learn(coins, **hints), coins) == [24]


@pytest.mark.shared
def test_the_fish_and_the_leaves_are_told_apart(shared):
    scene = shared / "data/two_shapes/leaf_fish_480x768.jpg"
    truth = json.loads(scene.with_name("truth.json").read_text())
    found = ab.learn(scene, size=80, templates=2).find(scene)
    nearest = [np.hypot(found.x - row["x"], found.y - row["y"]).argmin() for row in truth]
    assert sorted(nearest) == list(range(len(found)))
    assert (
        len({(row["kind"], found.template[i]) for row, i in zip(truth, nearest, strict=True)}) == 2
    )
