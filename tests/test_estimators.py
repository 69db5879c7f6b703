"""Template features and the classifier: in scikit-learn, in files and on the command line."""

import csv
import json
import pickle
import re
from dataclasses import replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import planted
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import activebasis as ab
from activebasis.estimators import ShapeClassifier, TemplateFeatures
from activebasis.estimators.pooling import POOLINGS, excess, pool_cells
from activebasis.estimators.presets import PARTS, templates_for
from activebasis.estimators.vocabulary import Describer
from activebasis.estimators.whitening import LENGTH, Whitening
from activebasis.maps.layer import Stack
from activebasis.maps.pool import pool
from activebasis.maps.scan import pool_for_scan, scan_each
from activebasis.strokes.gabor import stroke_layer

KINDS = ("fish", "leaf", "disc")
QUICK = {"templates": 40, "side": 90}


def pictures(kinds, count, first_seed=0):
    """Each shows one shape, somewhere in clutter."""
    style = {"size": 50, "image_shape": (110, 130), "angles": (-10, 10), "clutter": 2}
    rows = list(enumerate(np.tile(kinds, count).tolist(), first_seed))
    scenes = [ab.simulate.scene({kind: 1}, **style, seed=seed) for seed, kind in rows]
    return [image for image, _ in scenes], [kind for _, kind in rows], [t for _, t in scenes]


@pytest.fixture(scope="module")
def train():
    return pictures(KINDS, 10)[:2]


@pytest.fixture(scope="module")
def unseen():
    return pictures(KINDS, 6, first_seed=100)


@pytest.fixture(scope="module")
def classifier(train):
    return ShapeClassifier(templates=80, side=90).fit(*train)


def test_unseen_shapes_are_labelled(classifier, unseen):
    images, labels, _ = unseen
    assert classifier.score(images, labels) > 0.85
    chances = classifier.predict_proba(images)
    np.testing.assert_allclose(chances.sum(1), 1)
    assert classifier.classes_[chances.argmax(1)].tolist() == classifier.predict(images).tolist()


def test_the_evidence_lies_on_the_object(classifier, unseen):
    distances = []
    for image, label, truth in zip(*unseen, strict=True):
        evidence = classifier.explain(cv2.resize(image, None, fx=3, fy=3), label, count=3)
        assert (np.diff(evidence.weight) <= 0).all()
        distances += list(np.hypot(evidence.x / 3 - truth.x, evidence.y / 3 - truth.y))
    assert np.mean(np.array(distances) < 32) > 0.85
    assert np.ptp(evidence.draw()[:, :480], axis=2).max() > 200  # Coloured strokes on gray.
    with pytest.raises(ab.InputError, match="no class is called 'cat'"):
        classifier.explain(image, "cat")
    with pytest.raises(ab.InputError, match="count must be a whole number"):
        classifier.explain(image, count=2.5)


def test_two_classes_have_one_margin_and_keep_their_type(tmp_path):
    images, labels, _ = pictures(("fish", "disc"), 5)
    truth = np.array(labels) == "fish"
    ShapeClassifier(**QUICK).fit(images, truth).save(tmp_path / "two.json")
    loaded = ShapeClassifier.load(tmp_path / "two.json")
    assert (loaded.decision_function(images) > 0).tolist() == truth.tolist()
    assert loaded.predict(images).dtype == bool
    assert loaded.explain(images[0]).label is True


@pytest.mark.parametrize("per_template", [3, 30])
def test_the_papers_features_are_3t_and_30t_log_likelihoods(per_template, train):
    features = TemplateFeatures.hong(per_template)
    learning = replace(features.settings.learning, iterations=1, window=48, min_patches=1)
    features.set_params(
        templates=2, side=70, settings=replace(features.settings, learning=learning)
    )
    images = [cv2.resize(image, (70, 70)) for image in train[0][:4]]
    values, names = features.fit_transform(images), features.get_feature_names_out()
    assert values.shape == (4, 2 * per_template) == (4, len(set(names)))
    assert names[0] == "template0_angle-11.25_max1x1_row0_column0"
    best = ab.Model(features.vocabulary_.dictionary).find(images[0]).log_likelihood.max()
    assert values[0].max() == pytest.approx(best, rel=0.1)
    assert not features.transform([np.zeros((50, 50))]).any()


def test_a_classifier_with_the_papers_pooling_weighs_means_as_well_as_maxima(train):
    classifier = ShapeClassifier(**QUICK, pooling="quarters", settings=PARTS).fit(*train)
    maxima, means = np.split(classifier.features_.transform(train[0]).var(0), 2)
    assert means.sum() == pytest.approx(maxima.sum(), rel=0.1)


def test_whitening_gives_each_grid_a_squared_norm_in_proportion_to_its_side():
    described = np.random.default_rng(0).random((20, 27, 4), np.float32)
    white = Whitening.fitted(described).apply(described[0], POOLINGS["cells"])
    squares = [np.sum(grid**2) for grid in np.split(white, [1, 2])]
    assert squares == pytest.approx(LENGTH**2 * np.array([1, 1, 5]) / 7, rel=1e-4)


def test_pooling_is_the_maximum_and_mean_of_each_quarter():
    codes = np.random.default_rng(0).integers(256, size=(3, 8, 6), dtype=np.uint8)
    floors = np.array([0, 100, 250], np.float32)
    above = np.maximum(codes - floors[:, None, None], 0)
    cells = [above] + [above[:, y : y + 4, x : x + 3] for y, x in product((0, 4), (0, 3))]
    maxima, means = pool_cells(codes, floors, POOLINGS["quarters"])
    np.testing.assert_allclose(maxima.T, [cell.max((1, 2)) for cell in cells])
    np.testing.assert_allclose(means.T, [cell.mean((1, 2)) for cell in cells], rtol=1e-5)
    np.testing.assert_allclose(excess(codes.reshape(3, -1), floors, 2), above.reshape(3, -1) ** 2)


@pytest.mark.parametrize("columns", [20, 21, 22, 23])
def test_a_wide_stride_samples_the_pooled_maps(columns):
    codes = np.random.default_rng(0).integers(256, size=(16, 17, columns), dtype=np.uint8)
    moves = stroke_layer(ab.HONG.strokes).moves
    padded = np.pad(pool(codes, moves)[5], (0, 8))
    for dx in range(4):
        pooled = pool_for_scan(Stack(codes), moves, 8, 4)
        scanned = scan_each(pooled, np.array([[[5, 1, dx]]]), np.ones((1, 1)))[0]
        np.testing.assert_allclose(scanned, padded[1:18:4, dx : dx + columns : 4], atol=1)


def test_features_do_not_depend_on_threads_batches_or_units(train):
    images = train[0][:8]
    together = TemplateFeatures(**QUICK, n_jobs=1).fit_transform(images)
    features = TemplateFeatures(**QUICK, n_jobs=2).fit(np.array(images))
    np.testing.assert_array_equal(features.transform(images), together)
    np.testing.assert_array_equal(features.transform(images[3:4]), together[3:4])
    odd = features.transform([np.dstack([images[0] * 1e-9] * 3), np.ones((1, 300), bool)])
    assert np.corrcoef(odd[0], together[0])[0, 1] > 0.99
    assert np.isfinite(odd).all()
    assert len(features.get_feature_names_out()) == together.shape[1]


def test_a_pipeline_can_be_searched_cloned_and_pickled(train, unseen):
    pipeline = make_pipeline(TemplateFeatures(**QUICK), LogisticRegression())
    search = GridSearchCV(pipeline, {"templatefeatures__templates": [1, 40]}, cv=2).fit(*train)
    assert search.best_params_ == {"templatefeatures__templates": 40}
    copy = pickle.loads(pickle.dumps(search.best_estimator_))
    assert copy.predict(unseen[0]).tolist() == search.predict(unseen[0]).tolist()
    with pytest.raises(NotFittedError):
        clone(copy[0]).transform(unseen[0])


def test_the_classifier_can_be_searched_cloned_and_pickled(classifier, train, unseen):
    search = GridSearchCV(ShapeClassifier(**QUICK), {"C": [0.1, 1]}, cv=2, refit=False)
    assert search.fit(*train).best_score_ > 0.6
    pickled = pickle.dumps(classifier)
    assert set(re.findall(rb"activebasis\.[a-z_.]+", pickled)) == {b"activebasis.estimators"}
    copy = pickle.loads(pickled)
    np.testing.assert_array_equal(
        copy.predict_proba(unseen[0]), classifier.predict_proba(unseen[0])
    )
    with pytest.raises(NotFittedError):
        clone(classifier).predict(unseen[0])


@pytest.mark.parametrize(
    ("images", "labels", "options", "words"),
    [
        ("cat.png", [0], {}, "a list of images"),
        (np.eye(30), range(30), {}, "not rows of numbers"),
        ([], [], {}, "empty"),
        ([np.eye(30)] * 2, [0], {}, "2 images have 1 labels"),
        ([np.eye(30)] * 2, [0, 0], {}, "two classes"),
        ([np.eye(30)] * 2, [0.5, 0.7], {}, "name classes"),
        ([np.eye(30)] * 2, ["a", None], {}, "name classes"),
        ([np.eye(30)] * 2, [[0, 1], [1, 0]], {}, "one for each image"),
        ([np.eye(30), "absent.png"], [0, 1], {}, "absent.png"),
        ([np.eye(30), [np.eye(30)] * 2], [0, 1], {}, "each item must be one image"),
        ([np.zeros((30, 30))] * 2, [0, 1], {}, "share no shape"),
        ([np.eye(30)] * 2, [0, 1], {"pooling": "all"}, "pooling must be"),
        ([np.eye(30)] * 2, [0, 1], {"side": 0}, "side must be"),
        ([np.eye(30)] * 2, [0, 1], {"templates": 0}, "templates must be"),
    ],
)
def test_bad_input_is_named(images, labels, options, words):
    with pytest.raises(ab.InputError, match=words):
        ShapeClassifier(**QUICK | options).fit(images, list(labels))


def test_a_saved_classifier_gives_the_same_numbers(classifier, unseen, tmp_path):
    classifier.save(tmp_path / "shapes.json")
    loaded = ShapeClassifier.load(tmp_path / "shapes.json")
    np.testing.assert_array_equal(*(c.predict_proba(unseen[0]) for c in (loaded, classifier)))
    assert len(Describer(loaded.features_.vocabulary_).words) <= loaded.templates == 80


@pytest.mark.parametrize(
    "damage",
    [
        {"version": 99},
        {"format": "activebasis"},
        {"classes": ["one"]},
        {"weights": [[1.0]]},
        {"biases": [0, 0, 1e300]},
        {"whitening": None},
        {"parts": None},
        {"parts_whitening": None},
    ],
    ids=lambda damage: next(iter(damage)),
)
def test_a_damaged_file_is_refused_by_name(classifier, tmp_path, damage):
    path = tmp_path / "shapes.json"
    classifier.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    with pytest.raises(ab.InputError, match=r"shapes\.json"):
        ShapeClassifier.load(path)


def test_commands_train_on_folders_and_label_new_images(cli, train, unseen):
    for number, (image, label) in enumerate(zip(*train, strict=True)):
        Path("shapes", f"={label}").mkdir(parents=True, exist_ok=True)
        cv2.imwrite(f"shapes/={label}/{number}.png", image)
    Path("shapes/=fish/broken.png").write_text("no picture")
    status, said, errors = cli("train", "shapes", "--out", "c.json", "--templates", 60)
    assert (status, "Trained on 30 images" in said, "broken.png" in errors) == (1, True, True)
    assert cli("train", "shapes", "--out", "c.json")[0] == 2
    assert cli("train", "shapes/=leaf", "--out", "other.json")[0] == 1

    cv2.imwrite("new.png", unseen[0][0])
    status, _, errors = cli("classify", "c.json", "new.png", "no.png", "--out", "o", "--explain")
    assert (status, "no.png" in errors) == (1, True)
    (row,) = csv.DictReader(Path("o/labels.csv").read_text().splitlines())
    assert (row["image"], row["label"]) == ("new.png", "'=fish")
    assert cv2.imread(f"o/{row['picture']}") is not None
    assert cli("classify", "c.json", "new.png", "--out", "o")[0] == 2
    assert cli("classify", "c.json", "new.png", "--out", "o", "--overwrite")[0] == 0


def test_classifying_again_reads_no_evidence_and_replaces_only_its_own(cli, classifier, unseen):
    classifier.save("c.json")
    Path("in").mkdir()
    for number in range(2):
        cv2.imwrite(f"in/{number}.png", unseen[0][number])
    ab.export(ab.Model(planted.dictionary_of({"a": "fish"})).find("in/0.png"), "in/out")
    command = ("classify", "c.json", "in", "--out", "in/out", "--explain")
    assert cli(*command)[1].startswith("Labelled 2 images")
    Path("in/1.png").unlink()
    assert cli(*command, "--overwrite")[1].startswith("Labelled 1 image ")
    assert [path.name for path in Path("in/out/evidence").iterdir()] == ["1.png"]
    assert Path("in/out/counts.csv").exists()


def test_the_default_classifier_grows_with_its_images(train, tmp_path):
    assert [templates_for(count) for count in (4, 60, 5000)] == [40, 120, 400]
    images, labels = train[0][::2], train[1][::2]
    classifier = ShapeClassifier().fit(images, labels)
    classifier.save(tmp_path / "few.json")
    assert (tmp_path / "few.json").stat().st_size < 1e6
    assert classifier.score(train[0][1::2], train[1][1::2]) > 0.8
