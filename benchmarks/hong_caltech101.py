"""All of Caltech-101, as in Hong et al., §4.2: 15 or 30 training images of each of 101 classes.

    python benchmarks/hong_caltech101.py DATA [--methods best paper sift hog] [--trained 15 30]

DATA holds caltech101/. At most 50 of a class's other images are tested. Runs that are in the
results file are not made again; `--runs 0` only prints the table.
"""

import argparse
import resource
import time
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import hong_table1
import numpy as np
from protocol import Ledger, accuracies, images_in, interval, markdown, split

from activebasis.estimators import ShapeClassifier, TemplateFeatures

PUBLISHED = {15: "61.6 ± 2.2", 30: "68.5 ± 0.9"}
MIN_PATCHES = {15: 5, 30: 10}
MOST_TESTED = 50
MEMORY = 3_500_000_000
"""Bytes of maps kept while learning, so that a whole run stays within 6 GB."""


def paper(train, labels, test, run):
    arguments = TemplateFeatures.hong(30).set_params(seed=run).get_params()
    settings, least = arguments["settings"], MIN_PATCHES[len(train) // len(set(labels))]
    learning = replace(settings.learning, min_patches=least, memory=MEMORY)
    arguments["settings"] = replace(settings, learning=learning)
    return {"": ShapeClassifier(**arguments).fit(train, labels).predict(test)}


METHODS = hong_table1.METHODS | {"paper": paper}


def classes_in(folder):
    return sorted(d for d in folder.iterdir() if d.is_dir() and d.name != "BACKGROUND_Google")


def developed_on(folder):
    """Return the classes on whose first run's training images settings were last chosen."""
    tested = [*hong_table1.PUBLISHED["caltech101"], "Faces_easy"]
    others = [own for own in classes_in(folder) if own.name not in tested]
    return sorted({*others[::2], *others[::3]})


def measure(method, folder, trained, run):
    names = classes_in(folder)
    train, labels, test, truth = split(list(map(images_in, names)), trained, run, MOST_TESTED)
    start = time.perf_counter()
    predicted = METHODS[method](train, labels, test, run)
    fresh = ~np.isin(truth, [names.index(name) for name in developed_on(folder)])
    return {
        "variants": {name: accuracies(truth, guess) for name, guess in predicted.items()},
        "other_classes": {
            n: accuracies(truth[fresh], guess[fresh]) for n, guess in predicted.items()
        },
        "wall_seconds": round(time.perf_counter() - start),
        "process_peak_gb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024e-9, 2),
    }


def table(ledger):
    lines = []
    for trained in PUBLISHED:
        lines.append([trained, "published", "", PUBLISHED[trained], 5, ""])
        for method in METHODS:
            rows = ledger.select(method=method, trained=trained)
            kinds = (hong_table1.best_variant(rows, kind) for kind in ("plain", "balanced"))
            seconds = max((row["cpu_seconds"] for row in rows), default="")
            figures = (interval(runs.values()) for runs in kinds)
            lines.append([trained, method, *figures, len(rows), seconds])
    return markdown(["Trained on", "Method", "Plain %", "Balanced %", "Runs", "Most CPU s"], lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--trained", nargs="+", type=int, choices=PUBLISHED, default=[15, 30])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--results", type=Path, default=Path("results/hong_caltech101.jsonl"))
    options = parser.parse_args()
    ledger = Ledger(options.results)
    for method, run, trained in product(options.methods, range(options.runs), options.trained):
        work = partial(measure, method, options.data / "caltech101", trained, run)
        ledger.once(work, method=method, trained=trained, run=run)
    print(table(ledger))


if __name__ == "__main__":
    main()
