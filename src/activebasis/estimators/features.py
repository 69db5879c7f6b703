"""Images as vectors of template responses (Hong et al., §4.2)."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal, Self

from activebasis.api.controls import check_controls
from activebasis.api.learning import learn_unlabelled
from activebasis.arrays import Array
from activebasis.errors import require, require_whole, require_within
from activebasis.estimators.pooled import PooledFeatures
from activebasis.estimators.pooling import POOLINGS, Pooling, PoolingName
from activebasis.estimators.presets import CALTECH, PARTS, TABLE_1
from activebasis.estimators.vocabulary import SIDES, Describer, Vocabulary, at_side
from activebasis.hong.method import Hong
from activebasis.parallel import each
from activebasis.reading.pages import Page
from activebasis.settings import Settings


class TemplateFeatures(PooledFeatures):
    """Learn templates without labels, and describe each image by how they respond to it.

    Args:
        templates: How many to learn; those that find too few patches are dropped.
        side: Each image is resized to an area of `side` squared, keeping its aspect ratio.
        pooling: For each template and angle, "image" gives the paper's one maximum; "quarters"
            its ten maxima and means; "cells" 27 whitened ones, most over a soft 5x5 grid.
        settings: How templates are learned, and the poses that are scanned. None is `PARTS`.
        seed: The same images and seed give the same features, on any number of threads.
        n_jobs: How many threads; by default every core.
    """

    vocabulary_: Vocabulary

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

    def _learn(self, pages: list[Page]) -> None:
        require_whole("seed", self.seed, 0)
        hints = check_controls(templates=self.templates)
        require_within("side", self.side, *SIDES)
        require(self.pooling in POOLINGS, f"pooling must be one of {', '.join(POOLINGS)}")
        small = each(partial(at_side, side=self.side), pages)
        learned = learn_unlabelled(small, self.settings or PARTS, seed=self.seed, **hints)
        bare = {"history": (), "appearance": None, "profile": None, "crops": ()}
        templates = tuple(replace(template, **bare) for template in learned.templates)  # type: ignore[arg-type]
        dictionary = Hong(templates, learned.settings, learned.colour)
        self.vocabulary_ = Vocabulary(dictionary, float(self.side), self.pooling)

    def _words(self) -> list[str]:
        return [f"template{t:g}_angle{angle:g}" for t, angle in Describer(self.vocabulary_).words]

    def _pooling(self) -> Pooling:
        return POOLINGS[self.vocabulary_.pooling]

    def _describer(self) -> Callable[[Page], Array]:
        return partial(_describe, Describer(self.vocabulary_))


def _describe(describer: Describer, page: Page) -> Array:
    return describer.describe(describer.scene(page))
