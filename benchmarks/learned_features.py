"""Does learning earn its place? Dictionaries and hierarchies with equal numbers of features.

    python benchmarks/learned_features.py DATA

DATA holds caltech101/. Only classes on which no setting was last chosen are used, with 30 images
each. Features are learned from 15 a class, and a linear SVM is tested on the other 15.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from hong_caltech101 import classes_in, developed_on
from office_caltech import accuracy
from protocol import images_in, markdown, split

from activebasis.estimators import HierarchyFeatures, TemplateFeatures
from activebasis.estimators.presets import FINE, PARTS

WORDS, CELLS = 380, 27
"""Every method keeps so many templates, or parts at one turn, each pooled in so many cells."""
RELEARNED = replace(
    PARTS, sketch=replace(PARTS.sketch, crops=10), learning=replace(PARTS.learning, iterations=2)
)


def hierarchy(layers, parts):
    own = replace(FINE.hierarchy, layers=layers, parts=parts, vetoes=False)
    return HierarchyFeatures(settings=replace(FINE, hierarchy=own))


METHODS = {
    "Templates, each the sketch of one random patch": TemplateFeatures(440),
    "The same, relearned twice from 10 patches": TemplateFeatures(440, settings=RELEARNED),
    "Parts in one layer": hierarchy(1, 32),
    "Parts in three layers": hierarchy(3, 16),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=2)
    options = parser.parse_args()
    folder, rows = options.data / "caltech101", []
    classes = [images_in(own) for own in classes_in(folder) if own not in developed_on(folder)]
    for name, features in METHODS.items():
        results = []
        for run in range(options.runs):
            train, labels, test, truth = split(classes, 15, run, 15)
            both = features.set_params(seed=run).fit_transform(train), features.transform(test)
            words = both[0].shape[1] // CELLS
            kept = np.random.default_rng(run).permutation(words)[:WORDS]
            known, unknown = (
                x.reshape(-1, CELLS, words)[..., kept].reshape(len(x), -1) for x in both
            )
            results.append(accuracy(known, labels, unknown, truth))
        rows.append([name, known.shape[1], f"{np.mean(results):.1f}"])
        print(*rows[-1], results, flush=True)
    print(markdown([f"{len(classes)} classes", "Features", "Right %"], rows))


if __name__ == "__main__":
    main()
