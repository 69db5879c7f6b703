"""The model file: versioned JSON that mirrors the dataclasses, which check themselves."""

import os
import re
from pathlib import Path
from typing import TypeVar, cast

import msgspec
import numpy as np

from activebasis.arrays import Array
from activebasis.errors import InputError, require
from activebasis.files.hierarchy_file import StoredHierarchy
from activebasis.hierarchy.model import Hierarchy
from activebasis.templates.template import Dictionary

FORMAT, CLASSIFIER_FORMAT = "activebasis", "activebasis classifier"
CONTENTS = {FORMAT: "a model from `learn`", CLASSIFIER_FORMAT: "a classifier from `train`"}
VERSION = 2
"""Raised whenever an older release would misread a newer file."""
MAX_BYTES = 200_000_000
"""Far above any real model, and small enough that a video given by mistake is refused at once."""


class Header(msgspec.Struct):
    """What each of our JSON files starts with."""

    format: str
    version: int


Content = TypeVar("Content", bound=Header)


class _ModelFile(Header, omit_defaults=True):
    dictionary: Dictionary | None = None
    hierarchy: StoredHierarchy | None = None

    def __post_init__(self) -> None:
        require(bool(self.dictionary) != bool(self.hierarchy), "it must hold exactly one model")
        if self.hierarchy:
            self.hierarchy.restored()


def encode_model(dictionary: Dictionary) -> bytes:
    """Return a model file's bytes: indented, with each list of numbers on one line."""
    if isinstance(dictionary, Hierarchy):
        return encode_file(_ModelFile(FORMAT, VERSION, hierarchy=StoredHierarchy.of(dictionary)))
    return encode_file(_ModelFile(FORMAT, VERSION, dictionary))


def encode_file(content: Header) -> bytes:
    """Return the bytes of any of our JSON files."""
    text = msgspec.json.format(msgspec.json.encode(content, enc_hook=lambda array: array.tolist()))
    return re.sub(rb'\[\n[^][{}"]*\]', lambda row: b"".join(row[0].split()), text) + b"\n"


def read_model(path: Path) -> Dictionary:
    """Return what a model file holds, with every number checked before a kernel can read it."""
    content = read_file(path, FORMAT, _ModelFile)
    return (
        content.hierarchy.restored() if content.hierarchy else cast(Dictionary, content.dictionary)
    )


def read_file(path: Path, name: str, layout: type[Content]) -> Content:
    """Return the checked content of a JSON file, whose format must have this name."""
    require(not os.path.isdir(path), f"{path}: this is a folder; name the file of {CONTENTS[name]}")
    try:
        require(path.stat().st_size <= MAX_BYTES, f"it is larger than {MAX_BYTES:,} bytes")
        text = path.read_text(encoding="utf-8-sig")
        header = msgspec.json.decode(text, type=Header)
        require(header.format in CONTENTS, f"its format is {header.format!r}")
        if header.format == name and header.version <= VERSION:
            content = msgspec.json.decode(text, type=layout, dec_hook=_array)
            _require_known_keys(msgspec.json.decode(text), content, "$")
            return content
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not a model file, which is JSON in UTF-8") from None
    except (msgspec.DecodeError, ValueError, LookupError, OverflowError, RecursionError) as error:
        raise InputError(f"{path}: the model file is damaged, or is not one: {error}") from None
    held = CONTENTS[header.format]
    require(header.format == name, f"{path}: this is {held}, not {CONTENTS[name]}")
    raise InputError(
        f"{path}: the model file is newer (version {header.version}) than this release reads "
        f"(version {VERSION}); upgrade activebasis"
    )


def _require_known_keys(stored: object, content: object, where: str) -> None:
    """Refuse a key that was passed over in reading, since a misspelt one would get its default."""
    if isinstance(stored, list) and isinstance(content, list | tuple):
        for number, (item, read) in enumerate(zip(stored, content, strict=False)):
            _require_known_keys(item, read, f"{where}[{number}]")
    elif isinstance(stored, dict) and not isinstance(content, dict):
        for key, item in stored.items():
            require(hasattr(content, key), f"the key {key!r} is unknown - at `{where}`")
            _require_known_keys(item, getattr(content, key), f"{where}.{key}")


def _array(_: type, values: object) -> Array:
    array = np.array(values)
    numbers = array.ndim and array.dtype.kind in "bif" and np.isfinite(array).all()
    require(numbers, "a list of finite numbers is needed")
    return array
