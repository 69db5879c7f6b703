"""Writing files atomically."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from uuid import uuid4

from activebasis.errors import refusing

Content = bytes | Iterable[str]
"""A file's bytes, or its text in pieces, so that a long one is never held in memory."""


def writing(path: Path) -> AbstractContextManager[None]:
    """Turn an `OSError`, such as a full disk, into an `InputError` that names a path."""
    return refusing(f"{path}: cannot write there:", OSError)


def write_whole(path: Path, content: Content) -> None:
    """Write a file under another name and then rename it, so that no one sees half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.parent / f".{uuid4().hex}.part"
    try:
        with draft.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else map(str.encode, content))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()
