"""Reading and writing the model file, which is versioned JSON."""

import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from activebasis.errors import InputError, InputWarning, refusing, require
from activebasis.files import schema
from activebasis.files.arrays import as_json, from_json
from activebasis.files.migrations import Json, migrated
from activebasis.files.stored import restored, stored
from activebasis.method import Method

FORMAT, CLASSIFIER_FORMAT = "activebasis", "activebasis classifier"
CONTENTS = {FORMAT: "a model from `learn`", CLASSIFIER_FORMAT: "a classifier from `train`"}
VERSION = 3
"""Raised whenever an older release would misread a newer file."""
MAX_BYTES = 200_000_000
"""Far above any real model, and small enough that a video given by mistake is refused at once."""
UNREAD = (
    "its marks are obeyed, but what it learned from them for other images cannot be used by this "
    "release; teach it the same lessons again"
)


class Header(msgspec.Struct):
    """What each of our JSON files starts with."""

    format: str
    version: int


Content = TypeVar("Content", bound=Header)


class _ModelFile(Header, forbid_unknown_fields=True):
    dictionary: schema.AnyMethod


def encode_model(model: Method) -> bytes:
    """Return a model file's bytes."""
    return encode_file(_ModelFile(FORMAT, VERSION, stored(model)))


def encode_file(content: Header) -> bytes:
    """Return the bytes of one of our JSON files: indented, with each list of numbers on a line."""
    text = msgspec.json.format(msgspec.json.encode(content, enc_hook=as_json))
    return re.sub(rb'\[\n[^][{}"]*\]', lambda row: b"".join(row[0].split()), text) + b"\n"


def read_model(path: Path) -> Method:
    """Return what a model file holds, with every number checked before a kernel can read it."""

    def upgraded(old: Json, version: int) -> Json:
        model = old.pop("hierarchy", None) or old["dictionary"]
        return old | {"dictionary": migrated(model, version)}

    with reading(path, FORMAT) as text:
        model: Method = restored(decode_file(text, _ModelFile, upgraded).dictionary)
    if any(template.unread and not template.lessons for template in model.templates):
        warnings.warn(f"{path}: {UNREAD}", InputWarning, stacklevel=3)
    return model


def decode_file(
    text: str | bytes, layout: type[Content], upgraded: Callable[[Json, int], Json]
) -> Content:
    """Decode and check one of our JSON files. `upgraded` converts an older version's tree."""
    tree = msgspec.json.decode(text)
    tree = upgraded(tree, tree["version"]) if tree["version"] < VERSION else tree
    content = msgspec.convert(tree, layout, dec_hook=from_json)
    _require_known_keys(tree, content, "$")
    return content


@contextmanager
def reading(path: Path, name: str) -> Iterator[str]:
    """Give the text of a JSON file whose format has this name, and name the file in any fault."""
    require(not os.path.isdir(path), f"{path}: this is a folder; name the file of {CONTENTS[name]}")
    with refusing(f"{path}:", OSError):
        too_large = path.stat().st_size > MAX_BYTES
        require(not too_large, f"{path}: it is over {MAX_BYTES:,} bytes, so it is no model file")
        with refusing(f"{path}: not a model file, which is JSON in UTF-8", UnicodeError):
            text = path.read_text(encoding="utf-8-sig")
    with _naming_damage(path):
        header = msgspec.json.decode(text, type=Header)
        require(header.format in CONTENTS, f"its format is {header.format!r}")
    held = CONTENTS[header.format]
    require(header.format == name, f"{path}: this is {held}, not {CONTENTS[name]}")
    newer = f"newer (version {header.version}) than this release reads (version {VERSION})"
    require(header.version <= VERSION, f"{path}: the model file is {newer}; upgrade activebasis")
    with _naming_damage(path):
        yield text


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    """Turn whatever a wrong key or value raises, in any check, into an error that names a file."""
    errors = ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError
    try:
        yield
    except (msgspec.MsgspecError, *errors) as error:
        raise InputError(f"{path}: the model file is damaged, or is not one: {error}") from None


def _require_known_keys(tree: Any, content: object, where: str) -> None:
    """Refuse unknown keys in the settings, where a misspelt one would silently get its default."""
    for key, item in tree.items():
        own = getattr(content, key, None)
        known = hasattr(content, key) or key == "method"
        require(known, f"the key {key!r} is unknown - at `{where}`")
        if isinstance(item, dict) and not isinstance(own, dict | np.ndarray):
            _require_known_keys(item, own, f"{where}.{key}")
