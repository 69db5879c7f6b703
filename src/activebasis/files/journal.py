"""Each image's results, kept as they arrive so that an interrupted run can go on."""

import csv
import io
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from activebasis.files.folder import OccupiedError
from activebasis.files.tables import unguarded
from activebasis.files.whole import write_whole, writing
from activebasis.names import RUN_FOLDER


@dataclass(frozen=True)
class Journal:
    """A file for each finished image, written atomically."""

    folder: Path
    """The folder of results."""

    @property
    def _entries(self) -> Path:
        return self.folder / RUN_FOLDER / "journal"

    @property
    def unfinished(self) -> bool:
        """Whether an earlier run left work here."""
        return any(self._entries.glob("[!.]*"))

    def begin(self, identity: Mapping[str, str]) -> None:
        """Clear the journal, and store the digests that a resumed run must match, by subject."""
        self.clear()
        with writing(self.folder):
            for subject, digest in identity.items():
                write_whole(self.folder / RUN_FOLDER / subject, [digest])

    def continues(self, identity: Mapping[str, str], *, overwrite: bool) -> bool:
        """Return whether the stored digests match. A mismatch is an error without `overwrite`."""
        for subject, digest in identity.items():
            note = self.folder / RUN_FOLDER / subject
            if not note.is_file():
                return False
            if note.read_bytes() != digest.encode():
                if overwrite:
                    return False
                raise OccupiedError(f"{self.folder}: the run there differs in its {subject}")
        return True

    def require_all(self, images: Collection[str]) -> None:
        """Refuse to resume if counts.csv has an image that is not among these names."""
        with suppress(OSError, csv.Error):
            text = (self.folder / "counts.csv").read_text("utf-8-sig", "replace")
            for name, *_ in filter(None, list(csv.reader(io.StringIO(text)))[1:]):
                if unguarded(name) not in images:
                    raise OccupiedError(f"{self.folder}: the results of {name} would be lost")

    def clear(self) -> None:
        """Forget every image."""
        shutil.rmtree(self._entries, ignore_errors=True)

    def __contains__(self, key: str) -> bool:
        return (self._entries / key).is_file()

    def __getitem__(self, key: str) -> bytes:
        return (self._entries / key).read_bytes()

    def __setitem__(self, key: str, content: bytes) -> None:
        with writing(self.folder):
            write_whole(self._entries / key, content)
