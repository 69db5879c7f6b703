"""Table 1 of Hong et al.: 24 binary tasks, each learned from 30 positive and 30 negative images.

    python benchmarks/hong_table1.py DATA [--methods best paper sift hog] [--sets ...] [--runs N]

DATA holds caltech101/, ethz_shapes/ and graz02/, each with a folder for each class. Runs that
are in the results file are not made again; `--runs 0` only prints the table.
"""

import argparse
from functools import lru_cache, partial
from pathlib import Path
from unittest.mock import patch

import baselines
import numpy as np
from protocol import Ledger, accuracies, images_in, interval, markdown, split
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from activebasis.estimators import ShapeClassifier, TemplateFeatures
from activebasis.strokes.scene import Scene

TRAINED = 30
RUNS = {"caltech101": 5, "ethz_shapes": 20, "graz02": 5}
PUBLISHED = {  # Each class's folder, with the paper's accuracies for SIFT + SVM and for itself.
    "caltech101": {
        "watch": (90.1, 91.3),
        "sunflower": (76.0, 92.9),
        "laptop": (73.5, 87.9),
        "chair": (62.5, 89.1),
        "grand_piano": (84.5, 93.4),
        "lamp": (61.5, 81.7),
        "ketch": (82.2, 89.2),
        "dragonfly": (66.0, 87.0),
        "Motorbikes": (93.9, 93.7),
        "umbrella": (73.4, 89.3),
        "electric_guitar": (70.0, 80.9),
        "cellphone": (68.7, 87.9),
        "schooner": (64.3, 93.8),
        "Faces": (91.8, 95.8),
        "ibis": (67.8, 83.0),
        "starfish": (73.1, 85.3),
    },
    "ethz_shapes": {
        "Bottles": (68.6, 76.1),
        "Mugs": (66.0, 67.5),
        "Swans": (64.2, 82.4),
        "Giraffes": (61.5, 71.5),
        "Applelogos": (55.0, 68.3),
    },
    "graz02": {"person": (70.4, 73.8), "cars": (64.0, 63.5), "bike": (68.5, 77.6)},
}
KEPT_SCENES = 1300
"""The background class and the largest other one: 5 GB with the paper's filters."""


def best(train, labels, test, run):
    return {"": ShapeClassifier(400, seed=run).fit(train, labels).predict(test)}


def paper(train, labels, test, run):
    positives = [path for path, label in zip(train, labels, strict=True) if label]
    features = TemplateFeatures.hong(3).set_params(seed=run).fit(positives)
    regression = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    return {"": regression.fit(features.transform(train), labels).predict(features.transform(test))}


METHODS = {
    "best": best,
    "paper": paper,
    "sift": lambda train, labels, test, _: baselines.sift_svms(train, labels, test),
    "hog": lambda train, labels, test, _: {"": baselines.hog_svm(train, labels, test)},
}


def measure(method, classes, run):
    """Return the accuracies of each of a method's variants on one run's split."""
    train, labels, test, truth = split(classes, TRAINED, run)
    predicted = METHODS[method](train, labels, test, run)
    return {"variants": {name: accuracies(truth, guess) for name, guess in predicted.items()}}


def best_variant(rows, kind):
    """Return each run's accuracy with the variant that tests best, as the paper does for SIFT."""
    names = rows[0]["variants"] if rows else ()
    by_variant = [{row["run"]: row["variants"][name][kind] for row in rows} for name in names]
    return max(by_variant, key=lambda runs: sum(runs.values()), default={})


def negatives_and_positives(folder, task):
    others = ["BACKGROUND_Google"] if folder.name == "caltech101" else PUBLISHED[folder.name]
    negatives = [path for name in others if name != task for path in images_in(folder / name)]
    return negatives, images_in(folder / task)


def filtering_once():
    """Keep images' responses from run to run of one method, which changes no result."""
    fresh, slot = Scene.of, lru_cache(KEPT_SCENES)(lambda *_key: [])

    def remembered(pixels, *rest):
        kept = slot(pixels.tobytes(), pixels.shape, *rest)
        kept[:] = kept or [fresh(pixels, *rest)]
        return kept[0]

    return patch.object(Scene, "of", remembered)


def table(ledger, kind):
    rows = []
    for name, tasks in PUBLISHED.items():
        runs = {
            method: [best_variant(ledger.select(method=method, task=t), kind) for t in tasks]
            for method in METHODS
        }
        for i, (task, (sift, own)) in enumerate(tasks.items()):
            rows.append([task, *(interval(r[i].values()) for r in runs.values()), own, sift])
        sift, own = np.mean(list(tasks.values()), axis=0).round(1)
        rows.append([f"**Mean of {name}**", *map(mean_of_tasks, runs.values()), own, sift])
    ours = ["Our best", "Paper's settings", "SIFT + SVM", "HOG + SVM"]
    return markdown([f"Task ({kind} %)", *ours, "Published", "Published SIFT"], rows)


def mean_of_tasks(tasks):
    """Return the interval over the runs that every task has."""
    whole = set.intersection(*map(set, tasks))
    return f"{interval(np.mean([t[run] for t in tasks]) for run in whole)} (runs: {len(whole)})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--sets", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--runs", type=int, help="in place of 5, and of 20 for ETHZ")
    parser.add_argument("--results", type=Path, default=Path("results/hong_table1.jsonl"))
    options = parser.parse_args()
    ledger = Ledger(options.results)
    tasks = [(name, task) for name in options.sets for task in PUBLISHED[name]]
    for method in options.methods:
        with filtering_once():
            for name, task in tasks:
                for run in range(RUNS[name] if options.runs is None else options.runs):
                    classes = negatives_and_positives(options.data / name, task)
                    work = partial(measure, method, classes, run)
                    ledger.once(work, method=method, task=task, run=run)
    print(table(ledger, "balanced"), table(ledger, "plain"), sep="\n\n")


if __name__ == "__main__":
    main()
