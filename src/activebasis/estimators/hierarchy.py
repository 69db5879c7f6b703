"""Images as vectors of the responses of a hierarchy's parts (Kortylewski et al., §4.3)."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Literal, Self

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.errors import InputError, require, require_whole
from activebasis.estimators.pooled import PooledFeatures
from activebasis.estimators.pooling import CELLS, Pooling, pool_cells
from activebasis.estimators.presets import FINE
from activebasis.hierarchy.bottom_up import Layers, learn_layers
from activebasis.hierarchy.responses import Responder
from activebasis.hierarchy.sample import response_maps_of, sample_images
from activebasis.maps.layer import TOP
from activebasis.presets import KORTYLEWSKI
from activebasis.reading.pages import Page
from activebasis.settings import Settings

POOLINGS = {"pyramid": Pooling(maxima=(1, 2, 4), floor=0.0), "cells": CELLS}


class NothingRecursError(InputError):
    """No part recurs in the images, not even a pair of strokes."""


class HierarchyFeatures(PooledFeatures):
    """Learn layers of parts without labels, and describe each image by how they respond to it.

    Args:
        pooling: For each part and turn, "pyramid" gives the paper's maxima over 1, 4 and 16
            regions; "cells" 27 whitened maxima and means, most over a soft 5x5 grid.
        settings: How the parts are learned. None is `FINE`.
        seed: The same images and seed give the same features, on any number of threads.
        n_jobs: How many threads; by default every core.
        whiten: Whether to whiten the pyramid too, as a linear classifier needs.
    """

    layers_: Layers
    settings_: Settings
    pooling_: Pooling

    def __init__(
        self,
        *,
        pooling: Literal["pyramid", "cells"] = "cells",
        settings: Settings | None = None,
        seed: int = 0,
        n_jobs: int | None = None,
        whiten: bool = False,
    ) -> None:
        self.pooling = pooling
        self.settings = settings
        self.seed = seed
        self.n_jobs = n_jobs
        self.whiten = whiten

    @classmethod
    def kortylewski(cls) -> Self:
        """Return the published features, whitened: the paper does not say how they are scaled."""
        return cls(pooling="pyramid", settings=KORTYLEWSKI, whiten=True)

    def _learn(self, pages: list[Page]) -> None:
        require(self.pooling in POOLINGS, f"pooling must be one of {', '.join(POOLINGS)}")
        require_whole("seed", self.seed, 0)
        rng = np.random.default_rng(self.seed)
        settings = self.settings or FINE
        layers = learn_layers(sample_images(pages, None, settings, rng).images, settings, rng)
        if len(layers) == 1:
            raise NothingRecursError("nothing recurs in these images, so no parts were learned")
        self.layers_, self.settings_, pooling = layers, settings, POOLINGS[self.pooling]
        self.pooling_ = replace(pooling, whiten=True) if self.whiten else pooling

    def _words(self) -> list[str]:
        return [
            f"part{number}_layer{part.layer}_angle{turn * 360 / part.turns:g}"
            for number, part in enumerate(chain.from_iterable(self.layers_))
            for turn in range(part.turns)
        ]

    def _pooling(self) -> Pooling:
        return self.pooling_

    def _describer(self) -> Callable[[Page], Array]:
        return partial(describe, Responder(self.layers_), self.settings_, self.pooling_)


def describe(responder: Responder, settings: Settings, pooling: Pooling, page: Page) -> Array:
    """Return (cell, word): the pooled strength of every part at every turn."""
    codes = responder.sums(response_maps_of(page, None, settings)[0])
    if not pooling.means:
        # With the words innermost in memory, the maxima of small regions vectorise.
        codes = cv2.transpose(codes.reshape(len(codes), -1)).T.reshape(codes.shape)
    floors = np.full(len(codes), (pooling.floor or 0) * TOP, np.float32)
    maxima, means = pool_cells(codes, floors, pooling)
    described: Array = np.vstack([maxima.T, means.T ** (1 / pooling.power)]) / np.float32(TOP)
    return described
