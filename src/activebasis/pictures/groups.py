"""The figure that compares groups: a point for each image, with the mean and its interval."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from activebasis.analysis.groups import Compared, Group
from activebasis.names import printable
from activebasis.pictures.pen import css, template_colour
from activebasis.pictures.plots import plotting

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PANELS, ACROSS = 24, 3


def groups_svg(comparison: Compared, names: Sequence[str]) -> str:
    """Return a panel for each measure and kind, given the names of all groups in order."""
    panels, text = list(comparison.items())[:MOST_PANELS], io.StringIO()
    across, several_kinds = min(len(panels), ACROSS), len({kind for _, kind in comparison}) > 1
    down, width = -(-len(panels) // across), min(1.3 + 0.9 * len(names), 12)
    with plotting(across * width, 3.2 * down) as figure:
        for number, ((measure, kind), groups) in enumerate(panels, 1):
            axes = figure.add_subplot(down, across, number)
            axes.set(ylabel=printable(measure), title=printable(kind) if several_kinds else "")
            _panel(axes, groups, names)
            if measure.startswith("% "):  # Of few images, the interval can be far wider.
                axes.set_ylim(0, min(axes.get_ylim()[1], 100))
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None, "Type": None})
    return text.getvalue()


def _panel(axes: "Axes", groups: Sequence[Group], names: Sequence[str]) -> None:
    for place, group in enumerate(groups):
        count, colour = len(group.values), css(template_colour(names.index(group.name)))
        spread = np.linspace(-1, 1, count) * min(0.04 * (count - 1), 0.25)
        axes.plot(place + spread, group.values, "o", color=colour, alpha=0.75, mew=0, clip_on=False)
        axes.plot([place - 0.3, place + 0.3], [group.mean] * 2, color="black")
        if count > 1:
            axes.errorbar(place, group.mean, group.interval[1] - group.mean, c="black", capsize=5)
    slanted = max(len(group.name) for group in groups) > 10 or len(groups) > 12
    separator = " " if slanted else "\n"
    labels = [f"{printable(group.name)}{separator}n = {len(group.values)}" for group in groups]
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(range(len(groups)), labels, **slant)  # type: ignore[arg-type]
    axes.set(xlim=(-0.6, len(groups) - 0.4), ylim=(0, None))
