"""A mistaken call gets a quick, clear error, or its obvious meaning."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import activebasis as ab
from activebasis.estimators import ShapeClassifier

HOLDING = """
import sys
from activebasis.cli.main import main
from activebasis.files.journal import Journal

Journal.begin = lambda *_: (print("running", flush=True), sys.stdin.read())
main(sys.argv[1:])
"""


def test_a_second_run_into_a_folder_is_refused_until_the_first_is_killed(cli, pond, pond_model):
    pond_model.save("model.json")
    Image.fromarray(pond[0]).save("a.png")
    run = ("find", "model.json", "a.png", "--out", "out", "--overwrite")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDING, *run], **pipes) as first:
        try:
            assert first.stdout.readline().strip() == b"running"
            status, _, errors = cli(*run)
            assert (status, "another run is writing" in errors) == (2, True)
            with pytest.raises(ab.InputError, match="another run"):
                ab.export(pond_model.find("a.png"), "out")
        finally:
            first.kill()
    assert cli(*run)[0] == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"min_score": "0.5"}, "min_score must be a number, not '0.5'"),
        ({"n_jobs": "2"}, "n_jobs must be a whole number"),
        ({"mirror": "no"}, "mirror must be True or False"),
        ({"channel": -1}, "a channel is a name, or a number from 0"),
        ({"channel": 1.5}, "a channel is a name, or a number from 0"),
        ({"channel_axis": 3}, "channel_axis must be"),
    ],
)
def test_wrong_arguments_of_find(pond, pond_model, arguments, cause):
    with pytest.raises(ab.InputError, match=cause):
        pond_model.find(pond[0], **arguments)


def test_wrong_arguments_of_learn(cli, pond):
    status, _, errors = cli("learn", "a.png", "--templates", 100_000, "--out", "out")
    assert (status, "templates must be at most 5,000" in errors) == (2, True)
    for arguments in ({"size": "44"}, {"settings": {"channel": 1}}, {"examples": "a.png"}):
        with pytest.raises(ab.InputError, match="must be"):
            ab.learn(pond[0], **arguments)


def test_none_is_nothing_and_one_example_is_a_list_of_one(pond):
    image, truth = pond
    assert ab.learn(image, size=44, templates=1, examples=None).kinds
    example = ab.Example(image, (truth.x[0] - 24, truth.y[0] - 24, 48, 48), "fish")
    assert ab.learn(None, examples=example).kinds == ("fish",)


@pytest.mark.parametrize("key", ["colour", "mirror", "tilt"])
def test_a_misspelt_key_in_a_model_is_named(pond_model, tmp_path, key):
    path = tmp_path / "model.json"
    pond_model.save(path)
    path.write_text(path.read_text().replace(f'"{key}"', f'"{key}s"', 1))
    with pytest.raises(ab.InputError, match=rf"model\.json: .*{key}s"):
        ab.load(path)


def test_estimators_take_their_images_as_x(pond):
    images, labels = [pond[0], pond[0][::-1], pond[0].T, pond[0].T[::-1]], [0, 0, 1, 1]
    classifier = ShapeClassifier(templates=2, side=48).fit(X=images, y=labels)
    np.testing.assert_array_equal(classifier.predict(X=images), classifier.predict(images))
    assert len(classifier.features_.transform(X=images)) == 4


def test_a_misspelt_choice_in_the_settings_is_refused():
    with pytest.raises(ab.InputError, match="start must be"):
        ab.LearningSettings(start="patch")
    with pytest.raises(ab.InputError, match="background must be"):
        ab.StrokeSettings(background="Pooled")
