"""Models saved by a released version find what they found then.

Neither the files in `models/` and `classifiers/` nor their results in `found/` are regenerated.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import activebasis as ab
from activebasis.estimators import ShapeClassifier

MODELS = Path(__file__).parent / "models"
COLUMNS = {"template": 0, "x": 0.05, "y": 0.05, "scale": 0.005, "score": 0.005, "width": 0.3}
"""What is recorded of each detection, and how far another processor's rounding may move it."""


def searches():
    """Yield a name, an image and the controls of each search that is recorded."""
    counts = {"fish": 4, "leaf": 2, "disc": 2, "hexagon": 2}
    gray, _ = ab.simulate.scene(counts, size=60, clutter=6, seed=9)
    yield "gray", gray, {}
    yield "colour", np.dstack([gray, 0.5 * gray + 90, 0.3 * gray + 40]).astype(np.uint8), {}
    yield "lenient", gray[:, :-40], {"min_score": 0.2, "max_count": 10}
    yield "by shape", gray, {"appearance": False, "scales": (0.8, 1.25)}
    yield "swapped", 255 - gray[::-1], {"inverted": True, "mirror": True}


def found_by(model):
    results = {}
    for name, image, controls in searches():
        if model.settings.hierarchy.enabled and "mirror" in controls:
            continue  # It could not search for those.
        found = model.find(image, **controls)
        found = found[np.argsort(found.x)]
        results[name] = {c: getattr(found, c).astype(float).round(4).tolist() for c in COLUMNS}
    return results


@pytest.mark.parametrize("saved", sorted(MODELS.glob("*.json")), ids=lambda path: path.stem)
def test_a_saved_model_finds_what_it_did(saved):
    recorded = json.loads((MODELS / "found" / saved.name).read_text())
    for name, columns in found_by(ab.load(saved)).items():
        for column, values in columns.items():
            expected = pytest.approx(recorded[name][column], abs=COLUMNS[column])
            assert values == expected, (name, column)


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
