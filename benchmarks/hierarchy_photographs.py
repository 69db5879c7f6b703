"""Hierarchies of photographed classes: how they tell unseen members from the background.

    python benchmarks/hierarchy_photographs.py DATA [--classes NAME ...] [--out DIR]

DATA holds caltech101/. Each of thirty random classes is learned from its first 25 images, and
tested on the next 25 and on the first 30 of the background class. DIR keeps the models with their
pictures, and the results, so that a stopped command goes on.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from protocol import Ledger, interval, markdown
from sklearn.metrics import roc_auc_score

import activebasis as ab
from activebasis.hierarchy.model import THRESHOLD
from activebasis.pictures.encode import png_bytes

SEEN = (
    *("stop_sign", "Motorbikes", "watch", "windsor_chair", "airplanes", "Faces_easy"),
    *("butterfly", "grand_piano", "ketch"),
    *("rooster", "tick", "brain", "barrel", "saxophone", "elephant", "cougar_body", "crocodile"),
    *("headphone", "lotus", "ant", "beaver", "wild_cat", "crab", "Faces", "BACKGROUND_Google"),
    *("laptop", "ewer", "helicopter", "starfish", "revolver", "menorah", "buddha", "car_side"),
    *("electric_guitar", "sunflower", "trilobite", "euphonium", "minaret", "umbrella"),
)
"""Never drawn, as settings were chosen on them. So they were on those that the draw leaves."""
DRAWN, PICTURES, BACKGROUND = 30, 25, 30
FIGURES = {"auc": "AUC %", "own": "Class accepted %", "other": "Background accepted %"}


def drawn_at_random(folder):
    names = {own.name for own in folder.iterdir() if own.is_dir()} - {*SEEN}
    return np.random.default_rng(0).permutation(sorted(names))[:DRAWN].tolist()


def best_scores(model, pages):
    """Return the best score that `find` gives in each page, without its parses and features."""
    bare = tuple(replace(template, crops=()) for template in model.templates)
    hierarchy, floors = replace(model.dictionary, templates=bare), np.zeros(len(bare))
    found = (hierarchy.objects_in(page.read(), floors)[0] for page in pages)
    return np.array([one.score.max(initial=0) for one in found]) if bare else np.zeros(len(pages))


def measure(folder, name, out):
    pages, background = ab.pages_of(folder / name), ab.pages_of(folder / "BACKGROUND_Google")
    model = ab.learn(pages[:PICTURES], hierarchy=True, n_jobs=1)
    model.save(out / f"{name}.json")
    (out / f"{name}.png").write_bytes(png_bytes(model.draw()))
    own = best_scores(model, pages[PICTURES:][:PICTURES])
    other = best_scores(model, background[:BACKGROUND])
    area = roc_auc_score(np.arange(len(own) + len(other)) < len(own), np.r_[own, other])
    shares = area, np.mean(own >= THRESHOLD), np.mean(other >= THRESHOLD)
    figures = {key: round(100 * float(s), 1) for key, s in zip(FIGURES, shares, strict=True)}
    return figures | {"kinds": len(model.kinds)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--classes", nargs="+")
    parser.add_argument("--out", type=Path, default=Path("results"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    folder = options.data / "caltech101"
    ledger = Ledger(options.out / "hierarchy_photographs.jsonl")
    names = options.classes or drawn_at_random(folder)
    for name in names:
        ledger.once(partial(measure, folder, name, options.out), name=name)
    rows = sorted((row for row in ledger.rows if row["name"] in names), key=lambda r: -r["auc"])
    lines = [[row["name"], *(row[key] for key in FIGURES), row["kinds"]] for row in rows]
    lines.append(["**Mean**", *(interval(row[key] for row in rows) for key in FIGURES), ""])
    print(markdown(["Class", *FIGURES.values(), "Kinds"], lines))


if __name__ == "__main__":
    main()
