"""Discovering what repeats: templates grown one at a time from the most promising seeds."""

import math
from collections.abc import Sequence
from functools import partial

from activebasis.counting.discovery.hypothesis import Hypothesis, relearned, seeded
from activebasis.counting.discovery.kinds import by_kind, finished
from activebasis.counting.discovery.lookalikes import told_apart
from activebasis.counting.discovery.objective import explained, gain, shares_left, worth
from activebasis.counting.discovery.seeds import Seeds, find_seeds
from activebasis.counting.relearn import FIRST_CROPS
from activebasis.learning.greedy import grow
from activebasis.learning.level_lines import figure_lines, inscribed_circles
from activebasis.learning.training_set import TrainingSet
from activebasis.parallel import each_thread
from activebasis.templates.template import Template

LINE_SEEDS, CIRCLE_SEEDS = (8, 3), (2, 0)
"""Seeds tried for the first template, and added for each later one."""
RIVALS = 2
"""The best of all that have been tried, which are then relearned."""
HOPE = 0.12
"""The confidence from which they are, for the first template."""
SIZE_DOUBT = 0.5
"""In log size. Framing may take a hypothesis away from the size that was given, at this cost."""
MOST_TEMPLATES = 8


def discover(training: TrainingSet, size: float | None, count: int | None) -> list[Template]:
    """Return the templates of what recurs, the best kind first; `count` of them, if given."""
    lines, circles = (find_seeds(training, t, size) for t in (figure_lines, inscribed_circles))
    tried: list[Hypothesis] = []

    def value(frozen: Sequence[Hypothesis], one: Hypothesis) -> float:
        misfit = math.log(one.template.size / size) / SIZE_DOUBT if size else 0.0
        return worth(training, frozen, one) * math.exp(-(misfit**2))

    def pays(frozen: Sequence[Hypothesis], one: Hypothesis) -> bool:
        return (worth if count else gain)(training, frozen, one) > 0

    def rivals(frozen: Sequence[Hypothesis]) -> list[Hypothesis]:
        tried.extend(sprouts(training, frozen, lines, circles))
        # The first template may be doubtful until it has been learned from more.
        hopeful = [
            one for one in tried if pays(frozen, one) or (not frozen and one.confidence > HOPE)
        ]
        return sorted(hopeful, key=partial(value, frozen), reverse=True)[:RIVALS]

    def improve(frozen: Sequence[Hypothesis], one: Hypothesis) -> tuple[Hypothesis, float] | None:
        shares, crops = shares_left(training, frozen, one), training.settings.sketch.crops
        again = relearned(training, one, shares, crops, lines.placed)
        # More crops blur a template, but make it steadier.
        both = (again, one) if value(frozen, again) > 0.8 * value(frozen, one) else (one,)
        return next(((best, value(frozen, best)) for best in both if pays(frozen, best)), None)

    rounds = [1] * max(training.settings.learning.iterations - 2, 1)
    kinds = by_kind(training, grow(rivals, improve, rounds, count or MOST_TEMPLATES))
    return finished(training, kinds if count else told_apart(training, kinds, lines.placed))


def sprouts(
    training: TrainingSet, frozen: Sequence[Hypothesis], lines: Seeds, circles: Seeds
) -> list[Hypothesis]:
    """Return the hypotheses of the most promising seeds, learned from their nearest neighbours."""

    def sprout(seeds: Seeds, seed: int) -> Hypothesis:
        lone = seeded(training, *seeds.example(seed))
        shares = shares_left(training, frozen, lone)
        return relearned(training, lone, shares, FIRST_CROPS, lines.placed)

    chosen = [
        (seeds, seed)
        for seeds, counts in ((lines, LINE_SEEDS), (circles, CIRCLE_SEEDS))
        for seed in seeds.promising(explained(training, frozen, seeds.placed), counts[bool(frozen)])
    ]
    return [one for one in each_thread(lambda pick: sprout(*pick), chosen) if one.cues]
