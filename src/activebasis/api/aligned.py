"""Supervised learning of one template."""

from dataclasses import replace

from activebasis.api.channels import on_channel, settled
from activebasis.api.model import Model
from activebasis.errors import require
from activebasis.hong.aligned import Method, learn_aligned_template
from activebasis.parallel import jobs
from activebasis.presets import HONG
from activebasis.reading.pages import Images, pages_of
from activebasis.settings import Settings


def learn_aligned(
    images: Images,
    *,
    method: Method = "likelihood",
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
        return Model(learn_aligned_template(pages, others, method, settings))
