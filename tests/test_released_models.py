"""What users stored with a release opens whole, and finds what it found then.

Neither the files in `models/`, `classifiers/` and `page/` nor their results in `found/` are ever
regenerated.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import activebasis as ab
from activebasis.estimators import ShapeClassifier

MODELS = Path(__file__).parent / "models"
SAVED = sorted(MODELS.glob("*.json"))
GRAY, TRUTH = ab.simulate.scene(
    {"fish": 4, "leaf": 2, "disc": 2, "hexagon": 2}, size=60, clutter=6, seed=9
)
COLUMNS = {"template": 0, "x": 0.05, "y": 0.05, "scale": 0.005, "score": 0.005, "width": 0.3}
"""What is recorded of each detection, and how far another processor's rounding may move it."""
pytestmark = pytest.mark.filterwarnings("ignore:.*teach it the same lessons again")


def searches():
    """Yield a name, an image and the controls of each search that is recorded."""
    yield "gray", GRAY, {}
    yield "colour", np.dstack([GRAY, 0.5 * GRAY + 90, 0.3 * GRAY + 40]).astype(np.uint8), {}
    yield "lenient", GRAY[:, :-40], {"min_score": 0.2, "max_count": 10}
    yield "by shape", GRAY, {"appearance": False, "scales": (0.8, 1.25)}
    yield "swapped", 255 - GRAY[::-1], {"inverted": True, "mirror": True}


def recorded(name):
    return json.loads((MODELS / "found" / f"{name}.json").read_text())


@pytest.mark.parametrize("name", ["format-1-hong", "format-2-exact", "format-2-hierarchy"])
def test_a_model_whose_score_is_its_own_finds_just_what_it_did(name):
    model, before = ab.load(MODELS / f"{name}.json"), recorded(name)
    for search, image, controls in (one for one in searches() if one[0] in before):
        found = model.find(image, **controls)
        found = found[np.argsort(found.x)]
        for column, tolerance in COLUMNS.items():
            assert getattr(found, column) == pytest.approx(before[search][column], abs=tolerance), (
                search,
                column,
            )


@pytest.mark.parametrize("name", sorted(path.stem for path in MODELS.glob("found/*.json")))
def test_a_model_finds_the_true_objects_that_it_did_and_few_others(name):
    model, before = ab.load(MODELS / f"{name}.json"), recorded(name)
    for search, image, _ in list(searches())[:2]:
        found, old = model.find(image), before[search]
        was, now = (
            np.hypot(np.subtract.outer(x, TRUTH.x), np.subtract.outer(y, TRUTH.y)).min(
                0, initial=99
            )
            < 20
            for x, y in ((old["x"], old["y"]), (found.x, found.y))
        )
        # A kind of which it found only a few was mistaken for its own.
        meant = [was[np.equal(TRUTH.kind, kind)].mean() > 0.5 for kind in TRUTH.kind]
        assert now[was & meant].all(), search
        assert len(found) <= len(old["x"]) + 2, search


@pytest.mark.parametrize("saved", SAVED, ids=lambda path: path.stem)
def test_all_that_the_user_gave_is_kept(saved, tmp_path):
    ab.load(saved).save(tmp_path / "again.json")
    old, new = (json.loads(path.read_text()) for path in (saved, tmp_path / "again.json"))
    old, new = old.get("dictionary") or old["hierarchy"], new["dictionary"]
    assert holds(new["settings"], old["settings"])
    assert holds(new.get("marks", []), old.get("marks", []))
    assert new.get("parts") == old.get("parts")
    for before, after in zip(old.get("templates") or old["objects"], new["templates"], strict=True):
        for key in ("kind", "scales", "zoom", "strokes", "root", "width", "height"):
            assert after.get(key) == before.get(key)
        assert after.get("unread") == before.get("evidence")
        negatives = (before.get("profile") or {}).get("negatives") or (
            before.get("appearance") or {}
        ).get("rivals")
        assert len(after.get("profile", {}).get("negatives", ())) == len(negatives or ())
    ab.load(tmp_path / "again.json").save(tmp_path / "twice.json")
    assert (tmp_path / "twice.json").read_bytes() == (tmp_path / "again.json").read_bytes()


def holds(new, old):
    """Whether everything in an old file's JSON is in a new one's, which may have more fields."""
    if isinstance(old, dict):
        return all(holds(new.get(key, []), value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_old_marks_are_obeyed_and_old_evidence_is_said_to_be_unused():
    with pytest.warns(UserWarning, match="labelled.json: its marks are obeyed, but"):
        found = ab.load(MODELS / "format-2-labelled.json").find(GRAY)
    assert (found.counts, found.marked.all()) == ({"fish": 4, "leaf": 2}, True)
    found = ab.load(MODELS / "format-2-hierarchy-taught.json").find(GRAY[:, :-40])
    assert np.hypot(found.x - TRUTH.x[4], found.y - TRUTH.y[4])[found.marked] == pytest.approx(
        [0], abs=20
    )
    assert (
        np.hypot(found.x[:, None] - TRUTH.x[:4], found.y[:, None] - TRUTH.y[:4]).min(0) < 20
    ).sum() == 3


def test_a_negative_example_still_rules_out_its_like():
    [(_, image, _)] = (one for one in searches() if one[0] == "colour")
    assert ab.load(MODELS / "format-2-colour.json").find(image).counts == {"fish": 4, "disc": 2}


@pytest.mark.parametrize(
    "saved", sorted(MODELS.parent.glob("classifiers/*.json")), ids=lambda path: path.stem
)
def test_a_saved_classifier_gives_the_probabilities_that_it_did(saved):
    style = {"size": 50, "image_shape": (110, 130), "angles": (-10, 10)}
    kinds = enumerate(("fish", "leaf", "disc") * 2, 100)
    images = [ab.simulate.scene({kind: 1}, **style, seed=seed)[0] for seed, kind in kinds]
    recorded = json.loads((saved.parent / "found" / saved.name).read_text())
    np.testing.assert_allclose(
        ShapeClassifier.load(saved).predict_proba(images), recorded, atol=0.005
    )
