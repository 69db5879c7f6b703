"""A ready classifier: template features and a logistic regression (Hong et al., §4.2)."""
# ruff: noqa: N803 (scikit-learn calls its arguments X and C.)

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d

from activebasis.arrays import Array
from activebasis.errors import refusing, require, require_whole, require_within
from activebasis.estimators.classifier_file import DIGITS, read_classifier, write_classifier
from activebasis.estimators.evidence import Evidence, find_evidence
from activebasis.estimators.features import TemplateFeatures
from activebasis.estimators.hierarchy import HierarchyFeatures, NothingRecursError
from activebasis.estimators.pooling import PoolingName
from activebasis.estimators.presets import SIGNED, parts_beside, templates_for
from activebasis.estimators.samples import one_page_each
from activebasis.estimators.saved import Estimator
from activebasis.estimators.whitening import LENGTH
from activebasis.parallel import jobs
from activebasis.reading.pages import Image, Images, Page, one_page
from activebasis.settings import Settings

BATCH = 1000
"""Images whose features are held at a time while predicting."""


class ShapeClassifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """Label whole images by their shapes. Every class counts alike, however many images it has.

    `C` is the inverse strength of the regression's ℓ2 penalty. The other arguments are those of
    `TemplateFeatures`. With no `settings`, the features of `HierarchyFeatures` are used too.
    With no `templates`, their number grows with that of the images.
    """

    def __init__(
        self,
        templates: int | None = None,
        *,
        side: float = 140,
        pooling: PoolingName = "cells",
        settings: Settings | None = None,
        C: float = 1.0,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.templates = templates
        self.side = side
        self.pooling = pooling
        self.settings = settings
        self.C = C
        self.seed = seed
        self.n_jobs = n_jobs

    def fit(self, X: Images, y: ArrayLike) -> Self:
        """Learn from a list of paths or arrays, and a label for each."""
        pages = one_page_each(X)
        with refusing("labels must name classes, one for each image:", ValueError, TypeError):
            labels = column_or_1d(y)
            are_classes = type_of_target(labels) in ("binary", "multiclass")
        require(len(pages) == len(labels), f"{len(pages)} images have {len(labels)} labels")
        require(are_classes, "labels must name classes")
        require(len(np.unique(labels)) > 1, "images of at least two classes are needed")
        require_within("C", self.C, 1e-9, 1e9)
        templates = templates_for(len(pages)) if self.templates is None else self.templates
        self.features_ = self._transformer().set_params(templates=templates)
        with jobs(self.n_jobs):
            features = self.features_._fit_transform(pages, whiten=self.pooling != "image")
            self._parts: HierarchyFeatures | None = None
            if self.settings is None:
                with suppress(NothingRecursError):
                    parts = HierarchyFeatures(settings=parts_beside(templates), seed=self.seed)
                    features, self._parts = np.hstack([features, parts.fit_transform(pages)]), parts
            # Scale the features to a fixed mean norm, so that one C suits every pooling.
            centre = features.mean(0)
            features -= centre
            gain = LENGTH * len(pages) ** 0.5 / (float(np.linalg.norm(features)) or 1)
            features *= gain
            regression = LogisticRegression(C=self.C, class_weight="balanced", max_iter=1000)
            regression.fit(features, labels)
            self.classes_: Array = regression.classes_
            self.coef_: Array = (regression.coef_ * gain).round(DIGITS).astype(np.float32)
            self.intercept_: Array = (regression.intercept_ - self.coef_ @ centre).astype(float)
        return self

    def decision_function(self, X: Images) -> Array:
        """Return (images, classes) of scores; with two classes, the second one's log-odds."""
        check_is_fitted(self)
        pages = one_page_each(X)
        batches = (pages[start : start + BATCH] for start in range(0, len(pages), BATCH))
        with jobs(self.n_jobs):
            scores = np.vstack([self._features(b) @ self.coef_.T for b in batches])
        margins: Array = scores + self.intercept_
        return margins[:, 0] if len(self.classes_) == 2 else margins

    def predict_proba(self, X: Images) -> Array:
        """Return (images, classes) of probabilities, in the order of `classes_`."""
        scores = self.decision_function(X)
        return np.asarray(softmax(np.c_[0 * scores, scores] if scores.ndim == 1 else scores, 1))

    def predict(self, X: Images) -> Array:
        """Return each image's likeliest class."""
        likeliest = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[likeliest])

    def explain(self, image: Image, label: object = None, *, count: int = 12) -> Evidence:
        """Return the templates that add most to a class's score; by default the likeliest's."""
        check_is_fitted(self)
        require_whole("count", count, 1)
        page, classes = one_page(image), self.classes_.tolist()
        label = self.predict([page]).tolist()[0] if label is None else label
        require(label in classes, f"no class is called {label!r}")
        weights = self.coef_ if len(classes) > 2 else np.vstack([-self.coef_, self.coef_]) / 2
        own = weights[classes.index(label)]
        against_rest = (own - weights.mean(0)) * (len(classes) / (len(classes) - 1))
        with jobs(self.n_jobs):
            return find_evidence(self.features_, page, label, against_rest, count)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted classifier as JSON, whole or not at all."""
        check_is_fitted(self)
        fitted = self.features_, self._parts, self.classes_, self.coef_, self.intercept_
        write_classifier(Path(path), *fitted, self.C)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a classifier that `save` or `activebasis train` wrote."""
        saved = read_classifier(Path(path))
        features = saved.features()
        classifier = cls(**features.get_params(), C=saved.inverse_penalty)
        classifier.features_, classifier.classes_ = features, np.array(saved.classes)
        classifier._parts = saved.hierarchy_features()
        classifier.settings = None if classifier._parts else classifier.settings
        classifier.coef_, classifier.intercept_ = saved.weights.astype(np.float32), saved.biases
        return classifier

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = self._transformer().__sklearn_tags__().input_tags
        return tags

    def _transformer(self) -> TemplateFeatures:
        names = TemplateFeatures().get_params().keys() - {"n_jobs"}
        features = TemplateFeatures(**{name: getattr(self, name) for name in names})
        features.settings = self.settings or SIGNED
        return features

    def _features(self, pages: list[Page]) -> Array:
        return np.hstack([one.transform(pages) for one in (self.features_, self._parts) if one])
