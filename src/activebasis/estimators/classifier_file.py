"""The classifier's file: versioned JSON, checked as the model file is."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.estimators.features import TemplateFeatures
from activebasis.estimators.vocabulary import Describer, Vocabulary
from activebasis.estimators.whitening import Whitening
from activebasis.files.model_file import CLASSIFIER_FORMAT, VERSION, Header, encode_file, read_file
from activebasis.files.whole import write_whole, writing

LARGEST = 1e15
"""No number above this is real, and no product of two below it overflows float32."""


class ClassifierFile(Header):
    """A fitted classifier, and the arguments that it was made with."""

    classes: list[str | int | float | bool]
    templates: int
    seed: int
    inverse_penalty: float
    vocabulary: Vocabulary
    whitening: Whitening | None
    weights: Array
    """(class, feature), or one row for two classes."""
    biases: Array

    def __post_init__(self) -> None:
        describer, count = Describer(self.vocabulary), len(self.classes)
        cells, words = len(describer.pooling.cells), len(describer.words)
        require(2 <= count == len(set(self.classes)), "two or more distinct classes are needed")
        rows = 1 if count == 2 else count
        shapes = [(self.weights, (rows, cells * words)), (self.biases, (rows,))]
        require(describer.pooling.whiten == bool(self.whitening), "the whitening does not fit")
        if self.whitening:
            shapes += [(self.whitening.mean, (cells, words)), (self.whitening.matrix, (words,) * 2)]
        require(
            all(a.shape == shape for a, shape in shapes), "the weights do not fit the templates"
        )
        require(all(np.abs(a).max() < LARGEST for a, _ in shapes), "a weight is absurd")

    def features(self) -> TemplateFeatures:
        """Return the fitted transformer."""
        vocabulary, white = self.vocabulary, self.whitening
        features = TemplateFeatures(self.templates, side=vocabulary.side, seed=self.seed)
        features.set_params(pooling=vocabulary.pooling, settings=vocabulary.dictionary.settings)
        features.vocabulary_ = vocabulary
        features.whitening_ = white and replace(
            white, mean=white.mean.astype(np.float32), matrix=white.matrix.astype(np.float32)
        )
        return features


def write_classifier(
    path: Path,
    features: TemplateFeatures,
    classes: Array,
    weights: Array,
    biases: Array,
    inverse_penalty: float,
) -> None:
    """Write a fitted classifier's parts."""
    content = ClassifierFile(
        CLASSIFIER_FORMAT,
        VERSION,
        classes.tolist(),
        int(features.templates),
        int(features.seed),
        float(inverse_penalty),
        features.vocabulary_,
        features.whitening_,
        weights,
        biases,
    )
    with writing(path):
        write_whole(path, encode_file(content))


def read_classifier(path: Path) -> ClassifierFile:
    """Return what a classifier's file holds."""
    return read_file(path, CLASSIFIER_FORMAT, ClassifierFile)
