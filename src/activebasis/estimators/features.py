"""Images as vectors of template responses (Hong et al., §4.2)."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from activebasis.api.controls import check_controls
from activebasis.arrays import Array
from activebasis.errors import require, require_within
from activebasis.estimators.pooling import POOLINGS, PoolingName
from activebasis.estimators.presets import CALTECH, PARTS, TABLE_1
from activebasis.estimators.samples import one_page_each
from activebasis.estimators.vocabulary import SIDES, Describer, Vocabulary, resized
from activebasis.estimators.whitening import Whitening
from activebasis.images import Images, Page
from activebasis.learning.learn import learn_dictionary
from activebasis.parallel import each, jobs, stream
from activebasis.progress import steps
from activebasis.settings import Settings


class TemplateFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Learn templates without labels, and describe each image by how they respond to it.

    Args:
        templates: How many to learn; those that find too few patches are dropped.
        side: Each image is resized to this many pixels squared, keeping its aspect ratio.
        pooling: For each template and angle, "image" gives the paper's one maximum; "quarters"
            its ten maxima and means; "cells" 27 whitened ones, most over a soft 5x5 grid.
        settings: How templates are learned and in which poses they are scanned. None is our best.
        seed: The same images and seed give the same features, on any number of threads.
        n_jobs: How many threads; by default every core.
    """

    vocabulary_: Vocabulary
    whitening_: Whitening | None

    def __init__(
        self,
        templates: int = 400,
        *,
        side: float = 140,
        pooling: PoolingName = "cells",
        settings: Settings | None = None,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.templates = templates
        self.side = side
        self.pooling = pooling
        self.settings = settings
        self.seed = seed
        self.n_jobs = n_jobs

    @classmethod
    def hong(cls, per_template: Literal[3, 30]) -> Self:
        """Return the published 3T features of Table 1, or the 30T of Caltech-101."""
        require(per_template in (3, 30), "the paper has 3 or 30 features for each template")
        if per_template == 3:
            return cls(10, side=150, pooling="image", settings=TABLE_1)
        return cls(200, side=150, pooling="quarters", settings=CALTECH)

    def fit(self, images: Images, y: object = None) -> Self:
        """Learn the templates from a list of paths or arrays. Labels are not used."""
        pages = one_page_each(images)
        with jobs(self.n_jobs):
            self._learn(pages)
            if POOLINGS[self.pooling].whiten:
                self.whitening_ = Whitening.fitted(self._described(pages))
        return self

    def transform(self, images: Images) -> Array:
        """Return (images, features) of float32."""
        check_is_fitted(self)
        with jobs(self.n_jobs):
            return self._finished(self._described(one_page_each(images)))

    def fit_transform(self, images: Images, y: object = None) -> Array:
        """Return `fit(images).transform(images)`, describing each image only once."""
        pages = one_page_each(images)
        with jobs(self.n_jobs):
            self._learn(pages)
            described = self._described(pages)
            if POOLINGS[self.pooling].whiten:
                self.whitening_ = Whitening.fitted(described)
            return self._finished(described)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Return names such as "template7_angle0_mean5x5_row1_column4"."""
        check_is_fitted(self)
        describer = Describer(self.vocabulary_)
        names = [
            f"template{template:g}_angle{angle:g}_{statistic}{n}x{n}_row{row}_column{column}"
            for statistic, n, row, column in describer.pooling.cells
            for template, angle in describer.words
        ]
        return np.array(names, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags

    def _learn(self, pages: list[Page]) -> None:
        hints = check_controls(templates=self.templates, seed=self.seed)
        require_within("side", self.side, *SIDES)
        require(self.pooling in POOLINGS, f"pooling must be one of {', '.join(POOLINGS)}")
        small = each(partial(_shrunk, side=self.side), pages)
        learned = learn_dictionary(small, settings=self.settings or PARTS, **hints)
        templates = tuple(replace(template, history=()) for template in learned.templates)
        dictionary = replace(learned, templates=templates)
        self.vocabulary_ = Vocabulary(dictionary, float(self.side), self.pooling)
        self.whitening_ = None

    def _described(self, pages: list[Page]) -> Array:
        describer = Describer(self.vocabulary_)
        shape = len(pages), len(describer.pooling.cells), len(describer.words)
        described, rows = np.empty(shape, np.float32), stream(partial(_describe, describer), pages)
        for index, row in zip(steps("Describing", range(len(pages))), rows, strict=True):
            described[index] = row
        return described

    def _finished(self, described: Array) -> Array:
        if self.whitening_:
            for row in described:
                row[:] = self.whitening_.apply(row, POOLINGS[self.vocabulary_.pooling])
        return described.reshape(len(described), -1)


def _shrunk(page: Page, side: float) -> Page:
    return replace(page, source=resized(page, side))


def _describe(describer: Describer, page: Page) -> Array:
    return describer.describe(describer.scene(page))
