"""Discovery: a greedy search for the dictionary with the highest objective.

It follows Hong et al. (§3.3) within a template, and Kortylewski et al. (§3.3) across templates.
"""

from collections.abc import Iterator
from functools import partial

from activebasis.counting.discovery.hypothesis import Hypothesis, relearned, seeded
from activebasis.counting.discovery.kinds import Kinds, finished, members_of
from activebasis.counting.discovery.objective import objective, shares_left, unexplained
from activebasis.counting.discovery.seeds import Seeds, find_seeds
from activebasis.learning.training_set import TrainingSet
from activebasis.parallel import each_thread
from activebasis.progress import steps
from activebasis.templates.template import Template

SEEDS = (4, 2)
"""Seeds tried for the first template, and for each later one."""
RELEARNINGS, MOST_TEMPLATES = 2, 8
TIE = 0.02
"""A relearned template is kept if it loses less than this share of the objective, since its sketch
has less clutter."""


def discover(training: TrainingSet, size: float | None, count: int | None) -> list[Template]:
    """Return the templates of what recurs, the best kind first; `count` of them, if given."""
    seeds, worth = find_seeds(training, size), partial(objective, training)
    kinds: Kinds = []
    for _ in steps("Learning", range(count or MOST_TEMPLATES)):
        if (new := best_addition(training, seeds, kinds)) is None:
            break
        if count:
            kinds = max(with_added(kinds, new), key=worth)
            continue
        moves = [kinds, *with_added(kinds, new)]
        moves += [move for fewer in with_one_dropped(kinds) for move in with_added(fewer, new)]
        if (best := max(moves, key=worth)) is kinds:
            break
        kinds = max([best, *with_one_dropped(best)], key=worth)
    return finished(sorted(kinds, key=lambda kind: worth([kind]), reverse=True))


def with_added(kinds: Kinds, new: Hypothesis) -> Iterator[Kinds]:
    """Yield the dictionaries with a hypothesis as a kind of its own, and merged into each kind."""
    yield [*kinds, [new]]
    for merged in kinds:
        yield [[*kind, new] if kind is merged else kind for kind in kinds]


def with_one_dropped(kinds: Kinds) -> Iterator[Kinds]:
    """Yield the dictionaries that lack one hypothesis."""
    for dropped in members_of(kinds):
        yield [rest for kind in kinds if (rest := [one for one in kind if one is not dropped])]


def best_addition(training: TrainingSet, seeds: Seeds, frozen: Kinds) -> Hypothesis | None:
    """Return the best hypothesis from the unexplained seeds, relearned while it improves."""

    def worth(one: Hypothesis) -> float:
        return objective(training, [*frozen, [one]])

    members = members_of(frozen)
    chosen = seeds.promising(unexplained(training, members, seeds), SEEDS[bool(frozen)])
    best = max(each_thread(partial(seeded, training, seeds), chosen), key=worth, default=None)
    if best is None:
        return None
    for _ in range(min(training.settings.learning.iterations, RELEARNINGS)):
        shares = shares_left(training, members, best)
        again = relearned(training, seeds, best, shares, training.settings.sketch.crops)
        before, after = worth(best), worth(again)
        best = again if after > before - TIE * abs(before) else best
        if after <= before:
            break
    return best
