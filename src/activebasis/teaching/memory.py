"""A cache of the candidates of images being corrected, so that a click needs no new search."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import TYPE_CHECKING

import msgspec

from activebasis.arrays import Array
from activebasis.search.candidates import Candidates
from activebasis.search.matches import Matches
from activebasis.templates.marks import Pose

if TYPE_CHECKING:
    from activebasis.teaching.teachable import Teachable

MOST_CANDIDATES, MOST_IMAGES = 40_000, 12
"""The cache's limits. A candidate takes about 1.4 kB."""


@dataclass
class Memory:
    """What a model has computed from an image's pixels."""

    tables: list[Candidates]
    marked: tuple[tuple[Pose, ...], Sequence[tuple[Matches, Array]]] = ((), ())
    """The poses last marked, and their matches and strokes."""


_kept: dict[tuple[str, bytes], Memory] = {}
_lock = threading.Lock()


def remembered(model: "Teachable", pixels: Array, image: str) -> Memory:
    """Return a model's memory of the image with a fingerprint. Lessons change no candidate."""
    untaught = [replace(t, kind="", growth=1.0, lessons=None, unread=None) for t in model.templates]
    content = untaught, model.settings, model.colour, model.tones, pixels.dtype.name
    key = image, sha256(msgspec.msgpack.encode(content, enc_hook=lambda a: a.tobytes())).digest()
    with _lock:
        memory = _kept.pop(key, None)
    memory = memory or Memory(model.propose(pixels))
    with _lock:
        while (
            len(_kept) >= MOST_IMAGES
            or sum(len(t) for own in _kept.values() for t in own.tables) > MOST_CANDIDATES
        ):
            del _kept[next(iter(_kept))]
        _kept[key] = memory
    return memory
