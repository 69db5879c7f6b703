"""Evaluation: of planted detections, whose figures are known, and through the command."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import planted
import pytest
from PIL import Image

import activebasis as ab
from activebasis.pictures.evaluation import MARKS, draw_counts
from activebasis.pictures.pen import template_colour
from activebasis.reading.fingerprint import fingerprint
from activebasis.reading.pages import one_page

IMAGE, TRUTH = ab.simulate.scene({"fish": 3, "heart": 2}, image_shape=(200, 300))
CENTRES = np.c_[TRUTH.x, TRUTH.y]
KINDS = ["fish"] * 3 + ["=heart"] * 2
DICTIONARY = planted.dictionary_of({"fish": "fish", "=heart": "heart"})
CORNER = [[0, 0]]


class Planted(ab.Model):
    """Finds the scene's five objects in any image."""

    def find(self, image, **_):
        return ab.Detections(one_page(image), IMAGE.shape, DICTIONARY, planted.found_at(TRUTH, 60))


MODEL = Planted(DICTIONARY)
FLAWED = ab.Labels(IMAGE, points=[*CENTRES[2:], *CORNER], kinds=[*KINDS[2:], "=heart"])
"""Two fish are false, and one heart is missed."""


def counts(result):
    return result.true, result.found, result.right


def test_figures_for_each_image_and_kind_and_for_all():
    extra = ab.Labels(IMAGE, points=[*CENTRES, *CORNER], kinds=[*KINDS, "fish"])
    result = ab.evaluate(MODEL, [FLAWED, extra])
    table = result.to_table()
    assert table["kind"].tolist() == ["fish", "=heart"] * 2
    np.testing.assert_allclose(table["precision"], [1 / 3, 1, 1, 1])
    np.testing.assert_allclose(table["recall"], [1, 2 / 3, 3 / 4, 1])
    np.testing.assert_allclose(table["f1"], [1 / 2, 4 / 5, 6 / 7, 1])
    np.testing.assert_allclose(table["count_error"], [2, 1 / 3, 1 / 4, 0])
    assert counts(result) == (10, 10, 8)
    assert (result.precision, result.recall, result.f1, result.count_error) == (0.8, 0.8, 0.8, 0.2)
    assert not result.notes


def test_reach_is_the_labels_for_a_box_and_the_detections_for_a_point():
    found = MODEL.find(IMAGE)
    own = np.sqrt(found.width[0] * found.height[0]) / 2
    for share, right in ((0.99, 1), (1.01, 0)):
        point = ab.Labels(IMAGE, points=CENTRES[:1] + np.array([share * own, 0]))
        box = [TRUTH.x[0] + 0.5 - 8 + share * 4, TRUTH.y[0] + 0.5 - 2, 16, 4]
        assert ab.evaluate(MODEL, point).right == right
        assert ab.evaluate(MODEL, ab.Labels(IMAGE, boxes=[box])).right == right


def test_only_the_region_counts_and_a_pair_goes_by_its_label():
    x, y = CENTRES[0]
    points = [[x + 5, y], *CORNER]
    around_label, around_detection = (x + 3, y - 3, 6, 6), (x - 3, y - 3, 6, 6)
    for region, expected in ((around_label, (1, 1, 1)), (around_detection, (0, 0, 0))):
        assert (
            counts(ab.evaluate(MODEL, ab.Labels(IMAGE, points=points, region=region))) == expected
        )
    unmarked = ab.evaluate(MODEL, ab.Labels(IMAGE, points=[], region=around_detection))
    assert (counts(unmarked), unmarked.f1, unmarked.count_error) == ((0, 1, 0), 0, 1)
    assert np.isnan(unmarked.recall)


def test_kinds_count_only_where_both_sides_have_them():
    def scored(kinds, model=MODEL):
        return ab.evaluate(model, ab.Labels(IMAGE, points=CENTRES, kinds=kinds))

    assert scored(KINDS[::-1]).right == 1
    assert (scored("fish").right, "nothing is labelled =heart" in scored("fish").notes[0]) == (
        3,
        True,
    )
    for result in (scored(None), scored("cell"), scored(list("aabbc"), MODEL.keep("fish"))):
        assert (result.f1, result.to_table()["kind"].tolist()) == (1, ["all"])
        assert result.notes[0].startswith("kinds are ignored")
    with pytest.raises(ab.InputError, match="labels have a, b, and the model has fish, =heart"):
        scored(list("aabbb"))


def test_it_says_which_images_the_model_has_seen():
    model = Planted(replace(DICTIONARY, examples_seen=(fingerprint(IMAGE),)))
    result = ab.evaluate(model, [FLAWED, ab.Labels(IMAGE[::-1], points=[])])
    assert result.to_table()["seen"].tolist() == [True, True, False, False]
    assert "learned or taught on 1 of the 2 images" in repr(result)


def test_mistakes_are_drawn_where_they_are():
    picture = ab.evaluate(MODEL, FLAWED).draw_mistakes()
    for outcome, rows in (("false", CENTRES[:2]), ("right", CENTRES[2:])):
        x, y = np.rint(rows).astype(int).T
        assert np.abs(picture[y, x] - np.array(MARKS[outcome][1])).max() < 60
    assert (picture[:30, :30] == MARKS["missed"][1]).all(axis=2).any()


def test_saved_files_keep_text_as_text_and_are_never_taken_for_images(tmp_path):
    result = ab.evaluate(MODEL, ab.Labels(IMAGE, points=CENTRES[:3], kinds="fish"))
    result.save(tmp_path)
    assert (tmp_path / "evaluation.csv").read_text().splitlines() == [
        "image,page,kind,true,found,right,precision,recall,f1,count_error,seen",
        "image,0,fish,3,3,3,1,1,1,0,0",
        "image,0,'=heart,0,2,0,0,,0,2,0",
    ]
    np.testing.assert_array_equal(Image.open(tmp_path / "found-against-true.png"), result.draw())
    np.testing.assert_array_equal(
        Image.open(tmp_path / "mistakes/image.png"), result.draw_mistakes()
    )
    with pytest.raises(ab.InputError, match="already holds results"):
        result.save(tmp_path)
    with pytest.raises(ab.InputError, match="holds no images"):
        ab.pages_of(tmp_path)


@pytest.mark.parametrize(("labels", "cause"), [([], "no labels"), ("coco.json", "read_labels")])
def test_other_things_than_labels_are_refused(labels, cause):
    with pytest.raises(ab.InputError, match=cause):
        ab.evaluate(MODEL, labels)


def test_the_command_checks_a_count_against_its_corrected_table(cli, pond, pond_model):
    for name in ("a.png", "b.png", "c.png"):
        Image.fromarray(pond[0]).save(name)
    pond_model.save("model.json")
    assert cli("find", "model.json", "a.png", "b.png", "--out", "out", "--no-rejected")[0] == 0
    lines = Path("out/detections.csv").read_text().splitlines()
    Path("out/detections.csv").write_text("\n".join(lines[:-1]))
    count = len(lines) - 1

    command = ("evaluate", "model.json", "--labels", "out")
    status, said, _ = cli(*command, "--out", "out")
    totals = f"2 images all {count - 1} {count} {(count - 1) / count:.3f} 1.000"
    assert (status, said.splitlines()[-2].split()[:7]) == (0, totals.split())
    with open("out/evaluation.csv", newline="") as file:
        assert sum(int(row["right"]) for row in csv.DictReader(file)) == count - 1
    assert Path("out/mistakes/b.png").exists()
    assert Path("out/report.html").exists()
    assert cli(*command, "--out", "out")[0] == 2

    status, said, noted = cli(*command, "a.png", "c.png")
    assert (status, "b.png" in said, "left out 1 image with no labels" in noted) == (0, False, True)
    for images, cause in (("c.png", "none of the images given"), ("gone.png", "gone.png")):
        status, _, complaint = cli(*command, images)
        assert (status, cause in complaint) == (1, True)


@pytest.mark.parametrize(
    ("mask", "labels"),
    [("in/a_masks.png", "in"), ("in/a_masks.png", "in/a_masks.png"), ("in/gt/a.png", "in/gt")],
)
def test_label_images_in_the_images_folder_are_no_images(cli, pond, pond_model, mask, labels):
    Path("in/gt").mkdir(parents=True)
    Image.fromarray(pond[0]).save("in/a.png")
    Image.fromarray(pond_model.find(pond[0]).label_image()).save(mask)
    pond_model.save("model.json")
    status, said, noted = cli("evaluate", "model.json", "in", "--labels", labels)
    assert (status, said.split()[-7:-1]) == (0, ["all", "7", "7", "1.000", "1.000", "1.000"])
    assert "labels" not in noted.replace("the labels have no kinds", "")


def test_the_command_checks_the_count_at_another_least_score(cli, pond, pond_model):
    Image.fromarray(pond[0]).save("a.png")
    pond_model.save("model.json")
    found = pond_model.find(pond[0])
    ab.export(pond_model.find("a.png"), "out")
    said = cli("evaluate", "model.json", "--labels", "out", "--min-score", found.score[2:4].mean())[
        1
    ]
    assert said.splitlines()[-1].split()[3:5] == ["7", "3"]


def test_a_count_says_when_it_leaves_out_label_images(cli, pond, pond_model):
    Path("in").mkdir()
    for name in ("a.png", "a_masks.png", "face_mask.png"):
        Image.fromarray(pond[0]).save(f"in/{name}")
    pond_model.save("model.json")
    _, said, noted = cli("find", "model.json", "in", "--out", "out", "--no-rejected")
    assert ("in 2 images" in said, "in/a_masks.png: taken for label" in noted) == (True, True)


def test_the_plot_puts_too_high_a_count_above_the_diagonal():
    picture = draw_counts({"_$a^": np.array([[10, 90]]), "魚": np.array([[90, 10]])})
    (high, left), (low, right) = (
        np.median(np.nonzero((picture[:, :520] == template_colour(kind)).all(axis=2)), axis=1)
        for kind in (0, 1)
    )
    assert low - high == pytest.approx(right - left, abs=2)
    assert right - left > 200
