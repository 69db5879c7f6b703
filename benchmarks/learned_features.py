"""Does learning earn its place? Random patches against learned words, in equal numbers.

    python benchmarks/learned_features.py DATA [--words 10 40] [--classes 15] [--runs 3] [--parts]

DATA holds caltech101/. Only classes on which no setting was last chosen are used, with 30 images
each. Words are learned from 15 a class, and a linear SVM is tested on the other 15. The gain is
the penalised log-likelihood (Hong et al., 3.7) of one of those unseen images.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from hong_caltech101 import classes_in, developed_on
from hong_table1 import filtering_once
from office_caltech import accuracy
from protocol import images_in, interval, markdown, split

from activebasis.estimators import HierarchyFeatures, TemplateFeatures
from activebasis.estimators.presets import FINE, PARTS
from activebasis.estimators.vocabulary import Describer
from activebasis.hong.bic import penalised_likelihood
from activebasis.hong.encode import encode_roughly
from activebasis.reading.pages import one_page

CELLS = 27
RELEARNED = replace(
    PARTS, sketch=replace(PARTS.sketch, crops=10), learning=replace(PARTS.learning, iterations=2)
)


def methods(words, parts):
    """Yield each name with a transformer that learns at least about so many words."""
    yield "Random patches", TemplateFeatures(words)
    yield "Relearned twice", TemplateFeatures(words, settings=RELEARNED)
    for layers, most in ((1, 32), (3, 16)) if parts else ():
        own = replace(FINE.hierarchy, layers=layers, parts=most, vetoes=False)
        yield f"Parts to layer {layers}", HierarchyFeatures(settings=replace(FINE, hierarchy=own))


def gain(features, paths):
    describer = Describer(features.vocabulary_)
    scenes = (describer.scene(one_page(path)) for path in paths)
    encodings = [encode_roughly(scene, describer.dictionary, None) for scene in scenes]
    return penalised_likelihood(describer.dictionary, encodings) / len(paths)


def measure(features, classes, words, run):
    """Return the percentage right, with surplus words dropped at random, and the gain."""
    train, labels, test, truth = split(classes, 15, run, 15)
    both = features.set_params(seed=run).fit_transform(train), features.transform(test)
    learned = both[0].shape[1] // CELLS
    kept = np.random.default_rng(run).permutation(learned)[:words]
    known, unknown = (x.reshape(-1, CELLS, learned)[..., kept].reshape(len(x), -1) for x in both)
    flat = isinstance(features, TemplateFeatures)
    return accuracy(known, labels, unknown, truth), gain(features, test[::5]) if flat else np.nan


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--words", nargs="+", type=int, default=[10, 40])
    parser.add_argument("--classes", type=int, default=15, help="of 45")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--parts", action="store_true", help="compare hierarchies too")
    options = parser.parse_args()
    folder, rows = options.data / "caltech101", []
    classes = [images_in(own) for own in classes_in(folder) if own not in developed_on(folder)]
    classes = [own[:30] for own in classes[:: len(classes) // options.classes][: options.classes]]
    with filtering_once():
        for words in options.words:
            for name, features in methods(words, options.parts):
                runs = [measure(features, classes, words, run) for run in range(options.runs)]
                rows.append([words, name, *map(interval, zip(*runs, strict=True))])
                print(*rows[-1], runs, flush=True)
    print(markdown(["Words", "Method", "Right %", "Gain, unseen"], rows))


if __name__ == "__main__":
    main()
