"""Finding dishes and wells."""

import json

import blobs
import cv2
import numpy as np
import pytest
import shapely
from shapely import affinity

import activebasis as ab
from activebasis.outlines.dishes import find_dishes


def photograph(dishes, shape=(300, 420), rim=5, turn=0):
    """Return dishes with bright rims and a few colonies, and each one's agar."""
    dishes = [affinity.rotate(dish, turn, (shape[1] / 2, shape[0] / 2)) for dish in dishes]
    agars, rng = [dish.buffer(-rim) for dish in dishes], np.random.default_rng(0)
    spots = [shapely.Point(at).buffer(3) for at in rng.uniform(0, shape[::-1], (60, 2))]
    image = np.full(shape, 30.0)
    for shapes, step in ((dishes, 190), (agars, -110), (spots, 35)):
        image += step * ab.simulate.render(
            [np.array(s.exterior.coords) - 0.5 for s in shapes], shape
        )
    return image + rng.normal(0, 4, shape), agars


def disc(x, y, radius):
    return shapely.Point(x, y).buffer(radius, 32)


GRID = [disc(x, y, 56) for y in (85, 215) for x in (80, 210, 340)]
WELLS = [disc(45 + 30 * x, 45 + 30 * y, 13) for y in range(8) for x in range(12)]
SQUARE = shapely.box(120, 60, 300, 240).buffer(15)


@pytest.mark.parametrize(
    ("dishes", "options", "names"),
    [
        ([disc(200, 150, 130)], {}, ["dish"]),
        ([disc(200, 150, 130)], {"rim": 14}, ["dish"]),
        ([disc(200, 190, 190)], {}, ["dish"]),
        ([affinity.scale(disc(200, 150, 130), 1.07, 1)], {}, ["dish"]),
        ([SQUARE], {"turn": 12}, ["dish"]),
        ([shapely.box(100, 40, 320, 260)], {}, ["dish"]),
        ([disc(110, 160, 95), disc(315, 140, 95)], {}, ["dish-1", "dish-2"]),
        (GRID, {"turn": 4}, ["A1", "A2", "A3", "B1", "B2", "B3"]),
        (GRID[1:], {}, ["A2", "A3", "B1", "B2", "B3"]),
        (WELLS, {"rim": 1.5}, [f"{row}{n + 1}" for row in "ABCDEFGH" for n in range(12)]),
    ],
)
def test_dishes_are_named_in_reading_order_and_lack_their_rims(dishes, options, names):
    image, agars = photograph(dishes, **options)
    found = find_dishes(image, 6)
    assert [*found] == names
    for own, agar in zip(found.values(), agars, strict=True):
        assert (own - agar).area < 0.005 * agar.area
        assert own.area > (0.85 if len(dishes) < 9 else 0.7) * agar.area


def test_wells_are_found_and_not_the_plate_that_holds_them():
    image, _ = photograph(GRID)
    cv2.rectangle(image, (12, 14), (408, 286), 220, 3)
    assert len(find_dishes(image, 6)) == 6


def test_nothing_is_no_dish(nothing):
    assert not find_dishes(nothing)


def test_large_round_objects_are_no_dishes():
    assert not find_dishes(ab.simulate.scene({"disc": 12}, size=60)[0], 60)
    assert not find_dishes(np.zeros((4, 900)))


def test_an_image_without_a_dish_has_no_count():
    with pytest.raises(ab.InputError, match="no dish was found"):
        blobs.model().find(blobs.drawn([(13, 60, 60)]), region="dish")


@pytest.mark.shared
def test_real_dishes_keep_their_colonies(shared):
    folder = shared / "data/repeats/colonies_agar"
    for name, rows in [*json.loads((folder / "truth.json").read_text()).items()][::4]:
        (dish,) = find_dishes(ab.pages_of(folder / name)[0].read(), 20).values()
        assert shapely.contains_xy(dish, *np.array(rows).T[:2]).mean() > 0.95
