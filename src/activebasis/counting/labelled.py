"""Learning a further template from a lesson: from one box, or from many labelled objects."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from activebasis.analysis.pairing import UNPAIRED, pair
from activebasis.appearance.crops import MOST_SHOWN, Crop
from activebasis.arrays import Array
from activebasis.counting.relearn import adapted, search
from activebasis.counting.start import Start, lone_start, recognising
from activebasis.errors import InputError
from activebasis.learning.example import LEAST_PAGE, Example, excerpt, place_examples, shown_in
from activebasis.learning.patches import crops_of_boxes
from activebasis.learning.points import Box, box_around, usual_size
from activebasis.learning.training_set import TrainingSet
from activebasis.reading.pages import Page
from activebasis.search.candidates import Candidates
from activebasis.search.controls import scales_asked, scales_between
from activebasis.search.matches import Matches
from activebasis.teaching.lessons import Pointed, TaughtImage
from activebasis.templates.template import Dictionary, Template

STARTS = 3
"""So many labelled objects are tried as the first example, since one may be odd or hidden."""
CUT = 10.0
"""The flaw of an object that the border cuts. It outweighs all others."""
SHOWN_RANKS = (0.1, 0.55)
"""The network is shown objects between these quantiles of size. They are the smaller ones, since
it finds objects above its crops' size better than those below."""
SMALLEST = 6.0
"""The least equivalent size, in pixels, to which labels widen the range of scales."""


def template_of_example(
    dictionary: Dictionary, example: Example, rivals: Matches, rivals_fit: Array
) -> Template:
    """Return the template of a box. It is not relearned from counted objects that fit it worse."""
    pages, [shown] = place_examples([example], [])
    whole = shown_in(example, example.image.read(), shown.name)  # type: ignore[union-attr]
    tree = KDTree(rivals.centres - (whole.x - shown.x, whole.y - shown.y))
    training = TrainingSet(pages, dictionary.settings, dictionary.colour, dictionary.tones)
    start = lone_start(training, shown)

    def answered(_: int, found: Candidates) -> Array:
        reach = start.template.equivalent_size / 2
        nearest = tree.query(found.matches.centres, distance_upper_bound=reach)[1]
        return np.where(
            found.cues["similarity"] < np.r_[rivals_fit, -1][nearest], 0, found.matches.score
        )

    template = replace(start.template, kind=example.kind or start.template.kind)
    template = adapted(training, template, start.anchors, answered=answered)
    return recognising(training, template, start.shown)


def template_of_labels(
    dictionary: Dictionary, images: Sequence[TaughtImage], labels: Sequence[Pointed], kind: str
) -> Template | None:
    """Return a template of some labelled objects on each image, unless none of them has a shape."""
    pages, marked = [], []
    for image, own in zip(images, labels, strict=True):
        if len(own):
            middle = own.centres[np.linalg.norm(own.centres - own.centres.mean(0), axis=1).argmin()]
            side = max(LEAST_PAGE, 0 if own.sizes is None else 10 * own.sizes.max())
            window, left, top = excerpt(image.pixels, side, tuple(middle))
            own = replace(own, centres=own.centres - (left, top))
            pages.append(Page(window, str(image.page)))
            inside = (own.centres > -1) & (own.centres < window.shape[1::-1])
            marked.append(own[np.flatnonzero(inside.all(1))])
    training = TrainingSet(pages, dictionary.settings, dictionary.colour, dictionary.tones)
    boxes, starts = _boxes(pages, marked), []
    crops = _varied_crops(training, boxes)
    for number, box in _typical(pages, marked, boxes):
        with suppress(InputError):  # It is flat, or too small.
            shown = shown_in(Example(pages[number], box), pages[number].read(), str(pages[number]))
            starts.append(lone_start(training, replace(shown, page=number), crops))
        if len(starts) == STARTS:
            break
    if not starts:
        return None
    size = float(np.median([start.template.equivalent_size for start in starts]))

    def answered(number: int, found: Candidates) -> Array:
        matches, own = found.matches, marked[number]
        reach = own.reach(replace(matches, scale=np.ones(len(matches))), size)
        right = pair(matches.centres, matches.score, own.centres, reach) != UNPAIRED
        return np.asarray(right * (0.99 + 0.01 * matches.score))

    def precision(start: Start) -> float:
        """Return the summed precision at each labelled object that a first template finds."""
        found = search(training, start.template)
        right = np.concatenate([answered(*page) for page in enumerate(found)]) > 0
        right = right[np.argsort(-np.concatenate([f.matches.score for f in found]), kind="stable")]
        return float((np.cumsum(right) / np.arange(1, len(right) + 1))[right].sum())

    start = max(starts, key=precision) if len(starts) > 1 else starts[0]
    template = replace(start.template, kind=kind, scales=_scales_for(start, marked, training))
    template = adapted(training, template, start.anchors, answered=answered, calibrated=False)
    return recognising(training, template, start.shown)


def _boxes(pages: Sequence[Page], marked: Sequence[Pointed]) -> Array:
    """Return rows of page, x, y, width, height, and a flaw: being crowded, or cut by the border."""
    rows = []
    pointed = [
        (p.read(), own.centres) for p, own in zip(pages, marked, strict=True) if own.sizes is None
    ]
    usual = usual_size(pointed) if pointed else 0.0
    for number, (page, own) in enumerate(zip(pages, marked, strict=True)):
        sizes = np.full((len(own), 2), usual) if own.sizes is None else own.sizes
        gaps = KDTree(own.centres).query(own.centres, 2)[0][:, 1] / np.sqrt(sizes.prod(1))
        inside = (own.centres > sizes * 0.6) & (own.centres + sizes * 0.6 < page.shape[::-1])
        flaws = CUT * ~inside.all(1) + np.maximum(1.2 - gaps, 0)
        rows.append(np.c_[np.full(len(own), number), own.centres, sizes, flaws])
    return np.vstack(rows)


def _varied_crops(training: TrainingSet, boxes: Array) -> tuple[Crop, ...]:
    """Return the network's crops of some uncut objects, at even steps between `SHOWN_RANKS`."""
    boxes = boxes[(boxes[:, 5] < CUT) | (boxes[:, 5] >= CUT).all()]
    boxes = boxes[np.argsort(boxes[:, 3:5].prod(1), kind="stable")]
    ranks = np.unique((np.linspace(*SHOWN_RANKS, MOST_SHOWN) * len(boxes)).astype(int))[::-1]
    return crops_of_boxes(training, boxes[ranks, :5].tolist())


def _typical(
    pages: Sequence[Page], marked: Sequence[Pointed], boxes: Array
) -> Iterator[tuple[int, Box]]:
    """Yield (page, box) of some objects: first the uncut, isolated ones of the median size."""
    logs = np.log(boxes[:, 3:5].prod(1)) / 2
    order = np.argsort(np.abs(logs - np.median(logs)) + boxes[:, 5], kind="stable")
    for page, x, y, width, height, _ in boxes[order[: 4 * STARTS]].tolist():
        box = x + 0.5 - width / 2, y + 0.5 - height / 2, width, height
        if marked[int(page)].sizes is None:
            box = box_around(pages[int(page)].read(), (x, y), width) or box
        yield int(page), box


def _scales_for(
    start: Start, marked: Sequence[Pointed], training: TrainingSet
) -> tuple[float, ...]:
    """Return the first template's scales, widened to the labels' unless some were asked for."""
    template, [shown] = start.template, start.shown
    areas = [own.sizes.prod(1) for own in marked if own.sizes is not None]
    if not areas or scales_asked(training.settings):
        return template.scales
    low, high = np.percentile(np.sqrt(np.concatenate(areas) / shown.width / shown.height), (3, 97))
    low, high = max(low, SMALLEST / template.equivalent_size, 0.1), min(high, 10)
    return scales_between(min(low, *template.scales), max(high, *template.scales))
