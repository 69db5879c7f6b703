"""The flags of inspection: --max-defect, --gauge, --require-pass and --expect."""

from collections.abc import Iterator, Sequence

from activebasis.api.batch import Summary
from activebasis.api.controls import given_controls
from activebasis.api.model import Model
from activebasis.cli import options
from activebasis.errors import require
from activebasis.names import as_text

REFUSED = 3
"""The exit status."""


def gauges_from_flags(gauges: Sequence[str] | None) -> dict[str, str]:
    """Return each --gauge by its name."""
    named = [as_text(text).partition("=") for text in gauges or ()]
    with options.wrong_call():
        require(all(equals for _, equals, _ in named), "--gauge is NAME=MEASURE:PLACES[:LOW..HIGH]")
    return {name: text for name, _, text in named}


def inspecting(model: Model, max_defect: float | None, gauges: Sequence[str] | None) -> Model:
    """Return a model with what --max-defect and --gauge set."""
    given = given_controls(max_defect=max_defect, gauges=gauges_from_flags(gauges) or None)
    with options.wrong_call():
        return model.inspecting(**given) if given else model


def refusals(summary: Summary, require_pass: bool, expect: int | None) -> Iterator[str]:
    """Yield a line for each way in which a page is not what --require-pass and --expect ask."""
    for page, count, passed in summary.tallies:
        if expect is not None and count != expect:
            yield f"{page}: expected {expect}, found {count}"
        if require_pass and expect is None and not count:
            yield f"{page}: no part was found"
        if require_pass and passed < count:
            yield f"{page}: {count - passed} of {count} did not pass"
