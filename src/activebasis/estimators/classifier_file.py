"""The classifier's file: versioned JSON, checked as the model file is."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.estimators.features import TemplateFeatures
from activebasis.estimators.hierarchy import HierarchyFeatures
from activebasis.estimators.pooling import CELLS
from activebasis.estimators.vocabulary import Describer, Vocabulary
from activebasis.estimators.whitening import Whitening
from activebasis.files.hierarchy_file import StoredHierarchy
from activebasis.files.model_file import CLASSIFIER_FORMAT, VERSION, Header, encode_file, read_file
from activebasis.files.whole import write_whole, writing
from activebasis.hierarchy.model import Hierarchy

DIGITS = 6
"""Decimals of a weight. Weights are most of the file."""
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
    parts: StoredHierarchy | None = None
    """Their features follow the templates'."""
    parts_whitening: Whitening | None = None

    def __post_init__(self) -> None:
        describer, count = Describer(self.vocabulary), len(self.classes)
        cells, words = len(describer.pooling.cells), len(describer.words)
        require(2 <= count == len(set(self.classes)), "two or more distinct classes are needed")
        rows = 1 if count == 2 else count
        blocks = [(cells, words, self.whitening)]
        require(self.whitening or not describer.pooling.whiten, "the whitening is missing")
        if parts := self.hierarchy_features():
            require(self.parts_whitening, "the parts' whitening is missing")
            layers, lower = parts.layers_[1:], parts.layers_
            above = (
                set(p.children) <= set(b) for a, b in zip(layers, lower, strict=False) for p in a
            )
            require(all(above), "a part's children are not in the layer below")
            blocks.append((len(CELLS.cells), len(parts._words()), self.parts_whitening))
        width = sum(cells * words for cells, words, _ in blocks)
        shapes = [(self.weights, (rows, width)), (self.biases, (rows,))]
        for cells, words, white in blocks:
            if white:
                shapes += [(white.mean, (cells, words)), (white.matrix, (words, words))]
        require(
            all(a.shape == shape for a, shape in shapes), "the weights do not fit the templates"
        )
        require(all(np.abs(a).max() < LARGEST for a, _ in shapes), "a weight is absurd")

    def features(self) -> TemplateFeatures:
        """Return the fitted transformer."""
        vocabulary = self.vocabulary
        features = TemplateFeatures(self.templates, side=vocabulary.side, seed=self.seed)
        features.set_params(pooling=vocabulary.pooling, settings=vocabulary.dictionary.settings)
        features.vocabulary_ = vocabulary
        features.whitening_ = _single(self.whitening)
        return features

    def hierarchy_features(self) -> HierarchyFeatures | None:
        """Return the fitted transformer of the parts, if there are any."""
        if self.parts is None:
            return None
        features = HierarchyFeatures(seed=self.seed)
        features.layers_, features.settings_ = self.parts.restored().layers, self.parts.settings
        features.pooling_, features.whitening_ = CELLS, _single(self.parts_whitening)
        return features


def _single(white: Whitening | None) -> Whitening | None:
    return white and replace(white, mean=white.mean.astype("f"), matrix=white.matrix.astype("f"))


def _short(white: Whitening | None) -> Whitening | None:
    """Return a whitening whose numbers are written without the noise of float32's last bits."""
    if white is None:
        return None
    mean, matrix = (a.astype(float).round(DIGITS) for a in (white.mean, white.matrix))
    return replace(white, mean=mean, matrix=matrix)


def write_classifier(
    path: Path,
    features: TemplateFeatures,
    parts: HierarchyFeatures | None,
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
        _short(features.whitening_),
        weights.astype(float).round(DIGITS),
        biases,
        parts and StoredHierarchy.of(Hierarchy.of((), parts.layers_, parts.settings_)),
        parts and _short(parts.whitening_),
    )
    with writing(path):
        write_whole(path, encode_file(content))


def read_classifier(path: Path) -> ClassifierFile:
    """Return what a classifier's file holds."""
    return read_file(path, CLASSIFIER_FORMAT, ClassifierFile)
