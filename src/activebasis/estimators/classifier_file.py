"""The classifier's file: versioned JSON, checked as the model file is."""

from pathlib import Path

import numpy as np

from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.estimators.features import TemplateFeatures
from activebasis.estimators.hierarchy import HierarchyFeatures
from activebasis.estimators.pooling import CELLS
from activebasis.estimators.saved import (
    StoredVocabulary,
    StoredWhitening,
    restored_parts,
    stored_parts,
)
from activebasis.estimators.vocabulary import Describer
from activebasis.files import schema
from activebasis.files.migrations import Json, migrated
from activebasis.files.model_file import (
    CLASSIFIER_FORMAT,
    VERSION,
    Header,
    decode_file,
    encode_file,
    reading,
)
from activebasis.files.whole import write_whole, writing

DIGITS = 6
"""Decimals of a weight. Weights are most of the file."""
LARGEST = 1e15
"""No fitted weight is larger, and no product of two smaller ones overflows float32."""


class ClassifierFile(Header):
    """A fitted classifier, and the arguments that it was made with."""

    classes: list[str | int | float | bool]
    templates: int
    seed: int
    inverse_penalty: float
    vocabulary: StoredVocabulary
    whitening: StoredWhitening | None
    weights: Array
    """(class, feature), or one row for two classes."""
    biases: Array
    parts: schema.Hierarchy | None = None
    """Their features follow the templates'."""
    parts_whitening: StoredWhitening | None = None

    def __post_init__(self) -> None:
        describer, count = Describer(self.vocabulary.restored()), len(self.classes)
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
        vocabulary = self.vocabulary.restored()
        features = TemplateFeatures(self.templates, side=vocabulary.side, seed=self.seed)
        features.set_params(pooling=vocabulary.pooling, settings=vocabulary.dictionary.settings)
        features.vocabulary_ = vocabulary
        features.whitening_ = self.whitening.restored() if self.whitening else None
        return features

    def hierarchy_features(self) -> HierarchyFeatures | None:
        """Return the fitted transformer of the parts, if there are any."""
        if self.parts is None:
            return None
        features = HierarchyFeatures(seed=self.seed)
        features.layers_, features.settings_ = restored_parts(self.parts)
        features.pooling_ = CELLS
        features.whitening_ = self.parts_whitening.restored() if self.parts_whitening else None
        return features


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
        StoredVocabulary.of(features.vocabulary_),
        StoredWhitening.of(features.whitening_, DIGITS),
        weights.astype(float).round(DIGITS),
        biases,
        stored_parts(parts.layers_, parts.settings_) if parts else None,
        StoredWhitening.of(parts.whitening_, DIGITS) if parts else None,
    )
    with writing(path):
        write_whole(path, encode_file(content))


def read_classifier(path: Path) -> ClassifierFile:
    """Return what a classifier's file holds."""
    with reading(path, CLASSIFIER_FORMAT) as text:
        return decode_file(text, ClassifierFile, _upgraded)


def _upgraded(old: Json, version: int) -> Json:
    words = old["vocabulary"]["dictionary"]
    # Features need only the strokes, however the templates were learned.
    bare = [t | {"appearance": None, "profile": None} for t in words["templates"]]
    vocabulary = old["vocabulary"] | {"dictionary": migrated(words | {"templates": bare}, version)}
    return old | {
        "vocabulary": vocabulary,
        "parts": old.get("parts") and migrated(old["parts"], version),
    }
