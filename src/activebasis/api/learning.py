"""Learning a model."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace

from activebasis.api.channels import doubts_of, on_channel, prepared, settled
from activebasis.api.controls import check_controls
from activebasis.api.lessons import as_boxes, boxes_only, check_negatives, lessons_of
from activebasis.api.model import Model
from activebasis.counting.learn import learn_from_lessons, learn_what_recurs
from activebasis.errors import InputWarning, require
from activebasis.exact.learn import learn_exact
from activebasis.hierarchy.learn import learn_hierarchy
from activebasis.hong import aligned
from activebasis.hong.em import learn_by_em
from activebasis.learning.example import Example
from activebasis.learning.labels import Lesson
from activebasis.method import Method
from activebasis.parallel import jobs
from activebasis.presets import HONG, default_settings
from activebasis.reading.pages import Images, Page, one_page, pages_of
from activebasis.search.controls import steered
from activebasis.settings import Settings

NOTHING_RECURS = "nothing convincing recurs, so nothing is counted"


def learn(
    images: Images = (),
    *,
    size: float | None = None,
    templates: int | None = None,
    examples: Iterable[Lesson] | None = (),
    angles: tuple[float, float] | None = None,
    scales: tuple[float, float] | None = None,
    hierarchy: bool = False,
    settings: Settings | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    channel: int | str | None = None,
    channel_axis: int | None = None,
    exact: bool = False,
) -> Model:
    """Learn the shapes that recur in some images, or those that some examples show.

    Args:
        images: Paths, folders, arrays, or a list of them. May be empty if there are examples.
        size: The objects' longest side, in pixels. Chosen when left out.
        templates: How many templates to learn. Chosen when left out.
        examples: Boxes, crops or clicks of what to find and of what not to; or `Labels`.
        angles: The least and greatest angle at which objects lie, in degrees anticlockwise.
        scales: The least and greatest size of an object, over its template's.
        hierarchy: Whether to learn objects as parts of parts. Without a size, each image is
            then taken to show one object.
        settings: The remaining knobs; `HONG` and `KORTYLEWSKI` are the published algorithms.
        seed: The same input and seed give the same model, on any number of threads.
        n_jobs: How many threads; by default every core, or what joblib is configured to use.
        channel: The number or name of the channel to search, which the model keeps. If the images
            have several that are no colours, one is chosen when left out, with a warning.
        channel_axis: The axis of each array that counts its channels.
        exact: Whether to find the very things that the examples show, as rigid parts.

    Returns:
        A model, which has no kinds, and comes with a warning, if nothing convincing recurs.
    """
    pages = pages_of(() if images is None else images, channel_axis=channel_axis)
    given = lessons_of(examples, channel_axis)
    require(pages or given, "there are no images and no examples to learn from")
    check_negatives(given)
    hints = check_controls(size=size, templates=templates, seed=seed)
    check_controls(hierarchy=hierarchy, exact=exact)
    require(isinstance(settings, Settings | None), "settings must be a Settings")
    settings = settings or default_settings(hierarchy=hierarchy, examples=bool(given))
    settings = steered(settings, **check_controls(angles=angles, scales=scales))
    settings = settings if channel is None else replace(settings, channel=channel)
    shown = [one_page(lesson.image) for lesson in given]
    boxes = [one for one in given if isinstance(one, Example) and one.point is None]
    settings = replace(settings, channel=settled(settings.channel, pages or shown, boxes))
    pages = on_channel(pages, settings.channel)
    given = [prepared(lesson, settings.channel) for lesson in given]
    for doubt in doubts_of(pages[0] if pages else one_page(given[0].image)):
        warnings.warn(doubt, InputWarning, stacklevel=2)
    for name, value in (("size", size), ("templates", templates)):
        if given and value is not None:
            warnings.warn(
                f"{name} is ignored, as the examples decide it", InputWarning, stacklevel=2
            )
    with jobs(n_jobs):
        if exact:
            flat = not (hierarchy or settings.hierarchy.enabled)
            require(flat, "an exact model is rigid, so it cannot be a hierarchy")
            dictionary: Method = learn_exact(boxes_only(given), settings)
        elif hierarchy or settings.hierarchy.enabled:
            dictionary = learn_hierarchy(
                pages, examples=as_boxes(given), settings=settings, **hints
            )
        elif given:
            dictionary = learn_from_lessons(pages, given, settings)
        else:
            dictionary = learn_unlabelled(pages, settings, **hints)
    if not dictionary.templates:
        warnings.warn(f"{NOTHING_RECURS}; try size= or examples=", stacklevel=2)
    return Model(dictionary)


def learn_aligned(
    images: Images,
    *,
    method: aligned.Method = "likelihood",
    negatives: Images = (),
    settings: Settings = HONG,
    n_jobs: int | None = None,
) -> Model:
    """Learn one template from images that each show the object in the same place and pose.

    Args:
        images: Paths, folders, arrays, or a list of them. All are stretched to their median box.
        method: How strokes are picked: by "likelihood" (Hong et al., §2.5), or by
            "least-squares" with linear subtraction (§2.3).
        negatives: Images without the object, against which the weights are then trained (§5.1).
        settings: The remaining knobs.
        n_jobs: How many threads; by default every core.
    """
    pages = pages_of(images)
    require(pages, "there are no images to learn from")
    settings = replace(settings, channel=settled(settings.channel, pages))
    pages, others = (on_channel(some, settings.channel) for some in (pages, pages_of(negatives)))
    with jobs(n_jobs):
        return Model(aligned.learn_aligned_template(pages, others, method, settings))


def learn_unlabelled(
    pages: Sequence[Page],
    settings: Settings,
    *,
    size: float | None = None,
    templates: int | None,
    seed: int,
) -> Method:
    """Return flat templates of what recurs: Hong et al.'s, if they start from random patches."""
    if settings.learning.start == "patches":
        return learn_by_em(pages, size, templates, settings, seed)
    return learn_what_recurs(pages, size, templates, settings)
