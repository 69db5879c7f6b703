"""Learning a model."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path

from activebasis.api.controls import check_controls
from activebasis.api.model import Model
from activebasis.errors import require
from activebasis.files.rois import read_rois
from activebasis.hierarchy.learn import learn_hierarchy
from activebasis.learning.examples.example import Example
from activebasis.learning.learn import learn_dictionary
from activebasis.parallel import jobs
from activebasis.presets import default_settings
from activebasis.reading.pages import Image, Images, pages_of
from activebasis.search.controls import steered
from activebasis.settings import Settings

NOTHING_RECURS = "nothing convincing recurs, so nothing is counted"


def learn(
    images: Images = (),
    *,
    size: float | None = None,
    templates: int | None = None,
    examples: Iterable[Example] = (),
    angles: tuple[float, float] | None = None,
    scales: tuple[float, float] | None = None,
    hierarchy: bool = False,
    settings: Settings | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Model:
    """Learn the shapes that recur in some images, or those that some examples show.

    Args:
        images: Paths, folders, arrays, or a list of them. May be empty if there are examples.
        size: The objects' longest side, in pixels. Chosen when left out.
        templates: How many templates to learn. Chosen when left out.
        examples: Boxes or crops of what to find, and of what not to.
        angles: The least and greatest angle at which objects lie, in degrees anticlockwise.
        scales: The least and greatest size of an object, over its template's.
        hierarchy: Whether to learn objects as parts of parts. Without a size, each image is
            then taken to show one object.
        settings: The remaining knobs; `HONG` and `KORTYLEWSKI` are the published algorithms.
        seed: The same input and seed give the same model, on any number of threads.
        n_jobs: How many threads; by default every core, or what joblib is configured to use.

    Returns:
        A model, which has no kinds, and comes with a warning, if nothing convincing recurs.
    """
    pages, examples = pages_of(images), list(examples)
    require(pages or examples, "there are no images and no examples to learn from")
    require(all(isinstance(e, Example) for e in examples), "each example must be an Example")
    hints = check_controls(size=size, templates=templates, seed=seed)
    settings = settings or default_settings(hierarchy=hierarchy, examples=bool(examples))
    settings = steered(settings, **check_controls(angles=angles, scales=scales))
    learner = learn_hierarchy if hierarchy or settings.hierarchy.enabled else learn_dictionary
    with jobs(n_jobs):
        dictionary = learner(pages, examples=examples, settings=settings, **hints)
    if not dictionary.templates:
        warnings.warn(f"{NOTHING_RECURS}; try size= or examples=", stacklevel=2)
    return Model(dictionary)


def examples_from_rois(
    image: Image, rois: str | os.PathLike[str], kind: str | None = None
) -> list[Example]:
    """Return an example for the box around each ImageJ selection in a .roi, .zip or .tif file."""
    pages, boxes = pages_of(image), read_rois(Path(rois))
    if len(pages) == 1:  # The page may have been taken out of the stack that they were drawn on.
        return [Example(pages[0], box, kind) for _, box in boxes]
    last = max(index for index, _ in boxes)
    require(last < len(pages), f"{rois}: a selection is on page {last}, which the image lacks")
    return [Example(pages[index], box, kind) for index, box in boxes]
