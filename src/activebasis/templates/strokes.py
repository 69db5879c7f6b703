"""From aligned crops of stroke responses to a weighted sketch (Hong et al., §2.5 and §3.2)."""

from itertools import islice

import numpy as np

from activebasis.arrays import Array
from activebasis.maps.layer import TOP
from activebasis.settings import Settings
from activebasis.strokes.background import weight_table
from activebasis.strokes.gabor import stroke_layer
from activebasis.templates.shared_sketch import shared_sketch
from activebasis.templates.sketch import Sketch


def sketch_strokes(
    crops: Array,
    settings: Settings,
    allowed: Array | None = None,
    *,
    prune: bool = True,
    least: int = 0,
) -> Sketch | None:
    """Return the strokes that crops share, or None if they share none.

    With `prune`, stop at the first stroke whose mean gain is under γ (3.6), once there are
    `least` strokes.
    """
    table = weight_table(settings.strokes.background, settings.strokes.saturation)
    picks = shared_sketch(crops, stroke_layer(settings.strokes), allowed)
    strokes: list[tuple[int, float, float, float, float]] = []
    for channel, dy, dx, code in islice(picks, settings.sketch.strokes):
        mean = code * settings.strokes.saturation / TOP
        weight, log_z = table.fit(mean, settings.sketch.max_weight)
        weak = len(strokes) >= least and weight * mean - log_z < settings.sketch.min_gain
        if weight == 0 or (prune and weak):
            break
        strokes.append((channel, float(dy), float(dx), weight, log_z))
    return Sketch(*map(np.array, zip(*strokes, strict=True))) if strokes else None
