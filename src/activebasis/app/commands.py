"""The commands that repeat the page's counts, quoted for the user's shells."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from activebasis.app.catalogue import Image, within
from activebasis.app.edits import Place
from activebasis.app.workspace import Workspace
from activebasis.names import MODEL, as_text

PLAIN = re.compile(r"[\w.][\w./\\:-]*|--[a-z-]+")
"""What neither of Windows' shells takes apart. A comma makes a list in PowerShell."""


def _for_powershell(word: str) -> str:
    # It would pass 1e-05 or 0x10 on as a number, and it takes curly quotes for straight ones.
    bare = PLAIN.fullmatch(word) and not re.match(r"\.?\d", word)
    return word if bare else "'{}'".format(re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word))


def _for_cmd(word: str) -> str:
    # A % is expanded even between quotes, and a backslash before a quote would escape it.
    parts = (re.sub(r'(\\*)("|\Z)', r"\1\1\2\2", part) for part in word.split("%"))
    return word if PLAIN.fullmatch(word) else "^%".join(f'"{part}"' for part in parts)


QUOTING: dict[str, Callable[[str], str]] = {
    "sh": shlex.quote,
    "PowerShell": _for_powershell,
    "Command Prompt": _for_cmd,
}
SHELLS = ["PowerShell", "Command Prompt"] if os.name == "nt" else ["sh"]


def commands(space: Workspace, shell: str) -> tuple[str, str]:
    """Return the lines that repeat these counts, one a region; and the line for another folder."""
    common, alike = space.history.regions[None], defaultdict(list)
    for image in space.counted:
        alike[space.search_of(image).region].append(image)
    lines = []
    for number, region in enumerate(sorted(alike, key=lambda region: region != common), 1):
        files = [*dict.fromkeys(image.page.paths[0] for image in alike[region])]
        inputs = space.catalogue.filled if region == common else files
        keys = {image.key for image in alike[region]}
        others = [
            image
            for image in space.images.values()
            if image.key not in keys and (region == common or image.page.paths[0] in files)
        ]
        out = "RESULTS" if number == 1 else f"RESULTS-{number}"
        words = _find(space, list(map(_path, inputs)), out, region)
        words += [word for text in _excluded(others, files) for word in ("--exclude", text)]
        lines.append(words)
    lines.append(_find(space, ["FOLDER"], "RESULTS", common))
    *these, another = (" ".join(QUOTING[shell](as_text(word)) for word in one) for one in lines)
    return "\n".join(these), another


def _find(space: Workspace, inputs: Sequence[str], out: str, region: Place | None) -> list[str]:
    history = space.history
    if isinstance(region, tuple):
        region = ",".join(f"{side:.10g}" for side in region)
    flags = [
        ("--out", out),
        ("--region", region),
        ("--pixel-size", history.pixel_size),
        ("--min-score", history.min_score),
        ("--group", history.study[0].group),
        *(("--gate", f"{name}={text}") for name, text in history.plan.gates.items()),
        ("--sheet", history.plan.sheet),
    ]
    given = [str(word) for flag in flags if flag[1] is not None for word in flag]
    given += ["--per-slice"] * history.per_slice
    return ["activebasis", "find", str(space.store.out / MODEL), *inputs, *given]


def _path(path: Path) -> str:
    text = str(within(path, Path.cwd()))
    return os.path.join(os.curdir, text) if text.startswith("-") else text


def _excluded(images: Sequence[Image], counted: Sequence[Path]) -> list[str]:
    """Name a whole file, or one page of a file whose others count."""
    pages, partly = (image.page for image in images), set(counted)
    names = (
        f"{page.paths[0]}#{page.index}" if page.paths[0] in partly else _path(page.paths[0])
        for page in pages
    )
    return list(dict.fromkeys(names))
