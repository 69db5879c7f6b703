"""Learning from examples: for each kind, the fewest templates that find all its examples."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from activebasis.counting.detect import detect
from activebasis.counting.method import Counting
from activebasis.counting.negatives import with_negatives
from activebasis.counting.posing import ALIGNING_TRUST
from activebasis.counting.relearn import adapted
from activebasis.counting.start import Start, lone_start, recognising, shared_start
from activebasis.counting.varied import loosened
from activebasis.learning.colour import choose_colour
from activebasis.learning.example import Example, Shown, by_kind, negatives_of, place_examples
from activebasis.learning.fitting import alone, appearance_of
from activebasis.learning.training_set import TrainingSet, usual_tones
from activebasis.parallel import each_thread
from activebasis.progress import steps
from activebasis.reading.pages import Page
from activebasis.search.candidates import Candidates
from activebasis.search.matches import Matches
from activebasis.settings import Settings
from activebasis.templates.template import Template

MANY = 5
"""From this many examples on, a kind starts from the mean of them all."""
FOUND = 0.3
"""An example is found if a match lies within this many of its equivalent sizes."""
ALIKE = 0.7
"""An example joins an earlier example's template if it correlates with it above this."""


def learn_from_examples(
    others: Sequence[Page], examples: Sequence[Example], settings: Settings
) -> Counting:
    """Return the templates of the kinds that some examples show, learned on all the pages."""
    pages, shown = place_examples(examples, others)
    kinds = by_kind(shown)
    colour = choose_colour(settings, [s.pixels for own in kinds.values() for s in own])
    training = TrainingSet(pages, settings, colour, usual_tones(pages, colour))
    starts = _starts(training, kinds)
    if any(appearance_of(start.template).trust < ALIGNING_TRUST for _, start in starts):
        training = TrainingSet(pages, loosened(settings), colour, training.tones)
        starts = _starts(training, kinds)

    def learned(kind: str, start: Start, generalise: bool = True) -> Template:
        refusing = partial(with_negatives, training, negatives=negatives_of(kind, shown))
        template = refusing(replace(start.template, kind=kind))
        # Tightly cropped examples with no other images leave nothing to relearn from.
        if generalise and (others or any(one.has_ground for one in shown)):
            template = adapted(training, template, start.anchors, refusing)
        return recognising(training, template, start.shown)

    templates = [learned(kind, start) for kind, start in steps("Learning", starts)]
    # An example that its class misses is kept as a template of its own.
    waiting = [(kind, one) for kind, own in kinds.items() for one in own if one.has_ground]
    missed = partial(_lost, training, cache(partial(_accepted, training)))
    while lost := missed(templates, waiting):
        waiting = [pair for pair in waiting if pair not in lost]
        for kind, one in lost:
            if missed(templates, [(kind, one)]):
                own = learned(kind, lone_start(training, one), generalise=False)
                templates += [] if missed([*templates, own], [(kind, one)]) else [own]
    return Counting(tuple(templates), training.settings, colour, tones=training.tones)


def _starts(training: TrainingSet, kinds: dict[str, list[Shown]]) -> list[tuple[str, Start]]:
    """Return a first template for each group of a kind's examples that one template can serve."""
    starts = []
    for kind, waiting in kinds.items():
        if len(waiting) >= MANY:
            starts.append((kind, shared_start(training, waiting)))
            continue
        while waiting:
            start = lone_start(training, waiting[0]).joined_by(training, waiting[1:], ALIKE)
            waiting = [one for one in waiting if one not in start.shown]
            starts.append((kind, start))
    return starts


def _accepted(training: TrainingSet, page: int, template: Template) -> Candidates:
    """Return a template's matches above its threshold. Weaker ones suppress no other template's."""
    [found] = training.on(page, partial(detect, dictionary=alone(training, template)))
    return found[found.matches.score >= template.threshold]


def _lost(
    training: TrainingSet,
    accepted: Callable[[int, Template], Candidates],
    templates: Sequence[Template],
    wanted: Sequence[tuple[str, Shown]],
) -> list[tuple[str, Shown]]:
    """Return the examples on which all the templates together accept nothing of their kind.

    Each template searches a page by itself, so that `accepted` can remember what it found.
    """
    model = Counting(tuple(templates), training.settings, training.colour)
    pages = sorted({one.page for _, one in wanted})

    def on(page: int) -> Matches:
        tables = enumerate(each_thread(partial(accepted, page), templates))
        matches, _ = model.one_for_each([own.numbered(n, model.most_strokes) for n, own in tables])
        return matches[matches.score >= model.thresholds[matches.template]]

    found = dict(zip(pages, each_thread(on, pages), strict=True))

    def is_found(kind: str, one: Shown) -> bool:
        matches = found[one.page]
        gaps = np.hypot(matches.x - one.x, matches.y - one.y) / (one.width * one.height) ** 0.5
        return any(templates[index].kind == kind for index in matches.template[gaps < FOUND])

    return [(kind, one) for kind, one in wanted if not is_found(kind, one)]
