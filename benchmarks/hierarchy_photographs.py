"""Hierarchies of photographed classes: how they tell unseen members from the background.

    python benchmarks/hierarchy_photographs.py DATA [--classes NAME ...] [--out DIR]

DATA holds caltech101/. Each class is learned from its first 25 images, and tested on the next 25
and on the first of the background class. The models and their pictures are kept, to be looked at.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from protocol import markdown
from sklearn.metrics import roc_auc_score

import activebasis as ab
from activebasis.pictures.encode import png_bytes

CLASSES = (
    *("stop_sign", "Motorbikes", "watch", "windsor_chair", "airplanes", "Faces_easy"),
    *("butterfly", "grand_piano", "ketch"),
)
PICTURES = 25


def best_scores(model, pages):
    found = model.find_all(pages, min_score=0, max_count=1, n_jobs=1)
    return np.array([one.score.max(initial=0) for one in found])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--classes", nargs="+", default=CLASSES)
    parser.add_argument("--background", type=int, default=100, help="how many of its images")
    parser.add_argument("--out", type=Path, default=Path("results"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    folder, rows, figures = options.data / "caltech101", [], []
    background = ab.pages_of(folder / "BACKGROUND_Google")[: options.background]
    for name in options.classes:
        pages, start = ab.pages_of(folder / name), time.process_time()
        model = ab.learn(pages[:PICTURES], hierarchy=True, n_jobs=1)
        seconds = round(time.process_time() - start)
        model.save(options.out / f"{name}.json")
        (options.out / f"{name}.png").write_bytes(png_bytes(model.draw()))
        own, other = (best_scores(model, p) for p in (pages[PICTURES:][:PICTURES], background))
        threshold = min((template.threshold for template in model.templates), default=1)
        area = roc_auc_score(np.arange(len(own) + len(other)) < len(own), np.r_[own, other])
        figures.append([area, np.mean(own >= threshold), np.mean(other >= threshold)])
        parts = ", ".join(str(len(layer)) for layer in model.dictionary.layers[1:])
        rows.append([name, *(f"{figure:.2f}" for figure in figures[-1]), parts, seconds])
        print(*rows[-1], flush=True)
    rows.append(["**Mean**", *(f"{figure:.2f}" for figure in np.mean(figures, 0)), "", ""])
    header = ["Class", "AUC", "Class accepted", "Background accepted", "Parts in each layer"]
    print(markdown([*header, "CPU s to learn"], rows))


if __name__ == "__main__":
    main()
