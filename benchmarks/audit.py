"""How often an audit's interval holds the truth, and how wide it is.

python benchmarks/audit.py SETS [--trials N] [--learned NAME ...] [--limit N]

The labels stand for the person. The detections are drawn from them, anew for each trial:

fair      each image keeps 80 to 95% of its objects, and gets 5 to 15% false ones among them
half      half of the objects are missed, at random
one side  the left half of every image is missed
images    every second image is missed altogether
nothing   nothing is found

With --learned, the detections are those of a model from one box in each named set's first image.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from PIL import Image

import activebasis as ab
from activebasis.analysis.audit import Surveyed, draw_audit

WINDOWS = 30
DOT_SIZE = 26.0
FAULTS = ("fair", "half", "one side", "images", "nothing")


def read_set(folder, limit):
    """Return each image's path, shape and true centres, and the objects' usual size."""
    truth = json.loads((folder / "truth.json").read_text())
    rows = {
        folder / name: np.array(truth[name], float).reshape(-1, 4) for name in sorted(truth)[:limit]
    }
    size = np.median(np.nan_to_num(np.vstack([*rows.values()])[:, 2:], nan=DOT_SIZE).prod(1)) ** 0.5
    return [
        (path, Image.open(path).size[::-1], own[:, :2] - 0.5) for path, own in rows.items()
    ], size


def detections(fault, number, shape, centres, size, rng):
    shares = {
        "fair": rng.uniform(0.8, 0.95),
        "half": 0.5,
        "one side": centres[:, 0] > shape[1] / 2,
        "images": number % 2,
        "nothing": 0,
    }
    kept = centres[rng.random(len(centres)) < shares[fault]]
    false = centres[rng.random(len(centres)) < rng.uniform(0.05, 0.15) * (fault == "fair")]
    moved = [kept + rng.normal(0, size / 10, kept.shape), false + rng.normal(0, size, false.shape)]
    return Surveyed(shape, np.vstack(moved), 0, size, {})


def trial(drawn, images):
    """Return whether the interval holds, its relative half width and error, and the work."""
    counts, true = [], sum(len(centres) for _, _, centres in images)
    for window in drawn.windows:
        _, shape, centres = images[window.index]
        at = np.clip(centres + 0.5, 0, np.subtract(shape[::-1], 0.5)) - window.box[:2]
        counts.append(np.sum(((at >= 0) & (at < window.box[2:])).all(1)))
    total, low, high = vars(drawn.estimate(counts)).values()
    return low <= true <= high, (high - low) / 2 / true, total / true - 1, sum(counts)


def line(name, trials):
    holds, half, error, work = np.transpose(trials)
    figures = f"{holds.mean():6.1%}  ±{np.median(half):5.1%}  {error.mean():+6.1%}"
    return f"{name:34}{figures}  {np.median(work):7.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", type=Path)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--learned", nargs="+")
    parser.add_argument("--limit", type=int)
    given = parser.parse_args()
    print(f"{'':34} holds   width    bias  counted")
    for name in given.learned or ():
        images, _ = read_set(given.sets / name, given.limit)
        first = images[0][0]
        x, y, width, height = json.loads((first.parent / "exemplars.json").read_text())[first.name][
            0
        ]
        example = ab.Example(first, (x - width / 2, y - height / 2, width, height))
        found = ab.learn(first, examples=[example]).find_all([path for path, _, _ in images])
        trials = [trial(ab.audit(found, WINDOWS, seed), images) for seed in range(given.trials)]
        share = sum(map(len, found)) / sum(len(centres) for _, _, centres in images)
        print(line(f"{name}, counts {share:.0%}", trials), flush=True)
    sets = {
        f.parent.name: read_set(f.parent, given.limit)
        for f in sorted(given.sets.glob("*/truth.json"))
    }
    for fault in () if given.learned else FAULTS:
        results = {name: [] for name in sets}
        for number, (name, (images, size)) in enumerate(sets.items()):
            for seed in range(number * given.trials, (number + 1) * given.trials):
                rng = np.random.default_rng([1, seed])
                found = [detections(fault, n, *one[1:], size, rng) for n, one in enumerate(images)]
                results[name].append(trial(draw_audit(found, WINDOWS, seed), images))
        print(line(fault, [one for trials in results.values() for one in trials]))
        worst = min(results, key=lambda name: sum(one[0] for one in results[name]))
        print(line(f"  worst: {worst}", results[worst]), flush=True)


if __name__ == "__main__":
    main()
