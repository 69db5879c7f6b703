"""A cache of the candidates of images being corrected, so that a click needs no new search."""

import threading
from dataclasses import replace
from hashlib import sha256
from typing import TYPE_CHECKING

import msgspec

from activebasis.arrays import Array
from activebasis.search.candidates import Candidates

if TYPE_CHECKING:
    from activebasis.teaching.teachable import Teachable

MOST_CANDIDATES, MOST_IMAGES = 40_000, 12
"""The cache's limits. A candidate takes about 1.4 kB."""

_kept: dict[tuple[str, bytes], list[Candidates]] = {}
_lock = threading.Lock()


def remembered(model: "Teachable", pixels: Array, image: str) -> list[Candidates]:
    """Return a model's candidates in the image with a fingerprint. Lessons change none of them."""
    untaught = [replace(t, kind="", growth=1.0, lessons=None, unread=None) for t in model.templates]
    content = untaught, model.settings, model.colour, model.tones, pixels.dtype.name
    key = image, sha256(msgspec.msgpack.encode(content, enc_hook=lambda a: a.tobytes())).digest()
    with _lock:
        tables = _kept.pop(key, None)
    tables = model.propose(pixels) if tables is None else tables
    with _lock:
        while (
            len(_kept) >= MOST_IMAGES
            or sum(len(t) for own in _kept.values() for t in own) > MOST_CANDIDATES
        ):
            del _kept[next(iter(_kept))]
        _kept[key] = tables
    return tables
