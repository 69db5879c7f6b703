"""A mark means what the person saw, whatever was clicked before."""

import importlib
from pathlib import Path

import cv2
import numpy as np
import pytest
import shapely
from scipy.spatial import KDTree

import activebasis as ab
from activebasis.counting.method import Counting
from activebasis.outlines.parting import parted
from activebasis.polygons import render
from activebasis.teaching import memory

RADIUS = 13


def cells(seed, count=26):
    """Return discs of uneven size and tone, of which many touch and some are faint."""
    rng, image, places = np.random.default_rng(seed), np.full((190, 250), 60.0), []
    while len(places) < count:
        place = rng.uniform(20, (230, 170))
        if all(np.hypot(*(place - other)) > 1.9 * RADIUS for other in places):
            disc = ab.simulate.outline("disc", 2 * RADIUS * rng.uniform(0.9, 1.1), *place)
            tone = rng.uniform(150, 210) if len(places) % 5 < 4 else 72
            image += render([disc], image.shape) * (tone - image)
            places.append(place)
    return cv2.GaussianBlur(image, (0, 0), 1) + rng.normal(0, 3, image.shape), np.array(places)


@pytest.fixture(scope="module")
def model():
    image, places = cells(100)
    return ab.learn(examples=[ab.Example(image, (*places[0] - RADIUS, 27, 27))])


def centres(found):
    return np.c_[found.x, found.y]


def on(found, place):
    return np.flatnonzero(np.hypot(*(centres(found) - place).T) < 0.7 * RADIUS)


def click(image, point, negative=False):
    return ab.Example(image, point=tuple(point), negative=negative)


def clicks(seed, places, count):
    """Yield some objects, each with a careless point on it and whether to remove it."""
    rng = np.random.default_rng(seed)
    for row in rng.integers(len(places), size=count):
        yield row, places[row] + rng.uniform(-3, 3, 2), rng.random() < 0.35


@pytest.mark.parametrize("seed", range(4))
def test_every_click_holds_and_no_marked_object_moves(model, seed):
    (image, places), wanted, shown = cells(seed), {}, {}
    for row, point, negative in clicks(seed, places, 14):
        before = model.find(image)
        model, wanted[row] = model.teach(click(image, point, negative)), not negative
        found = model.find(image)
        for other, present in wanted.items():
            assert found.marked[on(found, places[other])].tolist() == [True] * present
        if negative:
            shown.pop(row, None)
        elif row not in shown:
            source = before if len(on(before, places[row])) else found
            shown[row] = source.outlines[on(source, places[row])[0]]
        for other, outline in shown.items():
            both = found.outlines[on(found, places[other])[0]], outline
            assert shapely.hausdorff_distance(*map(shapely.LinearRing, both)) < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_lessons_given_at_once_are_obeyed_as_they_are_in_turn(model, seed):
    image, places = cells(seed)
    lessons = [click(image, point, negative) for _, point, negative in clicks(seed, places, 12)]
    at_once, in_turn = model.teach(lessons).find(image), model
    for lesson in lessons:
        in_turn = in_turn.teach(lesson)
    in_turn = in_turn.find(image)
    first, second = (centres(found[found.marked]) for found in (at_once, in_turn))
    assert len(first) == len(second) > 0
    assert KDTree(first).query(second)[0].max() < RADIUS / 2


def test_each_of_many_neighbours_gets_a_mark_of_its_own(model):
    image, places = cells(5, 34)
    found = model.teach([click(image, place) for place in places]).find(image)
    assert [found.marked[on(found, place)].tolist() for place in places] == [[True]] * len(places)


def test_a_click_on_the_edge_of_a_counted_object_does_not_count_it_twice(model):
    image, _ = cells(6, 12)
    before, rng = model.find(image), np.random.default_rng(0)
    for centre in centres(before)[:6]:
        turn = rng.uniform(0, 2 * np.pi)
        edge = centre + 0.85 * RADIUS * np.array([np.cos(turn), np.sin(turn)])
        found = model.teach(click(image, edge)).find(image)
        assert centres(found[found.marked]) == pytest.approx(centre[None], abs=0.01)


def test_a_click_on_each_half_of_a_pair_gives_two():
    ovals = np.full((120, 330), 50, np.uint8)
    for x in (55, 165, 275):
        cv2.ellipse(ovals, (x, 60), (28, 15), 0, 0, 360, 200, -1, cv2.LINE_AA)
    model = ab.learn(examples=[ab.Example(ovals, (26, 44, 59, 33))])
    assert len(model.find(ovals)) == 3
    found = model.teach(click(ovals, (151, 60))).teach(click(ovals, (179, 60))).find(ovals)
    assert sorted(found.x[found.marked]) == pytest.approx([151, 179], abs=6)
    assert len(found) == 4


def test_a_checked_image_keeps_its_objects_exactly(model):
    (image, _), (other, places) = cells(7), cells(8)
    before = model.find(image)
    sides = np.c_[before.width, before.height].mean(1, keepdims=True)
    boxes = np.c_[centres(before) + 0.5 - sides / 2, sides, sides]
    taught = model.teach(ab.Labels(image, boxes=boxes)).teach(ab.Labels(other, points=places[:9]))
    after = taught.find(image)
    rows = KDTree(centres(after)).query(centres(before))[1]
    assert len(after) == len(before)
    np.testing.assert_allclose(centres(after)[rows], centres(before), atol=1e-3)
    np.testing.assert_allclose(after.area[rows], before.area, rtol=1e-3)


def test_a_click_needs_no_new_search(model, monkeypatch):
    (image, places), searches = cells(9), []
    propose = Counting.propose
    monkeypatch.setattr(Counting, "propose", lambda *given: searches.append(1) or propose(*given))
    model.find(image)
    for place in places[:3]:
        model = model.teach(click(image, place))
        found = model.find(image)
    assert len(searches) == 1
    memory._kept.clear()
    np.testing.assert_array_equal(model.find(image).score, found.score)


def test_drawn_outlines_are_kept_and_teach_where_the_edge_lies(model, tmp_path):
    (image, places), (other, _) = cells(10, 9), cells(11, 9)
    drawn = [ab.simulate.outline("disc", 2.4 * RADIUS, *place) for place in places]
    model.teach(ab.Labels(image, outlines=drawn)).save(tmp_path / "model.json")
    taught = ab.load(tmp_path / "model.json")
    assert taught.find(image).area == pytest.approx([shapely.Polygon(drawn[0]).area] * 9, rel=1e-3)
    ratio = np.median(taught.find(other).area) / np.median(model.find(other).area)
    assert ratio == pytest.approx(1.2**2, rel=0.1)


@pytest.mark.parametrize("export", ["coco", "geojson", "imagej", "labels"])
def test_the_outlines_in_label_files_are_read(model, export, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), cells(12, 8)[0].clip(0, 255).astype(np.uint8))
    found = model.find(tmp_path / "a.png")
    ab.export(found, tmp_path / "out", export)
    [labels] = ab.read_labels(next((tmp_path / "out").glob(f"{export}*")), tmp_path / "a.png")
    for read in map(shapely.Polygon, labels.outlines):
        assert (
            max(
                read.intersection(own).area / read.union(own).area
                for own in map(shapely.Polygon, found.outlines)
            )
            > 0.9
        )


@pytest.mark.parametrize("seed", range(5))
def test_parted_outlines_share_nothing_and_lose_only_what_they_shared(seed):
    rng = np.random.default_rng(seed)
    places = np.mgrid[:80:20, :60:20].reshape(2, -1).T + rng.uniform(-3, 3, (12, 2))
    outlines = [ab.simulate.outline("disc", rng.uniform(18, 28), *place) for place in places]
    fixed = np.arange(12) == 5
    after = parted(outlines, fixed)
    whole = shapely.union_all(list(map(shapely.Polygon, outlines))).area
    shapes = list(map(shapely.Polygon, after))
    assert sum(shape.area for shape in shapes) == pytest.approx(
        shapely.union_all(shapes).area, abs=0.05
    )
    assert shapely.union_all(shapes).area > 0.97 * whole
    np.testing.assert_array_equal(after[5], outlines[5])


@pytest.mark.shared
@pytest.mark.parametrize(("name", "number"), [("repeats/nuclei_monuseg", 0), ("fit/powder", 1)])
def test_ten_clicks_among_hundreds_of_objects_add_no_mistakes(shared, name, number, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    yardstick = importlib.import_module("score_repeats")
    case = yardstick.read_cases(shared / "data" / name, 2)[number]

    def mistakes(model):
        found = yardstick.as_rows(model.find(case.image))
        return len(found) + len(case.truth) - 2 * yardstick.judge(found, case.truth).sum()

    model = yardstick.learn("example", case)
    assert mistakes(yardstick.corrected(model, [case], 10)) <= mistakes(model)
