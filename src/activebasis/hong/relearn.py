"""Sketching each template anew from the patches that it covers (Hong et al., §3.3, step II)."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from activebasis.hong.method import Hong
from activebasis.learning.patches import best_of_each, crops_by_template
from activebasis.learning.training_set import TrainingSet
from activebasis.parallel import each_thread
from activebasis.search.matches import Matches
from activebasis.settings import Settings
from activebasis.templates.sketch import Sketch
from activebasis.templates.strokes import sketch_strokes

PAPER_WINDOW = 100


def relearn(
    training: TrainingSet,
    dictionary: Hong,
    encodings: Sequence[Matches],
    min_patches: int = 1,
    *,
    prune: bool,
    choose: Callable[[Sequence[Matches], int], list[Matches]] = best_of_each,
) -> Hong:
    """Return each template sketched anew from its patches (step II), unless it has too few."""
    settings = dictionary.settings
    used = np.bincount(Matches.join(encodings).template)
    chosen = choose(encodings, settings.sketch.crops)
    crops = crops_by_template(
        training, dictionary, chosen, settings.learning.window or PAPER_WINDOW
    )
    kept = [index for index in crops if used[index] >= min_patches]
    sketches = each_thread(lambda i: sketch_strokes(crops.pop(i), settings, prune=prune), kept)
    if settings.learning.centred:
        sketches = [s and _centred(s) for s in sketches]
    learned = [(dictionary.templates[i], s) for i, s in zip(kept, sketches, strict=True) if s]
    templates = tuple(
        replace(old, strokes=strokes, threshold=break_even(strokes, settings), kind=f"shape-{i}")
        for i, (old, strokes) in enumerate(learned)
    )
    return replace(dictionary, templates=templates)


def remembered(dictionary: Hong) -> Hong:
    """Return the dictionary with each template's present strokes added to its history."""
    templates = (replace(t, history=(*t.history, t.strokes)) for t in dictionary.templates)
    return replace(dictionary, templates=tuple(templates))


def break_even(strokes: Sketch, settings: Settings) -> float:
    """Return the score at which the log-likelihood ratio just pays nγ (step I.3)."""
    cost = (strokes.log_z + settings.sketch.min_gain).sum()
    return float(np.clip(cost / (strokes.weight.sum() * settings.strokes.saturation), 0, 1))


def _centred(strokes: Sketch) -> Sketch:
    """Put the origin amid the heavier strokes, so that the next window takes in what this cut."""
    heavy = strokes[strokes.weight >= np.median(strokes.weight)]
    dx, dy = (round((axis.min() + axis.max()) / 2) for axis in (heavy.dx, heavy.dy))
    return replace(strokes, dx=strokes.dx - dx, dy=strokes.dy - dy)
