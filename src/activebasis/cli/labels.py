"""The labels that --labels names. Imported only once a command runs."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from activebasis.api import Labels, read_labels
from activebasis.cli.terminal import complain
from activebasis.reading.pages import Page


def labels_from_flag(path: Path | None, pages: Sequence[Page]) -> list[Labels]:
    """Return the labels in a file or folder, if one is given, on a command's images."""
    if path is None:
        return []
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as doubts:
        labels = read_labels(path, pages)
    for doubt in doubts or ():
        complain(str(doubt.message), "note")
    return labels
