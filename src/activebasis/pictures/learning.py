"""How a dictionary was learned: templates emerging (Hong et al., Fig. 7) and the BIC (Fig. 8)."""

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.pictures.pen import css, template_colour
from activebasis.pictures.plots import pixels_of, plotting
from activebasis.pictures.sketch import captioned, draw_strokes, stacked
from activebasis.templates.sketch import Sketch
from activebasis.templates.template import Dictionary

STAGES = (1, 3, 5, 10, 20, 30)
"""The numbers of strokes in Fig. 7(b), before the whole template."""
TILE = 130
REPORTED = 4
"""Templates whose emergence the report shows."""


def learning_figures(dictionary: Dictionary, most: int = REPORTED) -> list[tuple[str, Array]]:
    """Return the report's figures, each after its caption."""
    figures = [
        (f"Template {i} by round of learning, and stroke by stroke.", draw_emergence(dictionary, i))
        for i, template in enumerate(dictionary.templates[:most])
        if template.history
    ]
    if dictionary.trials:
        caption = "The adjusted BIC of each dictionary that was tried. A ring marks what was kept."
        figures.insert(0, (caption, draw_trials(dictionary)))
    return figures


def draw_emergence(dictionary: Dictionary, index: int) -> Array:
    """Return a row of a template's rounds, if it has any, above a row of its first strokes."""
    template = dictionary.templates[index]
    strokes, history = template.strokes, template.history
    reach = max(np.abs([s.dx, s.dy]).max() for s in (*history, strokes))
    counts = [count for count in STAGES if count < len(strokes)] + [len(strokes)]
    rounds = [(f"round {number}", sketch) for number, sketch in enumerate((*history, strokes))]
    stages = [(f"{count} of {len(strokes)}", strokes[:count]) for count in counts]
    rows = [[*rounds[:-1][: len(STAGES)], rounds[-1]], stages] if history else [stages]

    def tile(text: str, sketch: Sketch) -> Array:
        drawn = draw_strokes(sketch, dictionary.settings.strokes, index, reach)
        return captioned(cv2.resize(drawn, (TILE, TILE), interpolation=cv2.INTER_AREA), text)

    return stacked([np.hstack([tile(*one) for one in row]) for row in rows])


def draw_trials(dictionary: Dictionary) -> Array:
    """Return the BIC against the number of templates; per pixel, a line a size, if sizes differ."""
    trials, kept = dictionary.trials, {template.size for template in dictionary.templates}
    sizes = sorted({trial.size for trial in trials})
    per_pixel = len(sizes) > 1
    with plotting(5.6, 3.4) as figure:
        measure = "adjusted BIC per pixel" if per_pixel else "adjusted BIC"
        axes = figure.add_subplot(xlabel="templates allowed", ylabel=measure)
        for number, size in enumerate(sizes):
            own = [trial for trial in trials if trial.size == size]
            counts = [trial.templates for trial in own]
            values = [trial.bic_per_pixel if per_pixel else trial.bic for trial in own]
            axes.plot(
                counts, values, "o-", c=css(template_colour(number)), label=f"{size:g} pixels"
            )
            if size in kept:
                axes.plot(counts[np.argmax(values)], max(values), "ko", ms=14, mfc="none")
        axes.locator_params("x", integer=True)
        figure.legend(loc="outside right upper", frameon=False)
        return pixels_of(figure)
