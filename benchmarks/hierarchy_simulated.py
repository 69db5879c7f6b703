"""Hierarchies on simulated objects: a known tree, two hinged arms, and nothing at all.

    python benchmarks/hierarchy_simulated.py [--tasks tree arms flat nothing] [--seeds N]

Runs that are in the results file are not made again; `--seeds 0` only prints the tables.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import jointed
import numpy as np
from protocol import Ledger, markdown
from scipy.spatial import KDTree

import activebasis as ab
from activebasis.maps.layer import pose_matrices
from activebasis.pictures.pen import bar_ends
from activebasis.strokes.gabor import stroke_bars

TRAINED, TESTED, CALIBRATING = 20, 20, 10
NEAR = 3.0
"""Pixels between a stroke and the outline, of an object about 90 pixels long."""
FOUND = 8.0
"""Pixels between a detection and where the object's other detections say it should be."""
WITHIN = 10.0
"""Degrees."""


def pictures(seed, count, *, hinged):
    rng = np.random.default_rng(seed)
    return [jointed.picture(rng, hinged=hinged) for _ in range(count)]


def tree(seed):
    """Lay the learned sketch, undeformed, on unseen pictures in the pose that `find` reports."""
    drawn = pictures(seed, TRAINED + TESTED, hinged=False)
    model = ab.learn([p.image for p in drawn[:TRAINED]], hierarchy=True, seed=seed)
    if not model.templates:
        return {"covered": 0, "off": 100, "layers": 0, "kinds": 0}
    covered, off = np.mean([agreement(model, p) for p in drawn[TRAINED:]], axis=0)
    layers, kinds = len(model.dictionary.layers) - 1, len(model.kinds)
    return {"covered": 100 * covered, "off": 100 * off, "layers": layers, "kinds": kinds}


def agreement(model, picture):
    """Return the share of the outline near a stroke, and of the strokes not near the outline."""
    found = model.find(picture.image, max_count=1)
    if not len(found):
        return 0, 1
    template = model.templates[found.template[0]]
    strokes = template.strokes
    ends = bar_ends(strokes.dx, strokes.dy, *stroke_bars(strokes.channel, model.settings.strokes))
    matrix = pose_matrices(found.angle, found.scale / template.zoom)[0]
    bars = np.linspace(*ends.transpose(1, 0, 2), 9) @ matrix.T + (found.x[0], found.y[0])
    covered = KDTree(bars.reshape(-1, 2)).query(picture.outline)[0] <= NEAR
    return covered.mean(), np.mean(KDTree(picture.outline).query(bars[4])[0] > NEAR)


def arms(seed, *, hierarchy=True):
    """Count unseen objects that are found, and those whose arms' angles are both right too.

    A model has its own centre and its own zero for every angle. These constants are read off the
    first training pictures.
    """
    drawn = pictures(seed, TRAINED + TESTED, hinged=True)
    hints = {} if hierarchy else {"size": 100, "templates": 1}
    model = ab.learn([p.image for p in drawn[:TRAINED]], hierarchy=hierarchy, seed=seed, **hints)
    known = [misfit(model.find(p.image, max_count=1), p) for p in drawn[:CALIBRATING]]
    unseen = [model.find(p.image) for p in drawn[TRAINED:]]
    errors = np.array(list(map(misfit, unseen, drawn[TRAINED:])))
    with warnings.catch_warnings(action="ignore"):  # Nothing at all may have been found.
        zero = np.nanmedian(np.real(known), 0) + 1j * np.nanmedian(np.imag(known), 0)
    found = np.abs(errors[:, 0] - zero[0]) <= FOUND
    right = found & (np.abs(np.angle(errors[:, 1:] / zero[1:], deg=True)) <= WITHIN).all(1)
    extra = sum(map(len, unseen)) - int(found.sum())
    return {"found": int(found.sum()), "right": int(right.sum()), "false": extra}


def misfit(found, picture):
    """Return, as complex numbers, a detection's place on the body and the turn of each arm's error.

    An arm is read from the limb whose hinge is nearest; with no limb, it turns with the whole.
    """
    if not len(found):
        return np.full(3, complex(np.nan, np.nan))
    whole = found.parses[0]
    place = (np.array([whole.x, whole.y]) - picture.centre) @ pose_matrices(picture.angle)[0]
    limbs = [part for part in whole.children if part.hinged] or [whole]
    nearest = KDTree([(limb.x, limb.y) for limb in limbs]).query(picture.hinges)[1]
    errors = np.array([limbs[i].angle for i in nearest]) - picture.angle - picture.arms
    return np.r_[complex(*place), np.exp(1j * np.radians(errors))]


def nothing(seed):
    """Return how many kinds are learned from stray lines, and from noise."""
    rng = np.random.default_rng(seed)
    lines = [jointed.clutter_only(rng, 30) for _ in range(TRAINED)]
    noise = list(rng.normal(size=(TRAINED, jointed.SIDE, jointed.SIDE)))
    with warnings.catch_warnings(action="ignore"):
        models = [ab.learn(images, hierarchy=True, seed=seed) for images in (lines, noise)]
    return {"lines": len(models[0].kinds), "noise": len(models[1].kinds)}


TASKS = {"tree": tree, "arms": arms, "flat": partial(arms, hierarchy=False), "nothing": nothing}


FIRST_SEED = 100
"""The defaults were developed on lower ones."""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--results", type=Path, default=Path("results/hierarchy_simulated.jsonl"))
    options = parser.parse_args()
    ledger = Ledger(options.results)
    for task in options.tasks:
        for seed in range(FIRST_SEED, FIRST_SEED + options.seeds):
            ledger.once(partial(TASKS[task], seed), task=task, seed=seed)
        if rows := ledger.select(task=task):
            columns = list(rows[0])[1:]
            lines = ([round(row[column], 1) for column in columns] for row in rows)
            print(task, markdown(columns, lines), "", sep="\n\n")


if __name__ == "__main__":
    main()
