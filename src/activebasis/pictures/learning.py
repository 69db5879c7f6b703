"""How a dictionary was learned: templates emerging (Hong et al., Fig. 7) and the BIC (Fig. 8)."""

import cv2
import numpy as np

from activebasis.arrays import Array
from activebasis.pictures.pen import draw_lines, template_colour, write
from activebasis.pictures.sketch import captioned, draw_strokes, stacked
from activebasis.templates.sketch import Sketch
from activebasis.templates.template import Dictionary

STAGES = (1, 3, 5, 10, 20, 30)
"""The numbers of strokes in Fig. 7(b), before the whole template."""
TILE = 130
REPORTED = 4
"""Templates whose emergence the report shows."""
CHART = (340, 560)
PLOT = np.array([[90, 290], [440, 30]])
"""The x and y of the chart's origin and of its far corner."""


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
    sizes = np.array([trial.size for trial in trials])
    per_pixel = np.ptp(sizes) > 0
    values = np.array([(t.templates, t.bic_per_pixel if per_pixel else t.bic) for t in trials])
    low, high = np.array([0.5, min(values[:, 1].min(), 0)]), values.max(0) + np.array([0.5, 1e-9])
    points = PLOT[0] + (values - low) / (high - low) * (PLOT[1] - PLOT[0])
    (left, bottom), (right, top) = PLOT.tolist()
    picture = np.full((*CHART, 3), 255, np.uint8)
    draw_lines(picture, [np.array([[left, top], [left, bottom], [right, bottom]])], (0, 0, 0), 1)
    write(picture, "adjusted BIC" + " per pixel" * bool(per_pixel), (8, top - 14))
    write(picture, "templates allowed", ((left + right) // 2 - 65, bottom + 42))
    for value, y in zip(np.linspace(low[1], high[1], 5), np.linspace(bottom, top, 5), strict=True):
        write(picture, f"{value:.3g}" if per_pixel else f"{value:,.0f}", (8, round(y) + 5))
    for count, x in dict(zip(values[:, 0], points[:, 0], strict=True)).items():
        write(picture, f"{count:g}", (round(x) - 5, bottom + 20))
    for number, size in enumerate(np.unique(sizes)):
        own, colour = points[sizes == size], template_colour(number)
        draw_lines(picture, [own], colour, 2)
        draw_lines(picture, np.stack([own, own], axis=1), colour, 8)
        write(picture, f"{size:g} pixels", (right + 15, top + 20 * number + 10), colour)
        if size in kept:
            best = np.rint(own[own[:, 1].argmin()]).astype(int).tolist()
            cv2.circle(picture, best, 10, (0, 0, 0), 1, cv2.LINE_AA)
    return picture
