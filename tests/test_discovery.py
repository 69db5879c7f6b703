"""Learning with no example: plant shapes, and recover them."""

import json

import cv2
import numpy as np
import pytest
import skimage.data
from scipy.spatial import KDTree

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


def test_a_shape_is_not_taken_for_a_pair_of_others_that_fit_it_poorly():
    image, _ = simulate.scene({"arrow": 6, "moon": 6, "disc": 6}, size=60, clutter=30, seed=12)
    assert counts(ab.learn(image), image) == [6, 6, 6]


def test_copies_at_many_scales_stay_one_kind():
    image, _ = simulate.scene({"hexagon": 14}, size=50, scales=(0.75, 1.3), seed=1)
    assert counts(ab.learn(image), image) == [14]


@pytest.mark.parametrize("seed", [0, 1])
def test_discs_that_all_touch_are_counted_and_not_their_gaps(seed):
    rng, centres = np.random.default_rng(seed), np.array([[130.0, 130.0]])
    while len(centres) < 20:
        turns = np.exp(2j * np.pi * rng.random(100))
        places = rng.choice(centres, 100) + 31.5 * np.c_[turns.real, turns.imag]
        free = places[KDTree(centres).query(places)[0] > 31]
        centres = np.r_[centres, [min(free, key=lambda place: np.hypot(*(place - 130)))]]
    gaps = KDTree(centres).query(np.moveaxis(np.mgrid[:260, :260], 0, 2))[0]
    image = 70 + 150 * np.clip(gaps - 15.5, 0, 1) + rng.normal(0, 3, gaps.shape)
    found = ab.learn(image).find(image)
    assert found.counts == {"shape-0": 20}
    assert KDTree(np.c_[found.y, found.x]).query(centres)[0].max() < 2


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


def test_nothing_recurs_in_shot_noise():
    photons = np.random.default_rng(0).poisson(0.02, (120, 160))
    with pytest.warns(UserWarning, match="nothing convincing recurs"):
        assert ab.learn(photons).kinds == ()


def test_a_few_soft_spots_on_a_dark_ground_are_counted():
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:240, :300]
    places = np.mgrid[30:300:60, 30:240:60].reshape(2, -1).T + rng.uniform(-15, 15, (20, 2))
    spots = [rng.uniform(70, 230) * np.exp(-((x - a) ** 2 + (y - b) ** 2) / 32) for a, b in places]
    image = sum(spots) + rng.normal(0, 4, x.shape)
    assert counts(ab.learn(image), image) == [20]


def test_objects_no_stronger_than_the_noise_are_counted():
    image, _ = simulate.scene({"disc": 12}, size=30, noise=0, image_shape=(240, 300))
    image = image + np.random.default_rng(0).normal(0, 120, image.shape)
    assert counts(ab.learn(image), image) == [12]


def test_the_streaks_of_a_photograph_are_not_objects():
    image = cv2.resize(skimage.data.camera(), (256, 256), interpolation=cv2.INTER_AREA)
    with pytest.warns(UserWarning, match="nothing convincing recurs"):
        assert ab.learn(image).kinds == ()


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
