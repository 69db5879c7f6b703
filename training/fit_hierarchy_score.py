"""Fit the weights of `hierarchy/verifier.py`, and print them.

    python -m training.fit_hierarchy_score DATA [--models DIR]

DATA holds caltech101/. None of the classes that `benchmarks/hierarchy_photographs.py` tests is
used, nor any of its background pictures. Models that are in DIR are not learned again.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

import activebasis as ab
from activebasis.analysis.pairing import UNPAIRED, pair
from activebasis.hierarchy.find import propose_objects
from activebasis.hierarchy.verifier import CUES

CLASSES = (
    *("helicopter", "starfish", "electric_guitar", "umbrella", "chandelier"),
    *("elephant", "crab", "lotus", "kangaroo", "ant"),
)
"""Some are rigid, and some vary widely."""
LEARNED, TESTED, BACKGROUND = 25, 17, 20
"""Pictures of a class. Those of the background are its last."""
SHAPES = ("fish", "leaf", "bracket", "hammer", "heart", "moon")
SIZE = 60
SCENES = ((10, 1.0), (150, 1.0), (80, 1.1))
"""Stray lines and stretch. Objects are often met in worse pictures than they were learned from."""
FALSE_COST = 2.0
"""Most pictures that are searched hold no object, so a false match counts more."""


def kept(path, learn):
    """Return the hierarchy in a file, which is learned first if need be."""
    if not path.exists():
        learn().save(path)
    return ab.load(path).dictionary


def candidates(hierarchy, pixels):
    """Return the centres and the cues of the first template's candidates."""
    first = replace(hierarchy.templates[0], crops=())  # Only lessons need the network's features.
    [table] = propose_objects(pixels, replace(hierarchy, templates=(first,)))
    matches = replace(table.matches, score=table.cues["strokes"])
    cues = first.verifier.cues(matches, table.cues["similarity"], table.cues["outside"])
    return matches.centres, np.pad(cues, ((0, 0), (0, len(CUES) - cues.shape[1])))


def photographs(folder, name, models):
    """Yield the cues, answer and weight of each picture's best candidate."""
    own, others = ab.pages_of(folder / name), ab.pages_of(folder / "BACKGROUND_Google")
    hierarchy = kept(models / f"{name}.json", lambda: ab.learn(own[:LEARNED], hierarchy=True))
    for answer, pages in ((1, own[LEARNED:][:TESTED]), (0, others[-BACKGROUND:])):
        for page in pages if hierarchy.templates else ():
            _, cues = candidates(hierarchy, page.read())
            if len(cues):
                yield cues[0], answer, TESTED / len(pages)


def drawn(shape, models, boxed):
    """Yield those of all candidates in scenes of a shape among the others and stray lines."""
    style = {"size": SIZE, "image_shape": (84, 84), "clutter": 2, "scales": (1, 1)}
    style |= {"angles": (-5, 5)} if boxed else {}
    shown = [
        ab.simulate.scene({shape: 1}, seed=100 + n, **style) for n in range(5 if boxed else 12)
    ]
    half = SIZE / 2
    boxes = [ab.Example(image, (at.x[0] - half, at.y[0] - half, SIZE, SIZE)) for image, at in shown]
    given = {"examples": boxes} if boxed else {"images": [image for image, _ in shown]}
    path = models / f"{shape}{'-boxed' * boxed}.json"
    hierarchy = kept(path, lambda: ab.learn(**given, hierarchy=True))
    for seed, (clutter, stretch) in enumerate(SCENES if hierarchy.templates else ()):
        counts = dict.fromkeys(SHAPES, 1) | {shape: 6}
        style = {"size": SIZE, "scales": (0.9, 1.1), "clutter": clutter}
        image, truth = ab.simulate.scene(counts, **style, seed=seed)
        factors = np.array([stretch, 1 / stretch])
        centres, cues = candidates(hierarchy, cv2.resize(image, None, None, *factors))
        own = np.c_[truth.x, truth.y][truth.kind == shape] * factors
        near = pair(centres, cues[:, 0], own, np.full(len(own), SIZE / 3)) != UNPAIRED
        yield from ((row, int(answer), 1.0) for row, answer in zip(cues, near, strict=True))


def main():
    """Fit one logistic regression to the candidates of all sets."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", type=Path, default=Path("results/hierarchies"))
    options = parser.parse_args()
    options.models.mkdir(parents=True, exist_ok=True)
    sets = {
        name: photographs(options.data / "caltech101", name, options.models) for name in CLASSES
    }
    for number, shape in enumerate(SHAPES):
        sets[shape] = drawn(shape, options.models, boxed=number % 3 == 2)
    tables = {name: [np.array(c) for c in zip(*rows, strict=True)] for name, rows in sets.items()}
    cues, answers, weights = map(np.concatenate, zip(*tables.values(), strict=True))
    fit = LogisticRegression(C=1000, solver="newton-cholesky")
    fit.fit(cues, answers, sample_weight=weights * np.where(answers, 1, FALSE_COST))
    print(dict(zip(CUES, fit.coef_[0].round(1).tolist(), strict=True)), fit.intercept_.round(1))


if __name__ == "__main__":
    main()
