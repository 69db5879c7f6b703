"""Hierarchies of photographed classes: how they tell unseen members from the background.

    python benchmarks/hierarchy_photographs.py DATA [--classes NAME ... | --random N] [--out DIR]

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
SEEN = (
    *("rooster", "tick", "brain", "barrel", "saxophone", "elephant", "cougar_body", "crocodile"),
    *("headphone", "lotus", "ant", "beaver", "wild_cat", "crab", "Faces", "BACKGROUND_Google"),
    *("laptop", "ewer", "helicopter", "starfish", "revolver", "menorah", "buddha", "car_side"),
    *("electric_guitar", "sunflower", "trilobite", "euphonium", "minaret", "umbrella"),
)
"""Never drawn at random, as the score was fitted or settings were chosen on them."""
PICTURES = 25


def drawn_at_random(folder, count):
    """Return the first of a fixed shuffle of the classes that had no part in any choice."""
    names = {own.name for own in folder.iterdir() if own.is_dir()} - {*CLASSES, *SEEN}
    return np.random.default_rng(0).permutation(sorted(names))[:count].tolist()


def best_scores(model, pages):
    found = model.find_all(pages, min_score=0, max_count=1, n_jobs=1)
    return np.array([one.score.max(initial=0) for one in found])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--classes", nargs="+", default=CLASSES)
    parser.add_argument("--random", type=int, help="so many classes, in place of those")
    parser.add_argument("--background", type=int, default=100, help="how many of its images")
    parser.add_argument("--out", type=Path, default=Path("results"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    folder, rows, figures = options.data / "caltech101", [], []
    background = ab.pages_of(folder / "BACKGROUND_Google")[: options.background]
    for name in drawn_at_random(folder, options.random) if options.random else options.classes:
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
