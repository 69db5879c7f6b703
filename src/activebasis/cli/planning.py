"""The flags that say what counts and how it is summed up, checked before any image is searched."""

import os
import shlex
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import typer

from activebasis import api
from activebasis.analysis.gates import Gate
from activebasis.analysis.rules import Rules
from activebasis.analysis.samples import endings, plain_path
from activebasis.analysis.summary import Study
from activebasis.api.controls import given_controls
from activebasis.api.finding import check_rules
from activebasis.api.rules import CIRCLE, NONE, POLYGON, changed_rules, regions_of
from activebasis.api.summaries import check_before
from activebasis.cli import options
from activebasis.errors import require
from activebasis.files.samples import read_sheet
from activebasis.names import as_text
from activebasis.reading.pages import Page

IDLE = {"--out": 1, "--jobs": 1, "--scheduler": 1, "--resume": 0, "--overwrite": 0}
"""The flags that change no result, and how many values each takes."""


def rules_from_flags(
    min_area: str | None, max_area: str | None, border: str | None, region: str | None = None
) -> dict[str, Any]:
    """Return the arguments of `Model.counting` that were given."""
    given = given_controls(min_area=min_area, max_area=max_area, border=border, region=region)
    given |= {name: None for name, text in given.items() if text == NONE}
    for name in ("min_area", "max_area"):
        if number := options.numbers(given.get(name) or "", 1):
            given[name] = number[0]
    is_named = region and (os.path.exists(region) or "," not in region)
    if is_named:  # What is wrong with a file is no fault of the call.
        given["region"] = regions_of(region)
    with options.wrong_call():
        if region and not is_named:
            shape = region if region.startswith((CIRCLE, POLYGON)) else options.numbers(region, 4)
            forms = (
                f"dish, LEFT,TOP,WIDTH,HEIGHT, {CIRCLE}X,Y,RADIUS, {POLYGON}X,Y,X,Y... or a file"
            )
            require(shape, f"--region is {forms}, not {region!r}")
            given["region"] = regions_of(shape)
        changed_rules(Rules(), **given)
    return given


def model_with_rules(path: Path, *flags: str | None) -> api.Model:
    """Return a saved model with the rules of `rules_from_flags` in place of its own."""
    rules, model = rules_from_flags(*flags), api.load(path)
    with options.wrong_call():
        return model.counting(**rules)


def study_from_flags(group: str | None, gates: list[str] | None, sheet: Path | None) -> Study:
    """Return how the counts are summed up."""
    samples = None if sheet is None else read_sheet(sheet)
    with options.wrong_call():
        parsed = []
        for text in map(as_text, gates or ()):
            name, _, condition = text.partition("=")
            named = condition and condition[0] != "=" and not {*name} & {*"<>!"}
            require(named, f"--gate is NAME=COLUMN>VALUE, such as big=area>300, not {text!r}")
            parsed.append(Gate.parse(name, condition))
        return Study(group and as_text(group), tuple(parsed), samples)


def check_plan(
    rules: Rules,
    study: Study,
    pages: Sequence[Page],
    pixel_size: str | None,
    more: Collection[str] = (),
    kinds: Collection[str] | None = None,
) -> None:
    """Refuse rules, groups and gates that fit none of the pages. See `check_before`."""
    with options.wrong_call():
        check_rules(rules, pages, pixel_size)
        check_before(study, rules, pages, pixel_size, more, kinds)


def without(pages: Sequence[Page], exclude: Sequence[str] | None) -> tuple[list[Page], list[str]]:
    """Return the pages that --exclude leaves, and the names of the others."""
    gone: set[Page] = set()
    with options.wrong_call():
        for text in map(as_text, exclude or ()):
            meant = {page for page in pages if _is_meant(page, text)}
            require(meant, f"--exclude {text}: this is none of the images")
            if not any(sign in text for sign in "*?["):
                # A file's own path is clear, but its bare name may be that of several.
                own = {p for p in meant if os.path.abspath(p.name) == os.path.abspath(text)}
                names = sorted({page.name for page in own or meant})
                clear = len(names) == 1 or os.path.isdir(text)
                require(clear, f"--exclude {text}: this may be {' or '.join(names[:2])}")
                meant = own or meant
            gone |= meant
        require(not gone or len(gone) < len(pages), "--exclude leaves no image")
    return [page for page in pages if page not in gone], [str(p) for p in pages if p in gone]


def _is_meant(page: Page, text: str) -> bool:
    """Return whether text is a page's folder, or an end of its path with any wildcard or #PAGE."""
    if os.path.isdir(text):
        return Path(os.path.abspath(page.name)).is_relative_to(os.path.abspath(text))
    wanted = plain_path(os.path.abspath(text) if os.path.exists(text) else text)
    names = [name + end for name in endings(page.name) for end in ("", f"#{page.index}")]
    if os.path.exists(text):
        return wanted in names
    # A wildcard stays within one name, as in a shell.
    alike = (name for name in names if name.count("/") == wanted.count("/"))
    return any(name == wanted or fnmatchcase(name, wanted) for name in alike)


def command(context: typer.Context) -> str:
    """Return the command that repeats a run: the same for any folder and number of threads."""
    words, skipped = [], 0
    for word in map(as_text, context.obj or ()):
        flag, equals, _ = word.partition("=")
        if skipped:
            skipped -= 1
        elif flag in IDLE:
            skipped = 0 if equals else IDLE[flag]
        else:
            words.append(word)
    return shlex.join(["activebasis", *words, "--out", "RESULTS"])
