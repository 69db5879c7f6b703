"""What the searches found, kept so that neither a restart nor an undo has to search again."""

import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import msgspec

from activebasis.app.edits import Box
from activebasis.app.history import digest
from activebasis.app.store import Store

KEPT = 4
"""Results of each image. So many undos show at once."""
PARTS = ("summary", "objects", "record")
"""A result's files: for the table, the viewer and the output. The first is written last."""


class Search(msgspec.Struct, frozen=True):
    """All that an image's result depends on."""

    image: str
    stamp: str
    version: str
    region: Box | None
    pixel_size: str | None
    release: str

    def file(self, store: Store, part: str) -> Path:
        """Return where one of `PARTS` is kept."""
        return store.private / "results" / f"{digest(self)}.{part}"


class Summary(msgspec.Struct, frozen=True):
    """What the table shows of one search."""

    search: Search
    counts: dict[str, int] = {}
    doubtful: int = 0
    checked: bool = False
    notes: list[str] = []
    problem: str = ""
    """Why it failed. A failure has no files, so the next run tries again."""
    made: float = msgspec.field(default_factory=time.time)


class Results:
    """The latest summaries of each image, oldest first."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._of: dict[str, dict[Search, Summary]] = defaultdict(dict)
        saved = []
        for path in store.private.glob("results/*.summary"):
            with suppress(OSError, msgspec.DecodeError):  # That image is searched again.
                saved.append(msgspec.json.decode(path.read_bytes(), type=Summary))
        for summary in sorted(saved, key=lambda summary: summary.made):
            self.add(summary)

    def add(self, summary: Summary) -> None:
        """Note a result, and remove its image's oldest if there are too many."""
        own = self._of[summary.search.image]
        own[summary.search] = summary
        if len(own) > KEPT:
            oldest = own.pop(next(iter(own))).search
            for part in PARTS:
                with suppress(OSError):
                    oldest.file(self.store, part).unlink()

    def get(self, search: Search) -> Summary | None:
        """Return the result of exactly this search, if it has been done."""
        return self._of[search.image].get(search)

    def objects(self, image: str, result: str) -> Path | None:
        """Return the file of a result's objects, given the digest of its search."""
        searches = (search for search in self._of.get(image, ()) if digest(search) == result)
        return next((search.file(self.store, "objects") for search in searches), None)

    def nearest(self, search: Search, ages: dict[str, int]) -> Summary | None:
        """Return what to show until a search is done: the result of the latest model before it.

        `ages` numbers the versions that led to the search's own.
        """
        own = [s for s in self._of[search.image].values() if s.search.stamp == search.stamp]
        return self.get(search) or max(
            own, key=lambda s: (ages.get(s.search.version, -1), s.made), default=None
        )
