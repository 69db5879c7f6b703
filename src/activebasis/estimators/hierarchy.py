"""Images as vectors of the responses of a hierarchy's parts (Kortylewski et al., §4.3)."""

from dataclasses import replace
from functools import partial
from itertools import chain, product
from typing import Any, Literal, Self

import cv2
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from activebasis.api.controls import check_controls
from activebasis.arrays import Array
from activebasis.errors import require
from activebasis.estimators.pooling import Pooling, pool_cells
from activebasis.estimators.samples import one_page_each
from activebasis.estimators.whitening import Whitening
from activebasis.hierarchy.bottom_up import Layers, learn_layers
from activebasis.hierarchy.learn import sample_views, view_of
from activebasis.hierarchy.presets import OBJECTS
from activebasis.hierarchy.responses import Responder
from activebasis.images import Images, Page
from activebasis.maps.layer import TOP
from activebasis.parallel import each, jobs
from activebasis.settings import KORTYLEWSKI, Settings

POOLINGS = {
    "pyramid": Pooling(maxima=(1, 2, 4), floor=0.0),
    "cells": Pooling((1,), (1, 5), spread=0.5, power=2, floor=0.3, whiten=True),
}
FINE = replace(
    OBJECTS,
    strokes=replace(
        OBJECTS.strokes,
        scales=(0.35,),
        frequency=0.6,
        orientations=8,
        window=9,
        contrast_floor=0.15,
    ),
    learning=replace(OBJECTS.learning, iterations=2),
    hierarchy=replace(OBJECTS.hierarchy, diagonal=200.0, cell=3, parts=16, layers=3),
)
"""Finer strokes in fewer turns, and more parts in fewer layers, than suit whole objects."""


class HierarchyFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Learn layers of parts without labels, and describe each image by how they respond to it.

    Args:
        pooling: For each part and turn, "pyramid" gives the paper's maxima over 1, 4 and 16
            regions; "cells" 27 whitened maxima and means, most over a soft 5x5 grid.
        settings: How the parts are learned. None is our best.
        seed: The same images and seed give the same features, on any number of threads.
        n_jobs: How many threads; by default every core.
    """

    layers_: Layers
    settings_: Settings
    whitening_: Whitening | None

    def __init__(
        self,
        *,
        pooling: Literal["pyramid", "cells"] = "cells",
        settings: Settings | None = None,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.pooling = pooling
        self.settings = settings
        self.seed = seed
        self.n_jobs = n_jobs

    @classmethod
    def kortylewski(cls) -> Self:
        """Return the published features."""
        return cls(pooling="pyramid", settings=KORTYLEWSKI)

    def fit(self, images: Images, y: object = None) -> Self:
        """Learn the parts from a list of paths or arrays. Labels are not used."""
        self.fit_transform(images)
        return self

    def fit_transform(self, images: Images, y: object = None) -> Array:
        """Return `fit(images).transform(images)`, describing each image only once."""
        require(self.pooling in POOLINGS, f"pooling must be one of {', '.join(POOLINGS)}")
        pages, rng = one_page_each(images), np.random.default_rng(**check_controls(seed=self.seed))
        self.settings_ = self.settings or FINE
        with jobs(self.n_jobs):
            views, _ = sample_views(pages, None, self.settings_, rng)
            layers = learn_layers(views, self.settings_, rng)
            require(len(layers) > 1, "nothing recurs in these images, so no parts were learned")
            self.layers_ = layers
            described = self._described(pages)
            self.whitening_ = Whitening.fitted(described) if POOLINGS[self.pooling].whiten else None
            return self._finished(described)

    def transform(self, images: Images) -> Array:
        """Return (images, features) of float32."""
        check_is_fitted(self)
        with jobs(self.n_jobs):
            return self._finished(self._described(one_page_each(images)))

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Return names such as "part7_layer2_angle30_max4x4_row1_column3"."""
        check_is_fitted(self)
        words = [
            f"part{number}_layer{part.layer}_angle{turn * 360 / part.turns:g}"
            for number, part in enumerate(chain.from_iterable(self.layers_))
            for turn in range(part.turns)
        ]
        cells = [f"{s}{n}x{n}_row{y}_column{x}" for s, n, y, x in POOLINGS[self.pooling].cells]
        return np.array([f"{word}_{cell}" for cell, word in product(cells, words)], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags

    def _described(self, pages: list[Page]) -> Array:
        work = partial(describe, Responder(self.layers_), self.settings_, POOLINGS[self.pooling])
        return np.array(each(work, pages))

    def _finished(self, described: Array) -> Array:
        if self.whitening_:
            for row in described:
                row[:] = self.whitening_.apply(row, POOLINGS[self.pooling])
        return described.reshape(len(described), -1)


def describe(responder: Responder, settings: Settings, pooling: Pooling, page: Page) -> Array:
    """Return (cell, word): the pooled strength of every part at every turn."""
    codes = responder.sums(view_of(page, None, settings)[0])
    if not pooling.means:
        # With the words innermost in memory, the maxima of small regions vectorise.
        codes = cv2.transpose(codes.reshape(len(codes), -1)).T.reshape(codes.shape)
    floors = np.full(len(codes), (pooling.floor or 0) * TOP, np.float32)
    maxima, means = pool_cells(codes, floors, pooling)
    described: Array = np.vstack([maxima.T, means.T ** (1 / pooling.power)]) / np.float32(TOP)
    return described
