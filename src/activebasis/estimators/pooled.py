"""What the transformers share: pooled responses of learned words, perhaps whitened."""
# ruff: noqa: N803 (scikit-learn calls its arguments X and C.)

from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import product
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from activebasis.arrays import Array
from activebasis.estimators.pooling import Pooling
from activebasis.estimators.samples import one_page_each
from activebasis.estimators.saved import Estimator
from activebasis.estimators.whitening import Whitening
from activebasis.parallel import jobs, stream
from activebasis.progress import steps
from activebasis.reading.pages import Images, Page


class PooledFeatures(TransformerMixin, Estimator, ABC):  # type: ignore[misc]
    """Describes an image by each word's response in each pooling cell.

    As in a bag of visual words, a word is a learned template or part at one angle.
    """

    n_jobs: int | None
    whitening_: Whitening | None

    @abstractmethod
    def _learn(self, pages: list[Page]) -> None:
        """Check the arguments, and learn the words."""

    @abstractmethod
    def _words(self) -> list[str]:
        """Return the words' names."""

    @abstractmethod
    def _pooling(self) -> Pooling:
        """Return the pooling that was asked for when the words were learned."""

    @abstractmethod
    def _describer(self) -> Callable[[Page], Array]:
        """Return a function from a page to its (cell, word) responses."""

    def fit(self, X: Images, y: object = None) -> Self:
        """Learn from a list of paths or arrays. Labels are not used."""
        pages = one_page_each(X)
        with jobs(self.n_jobs):
            self._learn(pages)
            whiten = self._pooling().whiten
            self.whitening_ = Whitening.fitted(self._described(pages)) if whiten else None
        return self

    def transform(self, X: Images) -> Array:
        """Return (images, features) of float32."""
        check_is_fitted(self)
        with jobs(self.n_jobs):
            return self._finished(self._described(one_page_each(X)))

    def fit_transform(self, X: Images, y: object = None) -> Array:
        """Return `fit(X).transform(X)`, describing each image only once."""
        return self._fit_transform(one_page_each(X))

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Return names such as "template7_angle0_mean5x5_row1_column4"."""
        check_is_fitted(self)
        cells = [f"{s}{n}x{n}_row{y}_column{x}" for s, n, y, x in self._pooling().cells]
        return np.array([f"{word}_{cell}" for cell, word in product(cells, self._words())], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags

    def _fit_transform(self, pages: list[Page], *, whiten: bool = False) -> Array:
        with jobs(self.n_jobs):
            self._learn(pages)
            described = self._described(pages)
            whiten = whiten or self._pooling().whiten
            self.whitening_ = Whitening.fitted(described) if whiten else None
            return self._finished(described)

    def _described(self, pages: list[Page]) -> Array:
        shape = len(pages), len(self._pooling().cells), len(self._words())
        described = np.empty(shape, np.float32)
        with stream(self._describer(), pages) as rows:
            for index, row in zip(steps("Describing", range(len(pages))), rows, strict=True):
                described[index] = row
        return described

    def _finished(self, described: Array) -> Array:
        if self.whitening_:
            for row in described:
                row[:] = self.whitening_.apply(row, self._pooling())
        return described.reshape(len(described), -1)
