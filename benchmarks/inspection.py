"""Measure inspection: counts of real parts, verdicts on them, and how well gauges repeat.

python benchmarks/inspection.py DATA {pairs,diodes,cells,gauges} [--seed N]

DATA holds unlabelled/machine_vision/.
"""

import argparse
from functools import partial
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from exact import exact, seconds

import activebasis as ab

PAIRS = (
    ("Dst3.png", "Src3.png"),
    ("Dst4.png", "Src4.png"),
    ("Dst6.png", "Src6.jpg"),
    ("Dst8.png", "Src8.png"),
    ("Dst8_drawing.png", "Src8.png"),
    ("Dst9.png", "Src9.png"),
    ("sbm_case1_train.png", "sbm_case1_test.png"),
    ("sbm_case2_train.png", "sbm_case2_test.png"),
    ("sbm_case0_templ_circle.png", "sbm_case0_1.jpg"),
    ("sbm_case0_templ_circle.png", "sbm_case0_2.jpg"),
)
CONTROLS = {"sbm_case2_test.png": {"inverted": True}, "sbm_case0_1.jpg": {"scales": (0.1, 1)}}
"""For the parts that lie outside the default search."""
TAUGHT, FINER = 8, 4
FLAWS = "stain", "scratch", "chip"


def pairs(folder, _):
    """Count the parts of each picture from its one example."""
    print("example; image; found; whole; median defect of the whole")
    for example, image in PAIRS:
        model = exact(folder / example)
        found = model.find(folder / image, n_jobs=1)
        whole = found.defect[~found.at_border]
        defect = f"{np.median(whole):8.0f}" if len(whole) else ""
        print(f"{example:27} {image:19} {len(found):3} {len(whole):3}", defect, flush=True)
        if controls := CONTROLS.get(image):
            print(f"    with {controls}:", len(model.find(folder / image, n_jobs=1, **controls)))


def painted(image, centres, half, flaw, rng):
    """Return an image with a flaw at a random place on each part, whose half sides are given."""
    fine = np.zeros(np.multiply(image.shape, FINER), np.uint8)
    tones = image.astype(np.float32)
    for centre in centres:
        if flaw == "stain":
            place = centre + rng.uniform(-1, 1, 2) * (half - (10, 9))
            cv2.circle(fine, np.int32(FINER * place), 5 * FINER, 255, -1)
        elif flaw == "scratch":
            place = centre + rng.uniform(-1, 1, 2) * (half - (18, 17))
            turn = rng.uniform(0, np.pi)
            ends = place + np.outer((-15, 15), (np.cos(turn), np.sin(turn)))
            cv2.line(fine, *np.int32(FINER * ends), 255, 2 * FINER - 1)
        else:
            along, side = rng.uniform(-0.9, 0.9), rng.choice((-1, 1))
            place = centre + np.roll((along, side), rng.integers(2)) * half
            cv2.circle(fine, np.int32(FINER * place), 6 * FINER, 255, -1)
        (left, top), (right, bottom) = (centre + np.outer((-1, 1), half + 8)).clip(0).astype(int)
        own = np.s_[top:bottom, left:right]
        tones[own] = 70 if flaw == "chip" else image[own] + rng.choice((-40.0, 40.0))
    share = cv2.resize(fine, image.shape[::-1], interpolation=cv2.INTER_AREA) / 255
    return (image + share * (tones - image)).clip(0, 255).astype(np.uint8)


def passes(model, image, centres):
    """Return whether each part is found and passes, and whether it is found."""
    found = model.find(image, n_jobs=1)
    distances = np.hypot(found.x - centres[:, :1], found.y - centres[:, 1:])
    there = distances.min(1) < 15
    return found.passed[distances.argmin(1)] & there, there


def verdicts(example, image, centres, half, draws, rng):
    """Teach eight parts at random, then inspect the others as they are and with painted flaws."""
    plain, sides, rows = exact(example), np.array(example.shape[::-1]), []
    print(f"limit; of {len(centres) - TAUGHT}: passed; failed with {', '.join(FLAWS)}; not found")
    for _ in range(draws):
        good, others = np.split(centres[rng.permutation(len(centres))], [TAUGHT])
        boxes = [(*np.rint(centre + 0.5 - sides / 2), *sides) for centre in good]
        model = plain.teach(ab.Labels(image, boxes), n_jobs=1)
        scenes = [painted(image, others, np.array(half), flaw, rng) for flaw in FLAWS]
        passed, there = np.swapaxes([passes(model, one, others) for one in (image, *scenes)], 0, 1)
        rows.append([passed[0].sum(), *np.sum(~passed[1:], 1), np.sum(~there)])
        print(*model.max_defect.values(), *rows[-1], sep="\t", flush=True)
    print("shares", *(np.mean(rows, 0) / len(others)).round(3), sep="\t")
    search = partial(model.find, image, n_jobs=1)
    with patch("activebasis.exact.locate.with_defects", lambda fit, *_: fit.inspection):
        locating = seconds(search, 1)
    print(f"CPU seconds: {locating:.2f} to locate, {seconds(search, 1):.2f} to inspect as well")


def diodes(folder, rng):
    """Inspect the diodes that OpenCV's correlation finds."""
    example, image = (cv2.imread(str(folder / n), cv2.IMREAD_GRAYSCALE) for n in PAIRS[0])
    peaks = cv2.matchTemplate(image, example, cv2.TM_CCOEFF_NORMED)
    corners = np.argwhere((peaks == cv2.dilate(peaks, np.ones((61, 61)))) & (peaks > 0.8))[:, ::-1]
    verdicts(example, image, corners + np.array(example.shape[::-1]) / 2 - 0.5, (68, 49), 5, rng)


def cells(folder, rng):
    """Inspect the whole cells of a wafer, at a quarter of their size."""
    example, image = (
        cv2.resize(full, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        for full in (cv2.imread(str(folder / n), cv2.IMREAD_GRAYSCALE) for n in PAIRS[2])
    )
    found = exact(example).find(image, n_jobs=1)
    verdicts(example, image, np.c_[found.x, found.y][~found.at_border], (100, 50), 3, rng)


def gauges(_, rng):
    """Gauge a drawn plate at random poses, with noise of 3 gray levels and a slope of light."""

    def plate(side, x, y, angle):
        u, v = np.indices((8 * side, 8 * side))[::-1] / 8 + 1 / 16 - np.reshape((x, y), (2, 1, 1))
        u, v = u * np.cos(angle) - v * np.sin(angle), u * np.sin(angle) + v * np.cos(angle)
        solid = (abs(u) < 50) & (abs(v) < 30) & (u - v < 55) & (np.hypot(u + 20, v) > 12)
        share = cv2.resize(np.float32(solid), (side, side), interpolation=cv2.INTER_AREA)
        return 50 + 160 * cv2.GaussianBlur(share, (0, 0), 0.7)

    truth = {"length": 100, "width": 60, "bore": 24, "corner": 135}
    marks = "distance:20,80,120,80", "distance:70,40,70,100", "diameter:50,70,12"
    named = dict(zip(truth, (*marks, "angle:60,40,108,53"), strict=True))
    model, readings = exact(plate(140, 70, 70, 0)).inspecting(gauges=named), []
    for _ in range(50):
        light = 1 - np.tensordot(rng.uniform(0, 0.25, 2), np.indices((160, 160)) / 160, 1)
        scene = plate(160, *rng.uniform(75, 85, 2), rng.uniform(0, 2 * np.pi)) * light
        found = model.find((scene + rng.normal(0, 3, scene.shape)).astype(np.uint8), n_jobs=1)
        readings.append([getattr(found, f"gauge_{name}")[0] for name in truth])
    print("gauge     true   mean error  deviation  greatest error")
    for (name, true), errors in zip(
        truth.items(), (readings - np.r_[*truth.values()]).T, strict=True
    ):
        print(
            f"{name:8} {true:5}",
            *(f"{v:10.3f}" for v in (errors.mean(), errors.std(), abs(errors).max())),
        )


if __name__ == "__main__":
    measures = {one.__name__: one for one in (pairs, diodes, cells, gauges)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    cv2.setNumThreads(1)
    measures[given.measure](
        given.data / "unlabelled/machine_vision", np.random.default_rng(given.seed)
    )
