"""What each image is searched with. The slices of a z-stack share a region and are linked."""

from collections.abc import Mapping

from activebasis.api.provenance import digest, release
from activebasis.api.stacks import stacks_in
from activebasis.app.catalogue import Image
from activebasis.app.history import History
from activebasis.app.results import Search


def _stacks(images: Mapping[str, Image], history: History) -> list[list[str]]:
    keys, pages = [*images], [image.page for image in images.values()]
    return [[keys[n] for n in stack] for stack in stacks_in(pages, per_slice=history.per_slice)]


def region_holders(images: Mapping[str, Image], history: History) -> dict[str, str]:
    """Return, for each image whose region is not the common one, the image it was drawn on."""
    holders: dict[str, str] = {}
    for keys in _stacks(images, history):
        if own := [key for key in keys if key in history.regions]:
            holders |= dict.fromkeys(keys, own[0]) | {key: key for key in own}
    return holders


def searches_of(images: Mapping[str, Image], history: History) -> dict[str, Search]:
    """Return each image's search that takes every edit into account."""
    holders, version = region_holders(images, history), history.version or ""
    regions = {key: history.regions[holders.get(key)] for key in images}
    linked: dict[str, str] = {}
    for stack in _stacks(images, history):
        # Slices that were given different regions are counted apart, as their commands are.
        for region in {regions[key] for key in stack}:
            keys = [key for key in stack if regions[key] == region and key not in history.omitted]
            linked |= dict.fromkeys(keys, digest(keys)) if keys[1:] else {}
    settings = history.pixel_size, release(), history.min_score
    return {
        key: Search(key, image.stamp, version, regions[key], *settings, linked.get(key, ""))
        for key, image in images.items()
    }
