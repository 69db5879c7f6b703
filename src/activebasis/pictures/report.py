"""The report: one HTML file that needs no server and no network."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import jinja2
import msgspec

from activebasis.analysis.groups import Compared, group_rows
from activebasis.arrays import Array
from activebasis.pictures.encode import data_url, png_url
from activebasis.pictures.entry import CLOSE_CALLS, CROP_MARGIN, Entry
from activebasis.pictures.failures import Failure
from activebasis.pictures.pen import css, template_colour
from activebasis.pictures.sketch import draw_template
from activebasis.templates.template import Dictionary


class Verdicts(NamedTuple):
    """How many parts passed and failed inspection."""

    passed: int
    failed: int
    shown: Sequence[tuple[str, Failure]]
    """The first that failed, each with its page's name."""


class Findings(NamedTuple):
    """What the report says of a run as a whole."""

    rules: Sequence[str]
    methods: str
    comparison: Compared
    figure: str
    """The groups as SVG, if there are any."""
    plotted: Mapping[str, Any]
    """The columns that plots.js draws."""
    verdicts: Verdicts | None = None


@cache
def environment() -> jinja2.Environment:
    """Return the templates of the pages that are written as files."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("activebasis.pictures", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["png_url"] = png_url
    environment.filters["svg_url"] = partial(data_url, "image/svg+xml")
    environment.filters["builtins"] = msgspec.to_builtins
    environment.filters["group_rows"] = group_rows
    return environment


def render_report(
    dictionary: Dictionary,
    entries: Iterable[Entry],
    problems: Sequence[str],
    figures: Sequence[tuple[str, Array]] = (),
    floors: Array | None = None,
    findings: Findings | None = None,
) -> Iterator[str]:
    """Yield the report's text in pieces, holding one entry at a time.

    `problems` is read after the last entry, so it may grow meanwhile. `figures` are captions, each
    with an RGB picture. `floors` are what the run used in place of the templates' thresholds.
    """
    floors = dictionary.thresholds if floors is None else floors
    templates = [
        {"kind": template.kind, "colour": css(template_colour(n)), "threshold": float(floors[n])}
        for n, template in enumerate(dictionary.templates)
    ]
    page = environment().get_template("report/report.html")
    return page.generate(
        run={"templates": templates, "closeCalls": CLOSE_CALLS, "cropMargin": CROP_MARGIN},
        modules=_modules(environment()),
        dictionary=dictionary,
        draw_template=draw_template,
        entries=map(msgspec.to_builtins, entries),
        problems=problems,
        figures=figures,
        findings=findings,
    )


def _modules(environment: jinja2.Environment) -> dict[str, str]:
    """Return an import map that holds every script, so that the report stays one file."""
    loader = environment.loader
    assert loader is not None

    def address(name: str) -> str:
        def bare(path: re.Match[str]) -> str:  # A data: address has no folder to be relative to.
            return posixpath.normpath(posixpath.join(posixpath.dirname(name), path[0]))

        source = re.sub(r'(?<=from ")[^"]+', bare, loader.get_source(environment, name)[0])
        return data_url("text/javascript", source)

    return {name: address(name) for name in environment.list_templates(["js"])}
