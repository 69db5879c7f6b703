"""The stroke responses against their formulas, and against the paper's authors' program."""

from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest
from scipy.ndimage import correlate, uniform_filter

from activebasis import HONG
from activebasis.maps.layer import pose_matrices
from activebasis.maps.pool import pool
from activebasis.strokes.background import WeightTable, weight_table
from activebasis.strokes.filtering import folded_bank, gabor_filter
from activebasis.strokes.gabor import correlations, gabor_bank, stroke_layer
from activebasis.strokes.responses import responses
from activebasis.templates.shared_sketch import shared_sketch

BANK, LAYER = gabor_bank(0.7, 1.0, 16), stroke_layer(HONG.strokes)
CODE = 6 / 255


def slow_filter(plane, bank):
    parts = [[correlate(plane, part, mode="nearest") for part in (f.real, f.imag)] for f in bank]
    return np.array([even + 1j * odd for even, odd in parts])


def sigmoid(energy):
    return 6 * (2 / (1 + np.exp(-2 * energy / 6)) - 1)


@pytest.mark.parametrize("polarity", [0.0, 0.6])
def test_responses_follow_their_formula_across_bands(polarity):
    plane = np.random.default_rng(0).random((130, 270))
    settings = replace(
        HONG.strokes, scales=(0.35,), orientations=5, window=15, peak_floor=0.0, polarity=polarity
    )
    filtered = slow_filter(plane, gabor_bank(0.35, 1.0, 5))
    energy = np.abs(filtered) ** 2
    expected = sigmoid(energy / uniform_filter(energy.mean(0), 15, mode="mirror"))
    if polarity:
        sine = np.sin(np.angle(filtered))
        expected = np.concatenate([expected * (1 - polarity * (1 - s) / 2) for s in (sine, -sine)])
    np.testing.assert_allclose(responses(plane, settings).codes * CODE, expected, atol=0.7 * CODE)


def test_a_weight_makes_the_mean_response_the_expected_one():
    table = weight_table("pooled", 6.0)
    weight, log_z = table.fit(table.mean[12], 4.9)
    assert (weight, log_z) == pytest.approx((1.2, table.log_z[12]))
    assert table.fit(6.0, 1.5)[0] == 1.5
    np.testing.assert_allclose(np.gradient(table.log_z, 0.1)[1:-1], table.mean[1:-1], atol=0.03)


@pytest.mark.shared
def test_filters_moves_and_overlaps_are_the_authors(shared):
    golden = np.load(shared / "golden/filters.npz")
    np.testing.assert_allclose(BANK, golden["filters"], atol=1e-12)
    np.testing.assert_array_equal(
        LAYER.moves, np.dstack([golden[f"shift_{n}"] for n in ("ori", "row", "col")])
    )
    np.testing.assert_array_equal([correlations(BANK, o) < 0.1 for o in range(16)], golden["keep"])


@pytest.mark.shared
def test_responses_are_the_authors_to_one_code(shared):
    golden, inner = np.load(shared / "golden/responses.npz"), np.s_[:, 32:-32, 32:-32]
    codes = responses(golden["image"] / 255, HONG.strokes).codes
    np.testing.assert_allclose(codes[inner] * CODE, golden["sum1"][inner], atol=CODE)
    np.testing.assert_allclose(
        pool(codes, LAYER.moves)[inner] * CODE, golden["max1"][inner], atol=CODE
    )


@pytest.mark.shared
def test_the_weight_table_is_the_authors(shared):
    golden = np.load(shared / "golden/lambda_table.npz")
    theirs = WeightTable.tilting(golden["bin_left"], golden["hist_density"].astype(float))
    np.testing.assert_allclose(theirs.mean, golden["mu"], atol=1e-3)
    np.testing.assert_allclose(theirs.log_z, golden["logz"], atol=1e-3)
    # Ours is from other photographs, and their bins of 0.2 are taken at the left edge.
    ours = weight_table("unpooled", 6.0)
    np.testing.assert_allclose(ours.mean, golden["mu"], atol=0.25)
    np.testing.assert_allclose(ours.log_z, golden["logz"], atol=0.45)


def responses_with_the_authors_border(image):
    even, odd, _ = gabor_filter(np.pad(image.astype(np.float32), 8), folded_bank(0.7, 1.0, 16))
    energy = np.zeros((16, 100, 100), np.float32)
    energy[:, 9:-9, 9:-9] = (even**2 + odd**2).transpose(1, 0, 2)[:, 9:-9, 9:-9]
    local = np.pad(cv2.blur(energy.mean(0), (41, 41))[28:-28, 28:-28], 28, "edge")
    return sigmoid(energy / np.maximum(local, 0.01 * local.max()))


@pytest.mark.shared
@pytest.mark.parametrize(("coded", "reach", "least"), [(False, 0, 37), (True, 8, 36)])
def test_the_leafs_strokes_are_the_authors(shared, coded, reach, least):
    """In floats all but three ties are equal. Bytes tie along an edge, within a filter's radius."""
    golden = np.load(shared / "golden/template_leaf.npz")
    crops = np.stack([responses_with_the_authors_border(image) for image in golden["images"]], -1)
    crops = np.rint(crops / CODE).astype(np.uint8) if coded else crops
    picks = np.array(list(islice(shared_sketch(crops, LAYER, centring=0.0), 40)))
    gaps = np.hypot(picks[:, 1:2] + 50 - golden["row"], picks[:, 2:3] + 50 - golden["col"])
    turns = np.abs((picks[:, :1] - golden["ori"] + 8) % 16 - 8)
    assert ((gaps <= reach) & (turns <= reach / 4)).any(0).sum() >= least
    table = np.load(shared / "golden/lambda_table.npz")
    means = np.minimum(picks[:, 3] * (CODE if coded else 1), table["mu"][-1])
    assert means.mean() == pytest.approx(
        np.interp(golden["lam"], table["lam"], table["mu"]).mean(), rel=0.05 if coded else 0.01
    )


@pytest.mark.shared
def test_the_leaf_turns_as_the_authors_does(shared):
    golden = np.load(shared / "golden/template_leaf.npz")
    own = [golden[f"rot_{name}"].astype(int) for name in ("ori", "row", "col")]
    turned = LAYER.placed(*(column[0] for column in own), pose_matrices(np.arange(32) * 11.25))
    np.testing.assert_array_equal(turned[..., 0], own[0])
    np.testing.assert_allclose(turned[..., 1:], np.dstack(own[1:]), atol=1)
