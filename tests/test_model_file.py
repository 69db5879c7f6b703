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


def holds(new, old):
    """Whether everything in an old file's JSON is in a new one's, which may have more fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize(
    "kept", sorted(Path(__file__).parent.glob("models/*.json")), ids=lambda path: path.name
)
def test_the_files_of_every_release_load_whole_and_find_their_fish(kept, tmp_path):
    model = ab.load(kept)
    model.save(tmp_path / "again.json")
    old, new = (json.loads(path.read_text()) for path in (kept, tmp_path / "again.json"))
    assert holds({**new, "version": old["version"]}, old)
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
