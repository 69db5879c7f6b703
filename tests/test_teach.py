"""Teaching: every lesson sticks on its own image, and carries over to others."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

import activebasis as ab
from activebasis import simulate
from activebasis.appearance import residual
from activebasis.counting import additions
from activebasis.counting.posing import as_scanned
from activebasis.teaching.evidence import with_threshold

MODELS = Path(__file__).parent / "models"


def scene(seed, **counts):
    return simulate.scene(counts, size=44, scales=(0.95, 1.05), seed=seed)


def boxes_of(truth):
    rows = zip(truth.kind, 44 * truth.scale, truth.x + 0.5, truth.y + 0.5, truth.angle, strict=True)
    outlines = [simulate.outline(*row) for row in rows]
    return np.array([(*o.min(0), *np.ptp(o, axis=0)) for o in outlines])


def centres(table):
    return np.c_[table.x, table.y]


def near(found, point, reach=10):
    return found[np.hypot(*(centres(found) - point).T) < reach]


def click(image, point, **options):
    return ab.Example(image, point=tuple(point), **options)


@pytest.fixture(scope="module")
def tank():
    """Five fish, then four leaves."""
    return scene(2, fish=5, leaf=4)


@pytest.fixture(scope="module")
def fish(tank):
    model = ab.learn(examples=[ab.Example(tank[0], boxes_of(tank[1])[0], "fish")])
    assert len(model.find(tank[0])) == 5
    return model


def test_a_refused_object_stays_away_on_that_image_alone(fish, tank, tmp_path):
    image, point = tank[0], centres(tank[1])[2]
    fish.teach(click(image, point + 4, negative=True)).save(tmp_path / "model.json")
    cv2.imwrite(str(tmp_path / "copy.png"), image)
    taught = ab.load(tmp_path / "model.json")
    assert len(taught.find(tmp_path / "copy.png")) == 4
    assert not len(near(taught.find(image, min_score=0.02), point))
    assert len(fish.find(image)) == len(taught.find(scene(3, fish=5, leaf=4)[0])) == 5


def test_a_click_anywhere_on_a_counted_object_only_confirms_it(fish, tank):
    before = fish.find(tank[0])
    for offset in ((0, 0), (6, -3), (-5, 5)):
        found = fish.teach([click(tank[0], centres(before)[1] + offset)] * 2).find(tank[0])
        assert (len(found), found.marked.tolist().count(True)) == (5, 1)
        assert centres(found[found.marked])[0] == pytest.approx(centres(before)[1], abs=1)


def test_a_later_mark_replaces_an_earlier_one(fish, tank):
    image, point, model = tank[0], centres(tank[1])[1], fish
    for negative in (True, False, True, False):
        model = model.teach([click(image, point + negative, negative=negative)])
        assert len(near(model.find(image), point)) == (not negative)


def test_a_click_on_bare_ground_is_counted_there_and_nowhere_else(fish):
    image = np.pad(scene(4, fish=3)[0], ((0, 0), (0, 90)), "median")
    point = image.shape[1] - 40, 50
    found = fish.teach([click(image, point)]).find(image)
    assert len(found) == 4
    assert near(found, point).marked.tolist() == [True]


@pytest.mark.parametrize("form", ["box", "click"])
def test_a_new_kind_keeps_the_old_one(fish, tank, form):
    lessons = {
        "box": ab.Example(tank[0], boxes_of(tank[1])[6], "leaf"),
        "click": click(tank[0], centres(tank[1])[6] + 2, kind="leaf"),
    }
    taught = fish.teach([lessons[form]])
    assert taught.find(scene(5, fish=3, leaf=6)[0]).counts == {"fish": 3, "leaf": 6}


def test_an_object_unlike_all_templates_gets_one_of_its_own(fish):
    image, truth = scene(6, fish=4, bracket=4)
    taught = fish.teach([click(image, centres(truth)[5])])
    assert len(taught.templates) == 2
    assert taught.find(scene(7, fish=3, bracket=5)[0]).counts == {"fish": 8}


def test_a_click_on_a_far_smaller_object_has_its_like_counted():
    large, truth = simulate.scene({"disc": 5}, size=70, scales=(1, 1), seed=1)
    model = ab.learn(examples=[ab.Example(large, (truth.x[0] - 34.5, truth.y[0] - 34.5, 70, 70))])
    small, truth = simulate.scene({"disc": 20}, size=13, scales=(1, 1), seed=2)
    assert len(model.find(small)) < 5
    taught = model.teach([ab.Example(small, point=(truth.x[0] + 1, truth.y[0]))])
    assert (len(taught.find(small)), len(taught.find(large))) == (20, 5)


def test_a_box_on_a_counted_object_at_the_end_of_the_sizes_widens_them():
    large, truth = simulate.scene({"disc": 5}, size=70, scales=(1, 1), seed=1)
    model = ab.learn(examples=[ab.Example(large, (truth.x[0] - 34.5, truth.y[0] - 34.5, 70, 70))])
    small, _ = simulate.scene({"disc": 20}, size=17, scales=(0.65, 1.45), seed=2)
    found = model.find(small)
    assert 0 < len(found) < 15
    assert (
        len(model.teach(ab.Example(small, (found.x[0] - 11, found.y[0] - 11, 23, 23))).find(small))
        == 20
    )


def test_a_click_in_a_heap_means_an_object_of_the_kinds_size():
    image = np.full((200, 320), 40, np.uint8)
    cv2.ellipse(image, (50, 50), (22, 13), 20, 0, 360, 110, -1)
    model = ab.learn(examples=[ab.Example(image, (26, 32, 49, 37))])
    heap = [(190 + 35 * (i % 3) + 18 * (i // 3), 90 + 31 * (i // 3)) for i in range(6)]
    for radius, tone in ((22, 150), (16, 230)):  # The glow around them is the clearest outline.
        for centre in heap:
            cv2.circle(image, centre, radius, tone, -1)
    found = model.teach(click(image, np.add(heap[1], 3))).find(image)
    # One disc, with its glow or without.
    assert found.width[found.marked] == pytest.approx([39], abs=8)


def test_a_click_changes_an_objects_kind(pond, pond_model):
    image, point = pond[0], centres(pond[1])[0]
    taught = pond_model.teach([click(image, point, kind="leaf")])
    assert taught.find(image).counts == {"fish": 3, "leaf": 4}
    assert taught.teach([click(image, point, kind="fish")]).find(image).counts == {
        "fish": 4,
        "leaf": 3,
    }


def test_marks_follow_the_edits_of_kinds(pond, pond_model):
    image, points = pond[0], centres(pond[1])
    taught = pond_model.teach([click(image, points[5]), click(image, points[6], negative=True)])
    found = taught.drop("fish").rename({"leaf": "green"}).find(image)
    assert found[found.marked].kind.tolist() == ["green"]
    assert (len(near(found, points[5])), len(near(found, points[6]))) == (1, 0)


def tinted(seed):
    """Return discs of which the later half is paler, and where all of them are."""
    rng = np.random.default_rng(seed)
    places = rng.permutation([(30 + 44 * i, 30 + 44 * j) for i in range(6) for j in range(4)])
    image = np.full((190, 280), 200.0)
    for number, place in enumerate(places):
        outline = simulate.outline("disc", rng.uniform(24, 28), *place)
        image -= simulate.render([outline], image.shape) * rng.normal(120 - 25 * (number > 11), 3)
    return image + rng.normal(0, 3, image.shape), places


def test_labels_teach_a_difference_that_the_head_would_overlook():
    (image, places), (other, truth) = tinted(0), tinted(1)
    model = ab.learn(examples=[ab.Example(image, (*(places[0] - 14), 29, 29))])
    assert len(model.find(other)) > 20
    labels = ab.Labels(other, points=truth[:12])
    assert ab.evaluate(model.teach(ab.Labels(image, points=places[:12])), labels).f1 > 0.9


@pytest.mark.parametrize("form", ["boxes", "points"])
def test_a_model_is_learned_from_labels_alone(tank, form):
    image, truth = tank
    rows = {"boxes": boxes_of(truth), "points": centres(truth)}[form]
    model = ab.learn(examples=[ab.Labels(image, kinds=truth.kind.tolist(), **{form: rows})])
    assert model.find(image).marked.tolist() == [True] * 9
    assert model.find(scene(8, fish=4, leaf=6, moon=2)[0]).counts == {"fish": 4, "leaf": 6}
    assert [template.size for template in model.templates] == pytest.approx([44, 44], rel=0.25)


def test_labels_of_many_sizes_teach_the_smallest_too():
    def discs(seed):
        rng, sizes = np.random.default_rng(seed), np.geomspace(9, 80, 25)
        places = rng.permutation(np.mgrid[50:500:100, 50:500:100].reshape(2, -1).T)
        outlines = [simulate.outline("disc", s, *p) for s, p in zip(sizes, places, strict=True)]
        image = 200 - 120 * simulate.render(outlines, (500, 500)) + rng.normal(0, 4, (500, 500))
        return ab.Labels(image, boxes=np.c_[places + 0.5 - sizes[:, None] / 2, sizes, sizes])

    model = ab.learn(examples=[discs(0)])
    assert len(model.dictionary.templates[0].crops) == 6
    assert ab.evaluate(model, discs(1)).f1 == 1


def test_missed_labels_of_a_few_pixels_get_no_template(fish, tank, monkeypatch):
    image, truth = tank[0].copy(), tank[1]
    specks = [(x, 8, 7, 7) for x in range(20, 200, 20)]
    for x, y, _, _ in specks:
        cv2.circle(image, (x + 3, y + 3), 3, 0, -1)
    labels = ab.Labels(image, boxes=[*boxes_of(truth)[:5], *specks])
    assert len(fish.teach([labels]).templates) == 1
    monkeypatch.setattr(additions, "TINY", 0)
    assert len(fish.teach([labels]).templates) == 2


def test_labelled_kinds_leave_small_scales_to_the_network_unless_those_are_asked_for(tank):
    labels = ab.Labels(tank[0], boxes=boxes_of(tank[1])[:5])
    for scales, least in ((None, 2**-0.5), ((0.4, 2), 0.4)):
        scanned = as_scanned(ab.learn(examples=[labels], scales=scales).dictionary)
        assert min(scanned.templates[0].scales) == pytest.approx(least)


@pytest.mark.parametrize(("lean", "moves"), [(-1, 1), (1, -1)])
def test_labels_move_the_threshold_by_what_a_fit_on_other_images_gets_wrong(fish, lean, moves):
    taught = fish.teach([ab.Labels(scene(seed, fish=4)[0], points=[(9, 9)]) for seed in (1, 2)])
    [template] = taught.dictionary.templates
    # One image has 60 doubtful matches with one answer. The other has only sure non-objects.
    images = np.repeat(np.unique(template.lessons.facts[:, 0])[1:], 60)
    inputs = np.zeros((120, len(template.lessons.origin)), np.float16)
    facts = np.c_[images, np.full(120, -0.6 - lean * 0.4), np.full(120, 12 * lean), np.ones(120)]
    facts[60:, 1:3] = -12
    lessons = replace(template.lessons, inputs=inputs, facts=facts)
    right, _, logits = lessons.left_out(np.unique(images))
    assert right[:60].tolist() == [lean > 0] * 60
    assert logits[:60] == pytest.approx(facts[:60, 1], abs=0.5)
    moved = with_threshold(taught.dictionary, replace(template, lessons=lessons)).threshold
    assert np.sign(moved - 0.35) == moves


def test_one_labelled_image_leaves_the_threshold(fish, tank):
    image, truth = tank
    assert fish.teach([ab.Labels(image, points=centres(truth))]).templates[0].threshold == 0.35


def test_labels_of_a_region_leave_the_rest_to_the_model(fish, tank):
    image, truth = tank
    cut = np.sort(truth.x[:5])[1:3].mean()
    found = fish.teach(ab.Labels(image, points=[], region=(0, 0, cut, image.shape[0]))).find(
        image, min_score=0.02
    )
    assert found.x.min() > cut
    assert all(len(near(found, point)) for point in centres(truth)[:5] if point[0] > cut)


@pytest.mark.parametrize("name", ["discovered", "example", "colour", "varied", "hong"])
def test_teaching_alone_hardly_moves_the_count_of_a_format_1_model(name):
    old = ab.load(MODELS / f"format-1-{name}.json")
    images = [
        simulate.scene({"fish": 6, "leaf": 4}, size=60, scales=(1, 1), seed=s)[0] for s in (1, 2)
    ]
    if name == "colour":
        images = [np.dstack([i, 0.5 * i + 90, 0.3 * i + 40]).astype(np.uint8) for i in images]
    taught = old.teach([click(images[0], centres(old.find(images[0]))[0])])
    assert taught.kinds == old.kinds
    for image in images:
        assert len(taught.find(image)) == pytest.approx(len(old.find(image)), abs=1, rel=0.15)


def test_a_kind_that_the_taught_image_lacks_survives_the_new_score():
    old = ab.learn(scene(1, fish=6, leaf=6)[0])
    image, truth = scene(2, fish=5)
    other = scene(3, fish=4, leaf=7)[0]
    assert old.teach(click(image, centres(truth)[0])).find(other).counts == old.find(other).counts


def test_a_model_with_no_kinds_starts_from_a_box(tank):
    with pytest.warns(UserWarning, match="nothing convincing"):
        empty = ab.learn(np.random.default_rng(0).normal(size=(90, 90)))
    assert len(empty.teach(ab.Example(tank[0], boxes_of(tank[1])[0])).find(tank[0])) == 5


def test_the_same_lessons_give_the_same_file_on_any_threads(fish, tank, tmp_path):
    lessons = [
        click(tank[0], centres(tank[1])[1], negative=True),
        click(tank[0], centres(tank[1])[7]),
    ]
    for threads in (1, 2):
        fish.teach(lessons, n_jobs=threads).save(tmp_path / f"{threads}.json")
    assert (tmp_path / "1.json").read_bytes() == (tmp_path / "2.json").read_bytes()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"point": (900, 5)}, "outside the image"),
        ({"point": (np.nan, 5)}, "outside the image"),
        ({"point": (1, 2, 3)}, "two numbers"),
        ({"point": (9, 9), "box": (1, 1, 20, 20)}, "not both"),
        ({"point": (9, 9), "kind": "eel", "negative": True}, "no kind 'eel'"),
        ({"point": (9, 9), "kind": "eel"}, "draw a box"),
    ],
)
def test_a_useless_lesson_is_refused(fish, options, cause):
    with pytest.raises(ab.InputError, match=cause):
        fish.teach([ab.Example(np.full((80, 80), 200), **options)])


def test_a_hierarchy_of_format_1_obeys_a_click():
    model, (image, _) = (
        ab.load(MODELS / "format-1-hierarchy.json"),
        simulate.scene({"fish": 4}, size=60, scales=(1, 1), seed=9),
    )
    point = centres(model.find(image))[0]
    assert len(model.teach([click(image, point, negative=True)]).find(image)) == 3


def test_the_residual_head_is_the_likeliest_one():
    rng = np.random.default_rng(0)
    basis, logits = rng.normal(0, 0.5, (12, 20)).astype("f"), rng.normal(0, 2, 12)
    leans, weights = rng.choice([-30, 30, -0.5, 0.5, 0], 12), rng.uniform(0.1, 3, 12)

    def cost(coefficients):
        chance = expit(logits + basis @ coefficients)
        likelihoods = chance * expit(leans) + (1 - chance) * expit(-leans)
        heavy, light = np.split(coefficients**2, [residual.HEAVY_TAILED])
        prior = (np.log1p(heavy).sum() + light.sum()) / 2
        return prior - weights @ np.log(likelihoods)

    fitted = residual.likeliest(basis, logits, leans, weights)
    assert cost(fitted) == pytest.approx(minimize(cost, np.zeros(20)).fun, abs=0.01)


@pytest.mark.parametrize(
    ("answers", "logit", "low", "high"), [(2, 0.5, 0, 0.1), (3, 6, 0.8, 1), (15, 0.5, 0.95, 1)]
)
def test_lessons_take_effect_once_they_are_many_or_surprising(answers, logit, low, high):
    rows = np.full((answers, 1), 3, "f"), *np.outer([logit, -residual.ANSWERED, 1], [1] * answers)
    assert low < residual.fit(*rows)[0] / residual.likeliest(*rows)[0] <= high


def test_many_lessons_are_kept_within_bounds(fish, monkeypatch):
    monkeypatch.setattr(residual, "MOST_ROWS", 12)
    monkeypatch.setattr(residual, "MOST_CROPS", 7)
    scenes = [scene(seed, fish=5, leaf=4) for seed in range(10, 16)]
    taught = fish.teach([ab.Labels(image, points=centres(truth)[:5]) for image, truth in scenes])
    lessons = taught.templates[0].lessons
    assert (len(lessons.facts), len(lessons.answers)) == pytest.approx((12, 7), abs=1)
    assert len(taught.find(scene(3, fish=5, leaf=4)[0])) == 5


def test_an_image_that_counts_nothing_is_reviewed_before_a_sure_count(cli, fish, tank):
    fish.save("model.json")
    cv2.imwrite("a.png", tank[0])
    cv2.imwrite("b.png", scene(3, leaf=3)[0])
    assert cli("find", "model.json", "a.png", "b.png", "--out", "out")[0] == 0
    rows = csv.DictReader(Path("out/review.csv").read_text("utf-8-sig").splitlines())
    assert [(row["image"], row["count"]) for row in rows] == [("b.png", "0"), ("a.png", "5")]


def test_an_edited_table_teaches_by_the_command(cli, fish, tank):
    fish.save("model.json")
    for name, image in (("a.png", tank[0]), ("b.png", scene(3, fish=5, leaf=4)[0])):
        cv2.imwrite(name, image)
    assert cli("find", "model.json", "a.png", "--out", "first")[0] == 0
    Path("edited.csv").write_text(
        "".join(Path("first/detections.csv").read_text().splitlines(True)[:-1])
    )
    assert (
        cli("teach", "model.json", "a.png", "b.png", "--labels", "edited.csv", "--out", "next")[0]
        == 0
    )
    with Path("next/detections.csv").open() as file:
        rows = [(row["image"], row["marked"]) for row in csv.DictReader(file)]
    assert rows == [("a.png", "1")] * 4 + [("b.png", "0")] * 5
    assert "taught on this image" in cli("evaluate", "next/model.json", "--labels", "edited.csv")[2]
    assert cli("learn", "--labels", "edited.csv", "--out", "anew")[0] == 0
    assert "a.png,0,fish,4" in Path("anew/counts.csv").read_text()


def test_lessons_outlast_the_network_through_their_crops(tmp_path):
    (image, places), (other, truth) = tinted(0), tinted(1)
    model = ab.learn(examples=[ab.Example(image, (*(places[0] - 14), 29, 29))])
    model.teach(ab.Labels(image, points=places[:12])).save(tmp_path / "model.json")
    content = json.loads((tmp_path / "model.json").read_text())
    lessons = content["dictionary"]["templates"][0]["lessons"]
    lessons |= {"score": "an earlier one", "coefficients": [0] * len(lessons["coefficients"])}
    (tmp_path / "model.json").write_text(json.dumps(content))
    assert (
        ab.evaluate(ab.load(tmp_path / "model.json"), ab.Labels(other, points=truth[:12])).f1 > 0.85
    )
