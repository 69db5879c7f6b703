"""Learning a model."""

import warnings
from collections.abc import Iterable
from dataclasses import replace

from activebasis.api.channels import doubts_of, on_channel, prepared, settled
from activebasis.api.controls import check_controls
from activebasis.api.model import Model
from activebasis.errors import InputWarning, require
from activebasis.hierarchy.learn import learn_hierarchy
from activebasis.learning.examples.example import Example
from activebasis.learning.learn import learn_dictionary
from activebasis.parallel import jobs
from activebasis.presets import default_settings
from activebasis.reading.pages import Images, one_page, pages_of
from activebasis.search.controls import steered
from activebasis.settings import Settings

NOTHING_RECURS = "nothing convincing recurs, so nothing is counted"


def learn(
    images: Images = (),
    *,
    size: float | None = None,
    templates: int | None = None,
    examples: Iterable[Example] | None = (),
    angles: tuple[float, float] | None = None,
    scales: tuple[float, float] | None = None,
    hierarchy: bool = False,
    settings: Settings | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    channel: int | str | None = None,
    channel_axis: int | None = None,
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
        channel: The number or name of the channel to search, which the model keeps. If the images
            have several that are no colours, one is chosen when left out, with a warning.
        channel_axis: The axis of each array that counts its channels.

    Returns:
        A model, which has no kinds, and comes with a warning, if nothing convincing recurs.
    """
    pages = pages_of(() if images is None else images, channel_axis=channel_axis)
    examples = list(examples) if isinstance(examples, Iterable) else [examples] if examples else []
    require(pages or examples, "there are no images and no examples to learn from")
    require(all(isinstance(e, Example) for e in examples), "each example must be an Example")
    hints = check_controls(size=size, templates=templates, seed=seed)
    check_controls(hierarchy=hierarchy)
    require(isinstance(settings, Settings | None), "settings must be a Settings")
    settings = settings or default_settings(hierarchy=hierarchy, examples=bool(examples))
    settings = steered(settings, **check_controls(angles=angles, scales=scales))
    examples = [replace(e, image=one_page(e.image, channel_axis)) for e in examples]
    settings = settings if channel is None else replace(settings, channel=channel)
    settings = replace(settings, channel=settled(settings.channel, pages, examples))
    pages = on_channel(pages, settings.channel)
    examples = [prepared(example, settings.channel) for example in examples]
    for doubt in doubts_of(pages[0] if pages else one_page(examples[0].image)):
        warnings.warn(doubt, InputWarning, stacklevel=2)
    learner = learn_hierarchy if hierarchy or settings.hierarchy.enabled else learn_dictionary
    with jobs(n_jobs):
        dictionary = learner(pages, examples=examples, settings=settings, **hints)
    if not dictionary.templates:
        warnings.warn(f"{NOTHING_RECURS}; try size= or examples=", stacklevel=2)
    return Model(dictionary)
