"""What the searches found, kept so that neither a restart nor an undo has to search again."""

import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import msgspec

from activebasis.api.provenance import digest
from activebasis.app.edits import Place
from activebasis.app.store import Store
from activebasis.pictures.entry import Mark

KEPT = 6
"""Results of each image. So many undos show at once, or half as many with previews."""
PARTS = ("summary", "objects", "record")
"""A result's files: for the table, the viewer and the output. The first is written last."""


class Search(msgspec.Struct, frozen=True):
    """All that an image's result depends on."""

    image: str
    stamp: str
    version: str
    region: Place | None
    pixel_size: str | None
    release: str
    min_score: float | None = None
    stack: str = ""
    """A digest of the slices that are linked with it, if there are any."""
    preview: bool = False
    """Whether it only has to be shown, with the outlines of an earlier result, and no record."""

    def file(self, store: Store, part: str) -> Path:
        """Return where one of `PARTS` is kept."""
        return store.private / "results" / f"{digest(self)}.{part}"

    def objects(self, store: Store) -> "Objects":
        """Return what it found, once it is done."""
        return msgspec.json.decode(store.read(self.file(store, "objects")), type=Objects)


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
    concern: str = ""
    """Why the image may be beyond the model."""
    failed: int | None = None
    """Parts that fail inspection, if the model can fail any."""


class Objects(msgspec.Struct, frozen=True):
    """What the viewer shows of one search."""

    kinds: list[str]
    """For each template, as are the next two."""
    thresholds: list[float]
    doubts: list[tuple[float, float]]
    """The scores between which a match is worth a look."""
    marks: list[Mark]
    """Those that are counted."""
    areas: list[float]
    near_misses: list[Mark]
    floor: float
    """The score down to which there are near misses."""
    left_out: dict[str, tuple[list[Mark], list[float]]]
    """What a rule leaves out or another slice counts, with its areas, by reason."""
    limits: tuple[float, float]
    """The least and the greatest area that counts, in square pixels; 0 for none."""
    region: Place | None
    edges: list[tuple[str, list[list[list[float]]]]]
    shape: tuple[int, int]
    size: float
    """That of a usual object."""
    faults: list[str | None]
    """Why each part fails: empty if it passes, and None if it is not judged."""
    defects: list[list[list[float]]]
    """Lines on those that fail."""


class Results:
    """The latest summaries of each image, oldest first."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._of: dict[str, dict[Search, Summary]] = defaultdict(dict)
        saved = []
        for path in store.private.glob("results/*.summary"):
            with suppress(OSError, msgspec.DecodeError):  # That image is searched again.
                summary = msgspec.json.decode(path.read_bytes(), type=Summary)
                if summary.search.file(store, "summary") == path:
                    saved.append(summary)
                    continue
                for part in PARTS:  # An earlier release wrote it, in another form.
                    path.with_suffix(f".{part}").unlink()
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

    def forget_failures(self) -> None:
        """Have each search that failed tried again."""
        for image, own in self._of.items():
            self._of[image] = {search: one for search, one in own.items() if not one.problem}

    def get(self, search: Search) -> Summary | None:
        """Return the result of exactly this search, if it has been done."""
        return self._of[search.image].get(search)

    def objects(self, image: str, result: str) -> bytes:
        """Return a result's objects as JSON, given the digest of its search; null if it is gone."""
        search = next((one for one in self._of.get(image, ()) if digest(one) == result), None)
        return self.store.read(search.file(self.store, "objects")) if search else b"null"

    def nearest(self, search: Search, ages: dict[str, int]) -> Summary | None:
        """Return what to show until a search is done: the result of the latest model before it.

        `ages` numbers the versions that led to the search's own.
        """
        own = [s for s in self._of[search.image].values() if s.search.stamp == search.stamp]
        return self.get(search) or max(
            own, key=lambda s: (ages.get(s.search.version, -1), s.made), default=None
        )
