"""The audit's windows, and its total."""

import csv
import json
from pathlib import Path

import blobs
import numpy as np
import pytest
import tifffile
from test_rules import rows_of

import activebasis as ab
from activebasis.analysis.audit import Audit, Estimate, Surveyed, Window, draw_audit

RNG = np.random.default_rng(0)
TRUTH = [RNG.beta(2, 2, (count, 2)) * (599, 399) for count in (0, 40, 300, 900)]
TOTAL = sum(map(len, TRUTH))
DISCS = [(9, x, y) for y in range(10, 120, 14) for x in range(10, 150, 14)]


def counted(drawn, truth):
    ats = ((truth[one.index] + 0.5 - one.box[:2], one.box[2:]) for one in drawn.windows)
    return [np.sum(((at >= 0) & (at < sides)).all(1)) for at, sides in ats]


@pytest.mark.parametrize(
    ("detect", "widest"),
    [
        (lambda own: own[len(own) // 100 :], 0.08),
        (lambda own: np.vstack([own[len(own) // 7 :], own[: len(own) // 10, ::-1] / 2]), 0.2),
        (lambda own: own[::2], 0.25),
        (lambda own: own[own[:, 0] > 300], 1.0),
        (lambda own: own[:0], 0.6),
    ],
)
def test_the_total_is_unbiased_and_its_interval_holds_however_bad_the_model(detect, widest):
    images = [Surveyed((400, 600), detect(own), 0, 10, {}) for own in TRUTH]
    audits = (draw_audit(images, 30, seed) for seed in range(150))
    total, low, high = np.transpose(
        [[*vars(a.estimate(counted(a, TRUTH))).values()] for a in audits]
    )
    assert abs(total.mean() - TOTAL) < 3 * total.std() / 150**0.5
    assert np.mean((low <= TOTAL) & (high >= TOTAL)) >= 0.92
    assert np.median(high - low) / 2 / TOTAL < widest


def test_windows_are_distinct_and_favour_large_and_doubtful_counts():
    kinds = [(TRUTH[2], 0), (TRUTH[2], 600), (TRUTH[3], 0)]
    drawn = draw_audit([Surveyed((400, 600), *kind, 10, {}) for kind in kinds], 30, 0)
    assert len({(one.index, one.box) for one in drawn.windows}) == 30
    plain, doubtful, large = np.bincount([one.index for one in drawn.windows])
    assert plain < doubtful < large


def test_windows_keep_to_the_region_and_to_the_seed():
    found = blobs.model().find(blobs.drawn(DISCS), region=(0, 0, 60, 120))
    drawn = ab.audit([found], windows=8, seed=1)
    assert drawn == ab.audit(found, 8, 1) != ab.audit(found, 8, 2)
    assert all(one.box[0] < 60 for one in drawn.windows)
    assert drawn.estimate(counted(drawn, [np.c_[found.x, found.y]])).total == len(found)
    for counts, message in (([1], "8 numbers"), ([-1] * 8, "window 1"), ("abc", "8 numbers")):
        with pytest.raises(ab.InputError, match=message):
            drawn.estimate(counts)


def test_the_commands_go_from_a_model_to_an_estimate(cli, monkeypatch):
    monkeypatch.setattr("activebasis.api.load", lambda _: blobs.model())
    tifffile.imwrite("a.tif", blobs.drawn(DISCS))
    assert cli("audit", "model.json", "a.tif", "--out", "out", "--windows", 6)[0] == 0
    assert Path("out/audit.html").read_text().count("<img") == 6
    status, _, errors = cli("estimate", "out")
    assert (status, "window 1 has no count" in errors) == (1, True)
    drawn = ab.audit(blobs.model().find("a.tif"), 6)
    rows = [
        row | {"count": one.found + 1}
        for row, one in zip(rows_of("out/audit.csv"), drawn.windows, strict=True)
    ]
    with open("out/audit.csv", "w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([rows[0], *(row.values() for row in rows[::-1])])
    expected = drawn.estimate([one.found + 1 for one in drawn.windows])
    assert f"The total is {expected}" in cli("estimate", "out")[1]
    assert expected.total > len(DISCS)


@pytest.mark.parametrize("flag", ["--min-score", "--max-area", "--region"])
def test_an_audit_is_of_the_count_that_find_gives_with_the_same_flags(cli, pond, pond_model, flag):
    tifffile.imwrite("a.tif", pond[0])
    pond_model.save("model.json")
    found = pond_model.find(pond[0])
    limits = {"--min-score": np.median(found.score) - 1e-9, "--max-area": np.median(found.area)}
    given = "model.json", "a.tif", flag, limits.get(flag, "0,0,100,180"), "--out", "out"
    assert cli("find", *given)[0] == cli("audit", *given)[0] == 0
    audited = json.loads(Path("out/audit.json").read_text())["audit"]["found"]
    assert audited == len(rows_of("out/detections.csv")) < len(found)


def test_the_total_is_never_put_under_what_a_person_has_counted():
    windows = tuple(Window(0, (0, 0, 9, 9), 0, 0.5) for _ in range(3))
    estimate = Audit(windows, found=0).estimate([30, 0, 0])
    assert (estimate.low, estimate.total) == (30, 60)


def test_counting_every_cell_gives_the_exact_total():
    truth = [np.array([[2.0, 2], [3, 3], [15, 15]])]
    drawn = draw_audit([Surveyed((20, 20), truth[0][:2], 0, 10, {})], 30, 0)
    assert drawn.estimate(counted(drawn, truth)) == Estimate(3, 3, 3)
