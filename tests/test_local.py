"""A verdict depends on the model and on what lies near the object, and on nothing else."""

import csv
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data
from scipy.spatial import KDTree

import activebasis as ab


@pytest.fixture(scope="module")
def coins():
    image = skimage.data.coins()
    return image, ab.learn(examples=[ab.Example(image, (21, 33, 48, 44))])


def discs(levels, colour=(1, 1, 1)):
    image = np.full((260, 390), 50, np.uint8)
    for number, level in enumerate(levels):
        cv2.circle(
            image, (40 + 62 * (number % 6), 40 + 60 * (number // 6)), 15, level, -1, cv2.LINE_AA
        )
    noise = np.random.default_rng(0).normal(0, 1, image.shape)
    return ((image + noise)[..., None] * colour).round().astype(np.uint8)


def boxed(image):
    return ab.learn(examples=[ab.Example(image, (24, 24, 33, 33))])


@pytest.mark.parametrize("margin", [0, 255, np.nan])
def test_a_margin_changes_nothing(coins, margin):
    image, model = coins
    padded = np.pad(
        image.astype(float if np.isnan(margin) else np.uint8), 130, constant_values=margin
    )
    found, plain = model.find(padded), model.find(image)
    assert len(found) == len(plain) == 24
    assert KDTree(np.c_[found.x, found.y] - 130).query(np.c_[plain.x, plain.y])[0].max() < 3


def test_a_mosaic_counts_each_of_its_pieces(coins):
    image, model = coins
    assert len(model.find(np.tile(image, (3, 3)))) == 9 * 24


def test_a_close_up_keeps_its_object(coins):
    image, model = coins
    for x, y in np.c_[(found := model.find(image)).x, found.y].astype(int)[::4]:
        assert len(model.find(image[max(y - 36, 0) : y + 36, max(x - 36, 0) : x + 36])) >= 1


@pytest.mark.parametrize("zoom", [0.4, 0.5, 2, 3])
def test_a_resized_copy_has_the_same_count(coins, zoom):
    image, model = coins
    assert (
        len(model.find(cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)))
        == 24
    )


def test_faint_blots_beside_clear_objects_are_not_counted_unless_all_have_faded():
    image = discs([230] * 6 + [62] * 16)
    model = boxed(image)
    assert [len(model.find(own)) for own in (image, discs([62] * 22), discs([110] * 22))] == [
        6,
        22,
        22,
    ]


def test_a_gray_copy_and_a_new_ground_are_counted_by_a_colour_model():
    image = discs([220] * 14, (1, 0.4, 0.7))
    model, other = boxed(image), image.copy()
    other[discs([220] * 14)[..., 0] < 100] = (20, 90, 30)
    assert [len(model.find(own)) for own in (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), other)] == [
        14,
        14,
    ]


@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_counted_in_mottle(coins, seed):
    rng = np.random.default_rng(seed)
    mottle = cv2.GaussianBlur(rng.normal(size=(300, 380)), (0, 0), 20)
    assert (
        len(
            coins[1].find(np.uint8(90 + 5 * mottle / mottle.std() + rng.normal(0, 2, mottle.shape)))
        )
        == 0
    )


def test_an_image_beyond_the_range_of_sizes_is_reviewed_first_with_the_reason(cli, coins):
    image, model = coins
    model.save("model.json")
    cv2.imwrite("a.png", image)
    cv2.imwrite("b.png", cv2.resize(image[:160, :200], None, fx=2, fy=2))
    assert (
        cli("find", "model.json", "a.png", "b.png", "--scales", "0.7,1.9", "--out", "out")[0] == 0
    )
    first, second = csv.DictReader(Path("out/review.csv").read_text("utf-8-sig").splitlines())
    assert (first["image"], "largest size" in first["why"], second["why"]) == ("b.png", True, "")


@pytest.mark.shared
def test_an_object_is_counted_once_however_many_kinds_fit_it(shared):
    image = cv2.imread(str(shared / "data/two_shapes/leaf_fish_480x768.jpg"), 0).T.copy()
    assert len(ab.learn(image, size=80, templates=2).find(image)) == 28


@pytest.mark.shared
def test_the_coloured_grain_of_a_sterile_plate_is_not_counted(shared):
    colonies = shared / "data/repeats/colonies_agar"
    name, [(x, y, width, height), *_] = next(
        iter(json.loads((colonies / "exemplars.json").read_text()).items())
    )
    faint = ab.Example(colonies / name, (x - width / 2, y - height / 2, width, height))
    sterile = cv2.imread(str(shared / "data/unlabelled/plates/BUBBLE15.png"), cv2.IMREAD_COLOR_RGB)
    between_bubbles = sterile[1100:1350, 450:1000]
    assert len(ab.learn(examples=[faint]).find(between_bubbles)) == 0
