"""The library as Python users call it."""

import io
import json
import pickle

import numpy as np
import planted
import pytest
from PIL import Image

import activebasis as ab

THREE = ab.Model(planted.dictionary_of({"a": "fish", "b": "leaf", "c": "disc"}))


def test_every_public_name_exists():
    assert [name for name in dir(ab) if getattr(ab, name)] == sorted(ab.__all__)
    assert not hasattr(ab, "no_such_name")


def test_each_object_is_found_once_under_its_name(pond, pond_model):
    image, truth = pond
    found = pond_model.find(image)
    assert found.counts == {"fish": 4, "leaf": 3}
    distance = np.hypot(truth.x[:, None] - found.x, truth.y[:, None] - found.y)
    assert distance.min(axis=1).max() < 3
    assert found.kind[distance.argmin(axis=1)].tolist() == truth.kind.tolist()


def test_detections_convert_and_select(pond, pond_model):
    found = pond_model.find(pond[0], pixel_size="2mm")
    array = pickle.loads(pickle.dumps(found)).to_array()
    assert array.dtype.names == tuple(found.to_table())
    np.testing.assert_allclose(array["area_mm2"], 4 * found.area)
    assert found[found.kind == "leaf"].counts == {"fish": 0, "leaf": 3}
    assert found[-1].x.tolist() == [found.x[-1]]
    assert sum(len(one) for one in found) == 7
    assert found[:0].to_array().shape == (0,)


def test_outlines_are_traced_only_when_asked_for(pond, pond_model, monkeypatch):
    monkeypatch.setattr("activebasis.teaching.teachable.trace_outlines", lambda *_: 1 / 0)
    found = pond_model.find(pond[0])
    assert len(found.x) == 7
    with pytest.raises(ZeroDivisionError):
        _ = found.area


def test_a_model_and_its_detections_draw_themselves(pond, pond_model):
    for drawn in (pond_model, pond_model.find(pond[0])):
        np.testing.assert_array_equal(Image.open(io.BytesIO(drawn._repr_png_())), drawn.draw())


def test_controls_narrow_the_search(pond, pond_model):
    image, every = pond[0], pond_model.find(pond[0])
    left = np.zeros(image.shape, bool)
    left[:, :120] = True
    for region in ((0, 0, 120, 180), left):
        assert pond_model.find(image, region=region).x.tolist() == every.x[every.x < 119.5].tolist()
    assert pond_model.find(image, max_count=2).x.tolist() == every.x[:2].tolist()
    assert len(pond_model.find(image, min_score=1)) == 0


def test_many_images_give_the_same_on_any_number_of_threads(pond, pond_model):
    images = [pond[0], np.rot90(pond[0]), np.zeros((99, 99))]
    alone = [pond_model.find(image, n_jobs=1).x.tolist() for image in images]
    assert [found.x.tolist() for found in pond_model.find_all(images, n_jobs=3)] == alone
    assert list(map(len, alone)) == [7, 7, 0]


@pytest.mark.parametrize(
    ("controls", "cause"),
    [
        ({"min_score": 50}, "min_score"),
        ({"max_count": 1.5}, "max_count"),
        ({"angles": (10, -10)}, "least to the greatest"),
        ({"angles": 10}, "angles"),
        ({"scales": (0, 1)}, "scales"),
        ({"region": (500, 0, 10, 10)}, "covers none"),
        ({"region": np.ones((5, 5))}, "mask is 5x5"),
        ({"pixel_size": 0.65}, "such as 0.65um"),
    ],
)
def test_a_wrong_control_is_refused(controls, cause):
    with pytest.raises(ab.InputError, match=cause):
        THREE.find(np.zeros((200, 200)), **controls)


@pytest.mark.parametrize("hint", [{"size": float("nan")}, {"templates": 0}, {"seed": -1}])
def test_a_wrong_hint_is_refused(hint):
    with pytest.raises(ab.InputError, match=next(iter(hint))):
        ab.learn(np.zeros((200, 200)), **hint)


def test_a_flat_image_teaches_nothing_and_says_so():
    with pytest.warns(UserWarning, match="nothing convincing recurs"):
        model = ab.learn(np.zeros((120, 120)))
    assert model.find(np.eye(120)).counts == {}


def test_kinds_are_kept_dropped_merged_and_renamed():
    assert THREE.keep("c", "a").kinds == THREE.drop("b").kinds == ("a", "c")
    assert [template.kind for template in THREE.merge("c", "a").templates] == ["c", "b", "c"]
    assert THREE.rename({"a": "b", "b": "a"}).kinds == ("b", "a", "c")
    assert THREE.kinds == ("a", "b", "c")
    with pytest.raises(ab.InputError, match="no kind is called 'd'; the model has a, b, c"):
        THREE.drop("d")
    with pytest.raises(ab.InputError, match="merge them"):
        THREE.rename({"a": "b"})


def test_a_misspelt_control_is_refused_in_the_callers_own_words(pond_model):
    with pytest.raises(TypeError, match=r"find_all\(\) .* 'min_scor'"):
        pond_model.find_all([], min_scor=0.5)


def test_an_export_records_the_controls_that_found_it(pond, pond_model, tmp_path):
    ab.export(pond_model.find(pond[0], min_score=0.625, max_count=3), tmp_path)
    methods = (tmp_path / "methods.txt").read_text()
    assert "The least score was 0.625. At most 3 counted" in methods
    assert "convolutional network" in methods
    record = json.loads((tmp_path / "run.json").read_text())
    assert record["controls"] == {"min_score": 0.625, "max_count": 3}
    assert '"threshold":0.625' in (tmp_path / "report.html").read_text()


def test_a_change_to_the_last_row_of_a_tall_image_is_noticed(pond, pond_model):
    image = np.vstack([pond[0]] * 2)
    found = pond_model.find(image)
    image[-1, -1] ^= 1
    with pytest.raises(ab.InputError, match="has changed"):
        found.to_table()


@pytest.mark.parametrize("method", [{}, {"exact": True}, {"hierarchy": True}])
def test_a_negative_example_of_an_unknown_kind_is_refused(pond, method):
    fish = ab.Example(pond[0], (60, 10, 44, 44), "fish")
    other = ab.Example(pond[0], (100, 70, 44, 44), "fsih", negative=True)
    with pytest.raises(ab.InputError, match="no kind 'fsih' to refuse; name one of fish, or none"):
        ab.learn(examples=[fish, other], **method)


def test_the_region_none_sets_aside_the_models_own(pond, pond_model):
    model = pond_model.counting(region=(0, 0, 100, 180))
    assert len(model.find(pond[0])) == len(model.find_all(pond[0])[0]) < 7
    assert len(model.find(pond[0], region="none")) == 7
    assert len(model.find_all(pond[0], region="none")[0]) == 7
    assert model.counting(region="none").rules == pond_model.rules


@pytest.mark.parametrize(("formats", "drawn"), [((), "overlay"), (("svg",), "svg")])
def test_marks_are_exported_in_one_picture(pond, pond_model, tmp_path, formats, drawn):
    ab.export(pond_model.find(pond[0]), tmp_path, *formats, marks=["numbers"])
    assert [path.parent.name for path in tmp_path.glob("[!.]*/*")] == [drawn]


def test_a_folder_is_no_image_and_is_not_called_a_stack(pond, tmp_path):
    for name in ("a.png", "b.png"):
        Image.fromarray(pond[0]).save(tmp_path / name)
    with pytest.raises(ab.InputError) as refusal:
        THREE.find(tmp_path)
    assert str(refusal.value).startswith(f"{tmp_path}: one image is needed, but this gives 2; use")
