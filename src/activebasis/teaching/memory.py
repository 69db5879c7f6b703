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
_latest: dict[tuple[str, bytes], Memory] = {}
"""The last search of an image with no marks. It is apart, or a folder would push out the rest."""
_lock = threading.Lock()


def remembered(model: "Teachable", pixels: Array, image: str) -> Memory:
    """Return a model's memory of the image with a fingerprint. Lessons change no candidate."""
    key = _key(model, pixels, image)
    with _lock:
        memory = _kept.pop(key, None) or _latest.pop(key, None)
    memory = memory or Memory(model.propose(pixels))
    with _lock:
        while len(_kept) >= MOST_IMAGES or sum(map(_count, _kept.values())) > MOST_CANDIDATES:
            del _kept[next(iter(_kept))]
        _kept[key] = memory
    return memory


def searched_afresh(model: "Teachable", pixels: Array, image: str) -> Memory:
    """Search an image that has no marks, and keep its candidates for a first click."""
    memory = Memory(model.propose(pixels))
    if _count(memory) <= MOST_CANDIDATES:
        key = _key(model, pixels, image)
        with _lock:
            _latest.clear()
            _latest[key] = memory
    return memory


def _key(model: "Teachable", pixels: Array, image: str) -> tuple[str, bytes]:
    untaught = [replace(t, kind="", growth=1.0, lessons=None, unread=None) for t in model.templates]
    content = untaught, model.settings, model.colour, model.tones, pixels.dtype.name
    return image, sha256(msgspec.msgpack.encode(content, enc_hook=lambda a: a.tobytes())).digest()


def _count(memory: Memory) -> int:
    return sum(map(len, memory.tables))
