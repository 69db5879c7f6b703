"""Discovering what repeats: templates grown one at a time from the most promising seeds."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from activebasis.learning.discovery.assorted import in_any_hue
from activebasis.learning.discovery.draft import Draft, survey
from activebasis.learning.discovery.framing import endedness, reframed
from activebasis.learning.discovery.kinds import by_kind, named
from activebasis.learning.discovery.lookalikes import told_apart
from activebasis.learning.discovery.noise import beats_noise, noise_like
from activebasis.learning.discovery.novelty import convincing, exhausted
from activebasis.learning.discovery.palette import with_palette
from activebasis.learning.discovery.refine import FIRST_CROPS, relearn, surest
from activebasis.learning.discovery.rivalry import OWN_SHARE, explained, merit, won
from activebasis.learning.discovery.seeds import Seeds, find_seeds
from activebasis.learning.discovery.texture import is_texture
from activebasis.learning.fitting import blank_template, fit_template
from activebasis.learning.greedy import grow
from activebasis.learning.level_lines import inscribed_circles, level_lines
from activebasis.learning.patches import best_of_each
from activebasis.learning.training_set import TrainingSet
from activebasis.parallel import each_thread
from activebasis.templates.template import Template

LINE_SEEDS, CIRCLE_SEEDS = (10, 3), (2, 1)
"""Seeds tried for the first template, and added for each later one. A circle is tried only if
it is as promising as the last line."""
RIVALS = 3
"""The best of all that have been tried, which are then relearned."""
LEEWAY = 0.7
"""A sprout has seen few objects, so it shows only about this share of its merit."""
SIZE_DOUBT = 0.5
"""In log size. Framing may take a draft away from the size that was given, at this cost."""
MOST_TEMPLATES = 8
GOLDEN_ANGLE = 137.5
"""Any number of its multiples are spread evenly round a circle."""


def discover(
    training: TrainingSet, size: float | None, count: int | None, rng: np.random.Generator
) -> list[Template]:
    """Return the templates of what recurs, the best kind first; `count` of them, if given."""
    lines, circles = (
        find_seeds(training, trace, size) for trace in (level_lines, inscribed_circles)
    )
    salt, tried = int(rng.integers(2**32)), list[Draft]()
    noise = None if count else noise_like(training, rng)

    def worthwhile(frozen: Sequence[Draft], draft: Draft, leeway: float = 1.0) -> bool:
        return merit(frozen, draft) > 0 if count else convincing(frozen, draft, leeway)

    def rank(frozen: Sequence[Draft], draft: Draft) -> float:
        misfit = np.log(draft.template.size / size) if size else 0.0
        return merit(frozen, draft) * math.exp(-((misfit / SIZE_DOUBT) ** 2))

    def propose(frozen: Sequence[Draft]) -> list[Draft]:
        if not count and exhausted(frozen):
            return []
        closed = lines.promising(frozen, LINE_SEEDS[bool(frozen)])
        least = min(closed.values(), default=0)
        touching = circles.promising(frozen, CIRCLE_SEEDS[bool(frozen)], least)
        chosen = [(lines, seed) for seed in closed] + [(circles, seed) for seed in touching]
        tried.extend(each_thread(lambda pick: _sprout(training, frozen, salt, *pick), chosen))
        hopeful = [draft for draft in tried if worthwhile(frozen, draft, LEEWAY)]
        return sorted(hopeful, key=lambda draft: -rank(frozen, draft))[:RIVALS]

    def improve(frozen: Sequence[Draft], draft: Draft) -> tuple[Draft, float] | None:
        again = _relearned(
            training, frozen, _reanchored(frozen, draft), training.settings.sketch.crops
        )
        # More crops can blur an outline until it no longer closes, but not invent clear members.
        if again.members > draft.clarity or merit(frozen, again) > LEEWAY * merit(frozen, draft):
            draft = again
        if (count or 1) == 1:  # Whoever asks for several templates may mean the colours.
            draft = in_any_hue(training, draft)
        if worthwhile(frozen, draft) and (noise is None or beats_noise(draft, noise)):
            return draft, rank(frozen, draft)
        return None

    survivors = [1] * max(training.settings.learning.iterations - 1, 1)
    drafts = grow(propose, improve, survivors, count or MOST_TEMPLATES)
    if count:
        return named(training, by_kind(drafts), least=0)
    objects = [not texture for texture in each_thread(partial(is_texture, training), drafts)]
    return named(training, told_apart(training, by_kind(list(compress(drafts, objects)))), least=2)


def _sprout(
    training: TrainingSet, frozen: Sequence[Draft], salt: int, seeds: Seeds, seed: int
) -> Draft:
    """Return the draft of a seed and its closest relatives.

    Seeds cannot be judged alone: the larger an object, the less it resembles any one other.
    """
    anchors, extent = seeds.example(seed)
    template = fit_template(training, blank_template(training, *extent), anchors)
    template = with_palette(training, template, anchors, np.random.default_rng((salt, seed)))
    lone = Draft(template, anchors, anchors, survey(training, template))
    if seeds.trace is inscribed_circles:
        # A disc fits at any angle, so its matches would line up their neighbours instead.
        spun = [replace(own, angle=GOLDEN_ANGLE * np.arange(len(own))) for own in lone.found]
        lone = replace(lone, found=spun)
    return _relearned(training, frozen, lone, FIRST_CROPS)


def _reanchored(frozen: Sequence[Draft], draft: Draft) -> Draft:
    """Return a draft that has let go of its seed, if a frozen template explains that as well."""
    rival = explained(frozen, draft.anchors, draft.template.equivalent_size).item()
    heirs = best_of_each(won(frozen, draft), 1)
    lost = rival > draft.anchor_score - OWN_SHARE / sum(map(len, draft.learned))
    return replace(draft, anchors=heirs) if lost and any(map(len, heirs)) else draft


def _relearned(training: TrainingSet, frozen: Sequence[Draft], draft: Draft, crops: int) -> Draft:
    """Return a draft learned again from the surest matches that it wins, and framed anew."""
    draft = relearn(
        training, *reframed(training, draft, surest(training, draft, won(frozen, draft), crops))
    )
    return replace(draft, clarity=draft.clarity * endedness(training, draft))
