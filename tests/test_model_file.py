"""Model files: what is saved comes back, and what is absurd goes no further."""

import json
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import planted
import pytest

import activebasis as ab

MODEL = ab.Model(planted.dictionary_of({"fish": "fish", 'a "b" [\n1, 2] 葉': "leaf"}))
TEMPLATE = ("dictionary", "templates", 0)


@pytest.fixture
def path(tmp_path):
    MODEL.save(tmp_path / "model.json")
    return tmp_path / "model.json"


def test_a_loaded_model_saves_the_same_bytes_even_after_notepad(path):
    saved = path.read_bytes()
    path.write_bytes(b"\xef\xbb\xbf" + saved.replace(b"\n", b"\r\n"))
    model = ab.load(path)
    model.save(path)
    assert (model.kinds, model.settings, path.read_bytes()) == (MODEL.kinds, MODEL.settings, saved)


def test_a_loaded_model_finds_what_the_learned_one_does(pond, pond_model, tmp_path):
    pond_model.save(tmp_path / "model.json")
    learned, loaded = pond_model.find(pond[0]), ab.load(tmp_path / "model.json").find(pond[0])
    assert loaded.counts == learned.counts
    np.testing.assert_allclose([loaded.x, loaded.score], [learned.x, learned.score], atol=1e-3)


@pytest.mark.parametrize(
    "kept", sorted(Path(__file__).parent.glob("models/*.json")), ids=lambda path: path.name
)
@pytest.mark.filterwarnings("ignore:.*teach it the same lessons again")
def test_the_files_of_every_release_find_their_fish_and_nothing_on_a_blank(kept):
    model = ab.load(kept)
    image, truth = ab.simulate.scene({"fish": 4}, size=60, scales=(1, 1), seed=9)
    found = model.find(image)
    assert (np.hypot(found.x[:, None] - truth.x, found.y[:, None] - truth.y).min(0) < 30).all()
    assert model.find(np.zeros((300, 300))).counts == dict.fromkeys(model.kinds, 0)


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        (("version",), 99, "newer"),
        (("format",), "coco", "its format is 'coco'"),
        (("dictionary", "settings", "search", "rotations"), 1_000_000, "rotations must be"),
        ((*TEMPLATE, "strokes", "dx", 0), 900, "far outside"),
        ((*TEMPLATE, "strokes", "dx", 0), 10**30, "finite numbers"),
        ((*TEMPLATE, "strokes", "weight", 0), float("nan"), "damaged"),
        ((*TEMPLATE, "strokes", "weight", 0), None, "finite numbers"),
        ((*TEMPLATE, "strokes", "channel", 0), 999, "orientation"),
        ((*TEMPLATE, "strokes", "channel", 0), 1.5, "channel"),
        ((*TEMPLATE, "strokes", "dy"), [1, 2], "differ in number"),
        ((*TEMPLATE, "strokes", "dy"), [[1, 2], [3]], "damaged"),
        ((*TEMPLATE, "zoom"), 1e9, "zoom"),
        ((*TEMPLATE, "width"), "wide", "width"),
    ],
)
def test_an_absurd_value_is_refused(path, place, value, cause):
    content = json.loads(path.read_bytes())
    reduce(getitem, place[:-1], content)[place[-1]] = value
    path.write_text(json.dumps(content))
    with pytest.raises(ab.InputError, match=rf"model\.json: .*{cause}"):
        ab.load(path)


@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b"\x89PNG\r\n", b'{"format": "activeb'])
def test_another_kind_of_file_is_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(ab.InputError, match=r"model\.json: .*model file"):
        ab.load(path)
