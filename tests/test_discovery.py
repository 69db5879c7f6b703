"""Learning with no example: plant shapes, and recover them."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import scenes
import skimage.data
from scipy.spatial import KDTree

import activebasis as ab
from activebasis import simulate
from activebasis.learning.greedy import grow

LOOKALIKES = scenes.kinds_that_one_template_fits_alike


def counts(model, image):
    return sorted(model.find(image).counts.values())


def test_a_template_of_parts_is_not_added_only_to_be_beaten():
    images = [simulate.scene({"fish": 12}, seed=n, image_shape=(400, 400))[0] for n in range(20)]
    assert len(ab.learn(images * 50).kinds) == 1


@pytest.mark.parametrize(
    ("scene", "seed"),
    [
        *((scene, 0) for scene in scenes.SCENES if scene is not LOOKALIKES),
        (LOOKALIKES, 0),
        (LOOKALIKES, 1),
        (LOOKALIKES, 22),  # One seed is half a hexagon, which fits each of them twice.
        (scenes.two_kinds_of_two_sizes, 2),
        (scenes.one_kind_at_many_scales, 1),
    ],
)
def test_a_planted_scene_is_recovered_with_no_hints(scene, seed):
    image, kinds = scene(seed)
    assert scenes.recovers(ab.learn(image).find(image), kinds)


@pytest.mark.parametrize(
    ("planted", "seed"),
    [
        ({"fish": 7, "hammer": 11, "bracket": 11}, 127),
        ({"fish": 9, "heart": 10, "leaf": 8, "disc": 5}, 113),
        ({"leaf": 10, "fish": 10, "heart": 5}, 112),
    ],
    ids=["concave shapes", "several plump ones", "a corner that fits them all"],
)
def test_each_shape_is_a_kind(planted, seed):
    image, _ = simulate.scene(planted, size=60, clutter=30, seed=seed)
    assert counts(ab.learn(image), image) == sorted(planted.values())


def test_sizes_are_chosen_with_no_hints():
    model = ab.learn(scenes.two_kinds_of_two_sizes(2)[0])
    assert sorted(t.size for t in model.templates) == pytest.approx([36, 80], rel=0.15)


def test_a_shape_is_not_taken_for_a_pair_of_others_that_fit_it_poorly():
    image, _ = scenes.three_kinds_in_clutter(12)
    assert counts(ab.learn(image), image) == [6, 6, 6]


@pytest.mark.parametrize("seed", [0, 1])
def test_touching_discs_are_located_exactly(seed):
    image, [centres] = scenes.discs_that_all_touch(seed)
    found = ab.learn(image).find(image)
    assert found.counts == {"shape-0": 20}
    assert KDTree(np.c_[found.x, found.y]).query(centres)[0].max() < 2


@pytest.mark.parametrize(
    ("scene", "row", "side"),
    [(scenes.stacked_pipe_ends, 33, 41), (scenes.large_and_small_colonies, 0, 25)],
)
def test_one_box_also_counts_pipes_and_colonies(scene, row, side):
    image, kinds = scene(0)
    model = ab.learn(examples=[ab.Example(image, (*kinds[0][row] + 0.5 - side / 2, side, side))])
    assert scenes.recovers(model.find(image), kinds)


def test_a_doubtful_kind_takes_no_object_from_a_convincing_one():
    image, _ = simulate.scene({"disc": 6, "hexagon": 6}, seed=1)
    model = ab.learn(image, templates=1)
    [first] = model.templates
    assert model.confidence == {"shape-0": pytest.approx(1, abs=0.1)}
    rival = replace(first, kind="rival", confidence=0.4)
    both = ab.Model(replace(model.dictionary, templates=(rival, first)))
    assert both.find(image).counts == {"rival": 0, "shape-0": len(model.find(image))}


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
    image, truth = simulate.scene({"moon": 6}, size=260, image_shape=(1500, 1800), seed=0)
    model = ab.learn(image)
    found, tones = model.find(image), model.dictionary.tones
    assert tones.noise * tones.span == pytest.approx(4, rel=0.25)
    assert np.maximum(found.width, found.height).mean() == pytest.approx(
        260 * truth.scale.mean(), rel=0.1
    )
    assert len(found) == 6


def test_kinds_come_in_the_order_of_how_much_they_explain():
    image, _ = simulate.scene({"moon": 4, "fish": 12, "disc": 7}, size=50, seed=4)
    assert list(ab.learn(image).find(image).counts.values()) == [12, 7, 4]


def test_a_long_folder_is_learned_from_a_sample_that_reaches_its_end():
    images = [
        simulate.scene({name: 4}, size=36, image_shape=(150, 150), seed=seed)[0]
        for seed, name in enumerate(["fish"] * 40 + ["moon"] * 10)
    ]
    model = ab.learn(images)
    assert [counts(model, images[number]) for number in (1, -2)] == [[0, 4], [0, 4]]


def test_hearts_that_lie_on_each_other_are_counted():
    rng, image = np.random.default_rng(0), np.full((260, 300), 210.0)
    places = np.mgrid[60:260:45, 60:220:45].reshape(2, -1).T + rng.uniform(-6, 6, (20, 2))
    for place in rng.permutation(places):
        heart = simulate.outline("heart", 56, *place, rng.uniform(0, 360))
        image += simulate.render([heart], image.shape) * (rng.uniform(50, 130) - image)
        cv2.polylines(image, [np.int32(heart + 0.5)], True, 20)
    image += rng.normal(0, 3, image.shape)
    assert counts(ab.learn(image), image) == [pytest.approx(20, abs=1)]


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


def test_the_streaks_of_a_photograph_are_not_objects():
    image = cv2.resize(skimage.data.camera(), (256, 256), interpolation=cv2.INTER_AREA)
    with pytest.warns(UserWarning, match="nothing convincing recurs"):
        assert ab.learn(image).kinds == ()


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


@pytest.mark.shared
@pytest.mark.parametrize("name", ["p3_56.png", "p6_37.jpg", "p8_108.jpg"])
def test_pills_are_one_kind_and_all_counted(shared, name):
    path = shared / "data/unlabelled/pills" / name
    assert counts(ab.learn(path), path) == [int(path.stem.split("_")[1])]
