"""Knowing an image by its content, so that its edits follow it when it is moved or renamed."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec

from activebasis.api.provenance import digest


class Seen(msgspec.Struct, frozen=True):
    """An image as it last lay on the disk."""

    path: bytes
    """Absolute; or within the output folder, with which dropped images move."""
    page: int
    content: str
    """A digest of its files, which is empty if they cannot be read."""
    status: str
    """While this stays the same, the files need not be read again."""


def status_of(paths: Iterable[Path]) -> str:
    """Return a name that changes if any of some files is written, replaced or removed."""
    facts = []
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            facts.append(f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
    return digest(facts)


def content_of(paths: Sequence[Path]) -> str:
    """Return a digest of some files' bytes, or nothing if one cannot be read."""
    try:
        return digest([_hash(path, status_of([path])) for path in paths])
    except OSError:
        return ""


@lru_cache(maxsize=1024)
def _hash(path: Path, _status: str) -> bytes:
    """Read a file once, however many pages it has."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def recognised(present: Sequence[Seen], known: Mapping[str, Seen]) -> dict[Seen, str]:
    """Return the keys of the images that are known. Of equal files, the nearest path wins."""
    places = {(one.path, one.page, one.content): key for key, one in known.items()}
    keys = {one: key for one in present if (key := places.get((one.path, one.page, one.content)))}
    taken, gone = set(keys.values()), defaultdict(list)
    for key, one in known.items():
        if one.content and key not in taken:
            gone[one.content, one.page].append(key)
    pairs = [
        (one, key) for one in present if one not in keys for key in gone[one.content, one.page]
    ]
    for one, key in sorted(pairs, key=lambda pair: -_shared_end(pair[0].path, known[pair[1]].path)):
        if one not in keys and key not in taken:
            keys[one] = key
            taken.add(key)
    return keys


def _shared_end(first: bytes, second: bytes) -> int:
    return len(os.path.commonprefix([first[::-1], second[::-1]]))  # noqa: RUF071
