"""The report: one HTML file that needs no server and no network."""

from collections.abc import Iterable, Iterator, Sequence

import jinja2
import msgspec

from activebasis.arrays import Array
from activebasis.pictures.encode import png_url
from activebasis.pictures.entry import CLOSE_CALLS, CROP_MARGIN, Entry, page_entry
from activebasis.pictures.pen import template_colour
from activebasis.pictures.sketch import draw_template
from activebasis.templates.template import Dictionary

__all__ = ["Entry", "page_entry", "render_report"]


def render_report(
    dictionary: Dictionary,
    entries: Iterable[Entry],
    problems: Sequence[str],
    figures: Sequence[tuple[str, Array]] = (),
    min_score: float | None = None,
) -> Iterator[str]:
    """Yield the report's text in pieces, holding one entry at a time.

    `problems` is read after the last entry, so it may grow meanwhile. `figures` are captions, each
    with an RGB picture. `min_score` is what the run used in place of the templates' thresholds.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("activebasis.pictures", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["png_url"] = png_url
    styles = [
        {
            "kind": template.kind,
            "colour": "rgb({} {} {})".format(*template_colour(index)),
            "threshold": template.threshold,
        }
        for index, template in enumerate(dictionary.templates)
    ]
    crops = {"closeCalls": CLOSE_CALLS, "cropMargin": CROP_MARGIN}
    return environment.get_template("report.html").generate(
        run={"templates": styles, "minScore": min_score, **crops},
        dictionary=dictionary,
        draw_template=draw_template,
        entries=map(msgspec.to_builtins, entries),
        problems=problems,
        figures=figures,
    )
