"""Tables 1 and 2 of Kortylewski et al.: ten classes, learned in one domain and tested in another.

    python benchmarks/office_caltech.py DATA [--methods best flat hog paper] [--draws N]

DATA holds office_caltech/, with a folder for each domain and in it one for each class. Draws that
are in the results file are not made again; `--draws 0` only prints the tables.
"""

import argparse
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import baselines
import numpy as np
from protocol import Ledger, images_in, interval, markdown, split
from sklearn.pipeline import make_union

from activebasis.estimators import HierarchyFeatures, TemplateFeatures, hierarchy
from activebasis.estimators.presets import SIGNED, parts_beside
from activebasis.hierarchy.response_maps import ResponseMaps

DOMAINS = {"C": "caltech", "A": "amazon", "W": "webcam", "D": "dslr"}
FROM_SOURCE = {"C": 20, "A": 20, "W": 20, "D": 8}
FROM_TARGET = 3
PAIRS = ("CA", "CD", "AC", "AW", "WC", "WA", "DA", "DW")
PUBLISHED = {
    "unsupervised": (62.3, 43.7, 54.0, 33.3, 29.5, 35.0, 33.1, 65.6),
    "semi-supervised": (72.2, 58.1, 58.5, 53.4, 47.6, 61.7, 65.6, 78.5),
}


class Hog:
    def fit_transform(self, paths):
        return self.transform(paths)

    def transform(self, paths):
        return np.array([baselines.hog_features(path) for path in paths])


METHODS = {
    "best": (
        "Our best",
        lambda draw: make_union(
            TemplateFeatures(settings=SIGNED, seed=draw),
            HierarchyFeatures(settings=parts_beside(400), seed=draw),
        ),
    ),
    "paper": ("Paper's settings", lambda d: HierarchyFeatures.kortylewski().set_params(seed=d)),
    "flat": ("Flat dictionary", lambda draw: TemplateFeatures(seed=draw)),
    "hog": ("HOG", lambda _: Hog()),
}


def classes_of(folder, domain):
    return [images_in(own) for own in sorted((folder / DOMAINS[domain]).iterdir()) if own.is_dir()]


def accuracy(known, labels, unknown, truth):
    """Return the percentage right of a linear SVM, on centred features of unit length."""
    known, unknown = (rows - known.mean(0) for rows in (known, unknown))
    for rows in (known, unknown):
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    predicted = baselines._svm(known @ known.T, labels, unknown @ known.T)
    return round(100 * float(np.mean(predicted == truth)), 2)


def measure(folder, method, source, draw):
    """Learn features from the source's images alone; the target's few train only the SVM."""
    train, labels, _, _ = split(classes_of(folder, source), FROM_SOURCE[source], draw)
    features = METHODS[method][1](draw)
    known = features.fit_transform(train)
    result = {table: {} for table in PUBLISHED}
    for pair in (pair for pair in PAIRS if pair[0] == source):
        few, few_labels, rest, truth = split(classes_of(folder, pair[1]), FROM_TARGET, draw)
        shown, hidden = features.transform(few), features.transform(rest)
        whole = np.vstack([shown, hidden]), np.r_[few_labels, truth]
        result["unsupervised"][pair] = accuracy(known, labels, *whole)
        both = np.vstack([known, shown]), np.r_[labels, few_labels]
        result["semi-supervised"][pair] = accuracy(*both, hidden, truth)
    return result | {"parts": [len(layer) for layer in getattr(features, "layers_", ())[1:]]}


def filtering_once():
    """Keep the images' stroke maps from draw to draw of one method, which changes no result."""
    fresh, slot = hierarchy.response_maps_of, cache(lambda _name: [])

    def response_maps_of(page, size, settings):
        kept = slot(page.name)
        kept[:] = kept or fresh(page, size, settings)
        return ResponseMaps(kept[0].strokes), kept[1]

    return patch.object(hierarchy, "response_maps_of", response_maps_of)


def table(ledger, name):
    pairs, rows = dict(zip(PAIRS, PUBLISHED[name], strict=True)), []
    for method, (title, _) in METHODS.items():
        draws = {}
        for row in ledger.select(method=method):
            draws.setdefault(row["draw"], {}).update(row[name])
        whole = [draw for draw in draws.values() if len(draw) == len(pairs)]
        if whole:
            each = (interval(draw[pair] for draw in whole) for pair in pairs)
            mean = interval(np.mean(list(draw.values())) for draw in whole)
            rows.append([title, *each, f"**{mean}**", len(whole)])
    rows.append(["Published", *pairs.values(), f"**{np.mean(list(pairs.values())):.1f}**", ""])
    return markdown([name.capitalize(), *map("→".join, pairs), "Mean", "Draws"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--results", type=Path, default=Path("results/office_caltech.jsonl"))
    options = parser.parse_args()
    ledger = Ledger(options.results)
    for method in options.methods:
        with filtering_once():
            for draw in range(options.draws):
                for source in DOMAINS:
                    work = partial(measure, options.data / "office_caltech", method, source, draw)
                    ledger.once(work, method=method, source=source, draw=draw)
    print(*(table(ledger, name) for name in PUBLISHED), sep="\n\n")


if __name__ == "__main__":
    main()
