"""Discovery: greedily adding or replacing templates while the objective rises."""

from collections.abc import Iterator, Sequence
from functools import partial

from activebasis.counting.discovery.hypothesis import Hypothesis, relearned, seeded
from activebasis.counting.discovery.kinds import by_kind, finished
from activebasis.counting.discovery.lookalikes import told_apart
from activebasis.counting.discovery.objective import objective, shares_left, unexplained
from activebasis.counting.discovery.seeds import Seeds, find_seeds
from activebasis.learning.training_set import TrainingSet
from activebasis.parallel import each_thread
from activebasis.progress import steps
from activebasis.templates.template import Template

SEEDS = (3, 2)
"""Seeds tried for the first template, and for each later one."""
RELEARNINGS, MOST_TEMPLATES = 2, 8
TIE = 0.02
"""A relearned template is kept if it loses less than this share of the objective, since its sketch
has less clutter."""


def discover(training: TrainingSet, size: float | None, count: int | None) -> list[Template]:
    """Return the templates of what recurs, the best kind first; `count` of them, if given."""
    seeds, worth = find_seeds(training, size), partial(objective, training)
    members: list[Hypothesis] = []
    for _ in steps("Learning", range(count or MOST_TEMPLATES)):
        if (new := best_addition(training, seeds, members)) is None:
            break
        options = [[*members, new]] if count else [members, *with_one_more(members, new)]
        if (best := max(options, key=worth)) is members:
            break
        members = best
    kinds = by_kind(training, members)
    kinds = kinds if count else told_apart(training, seeds, kinds)
    return finished(sorted(kinds, key=worth, reverse=True))


def with_one_more(members: Sequence[Hypothesis], new: Hypothesis) -> Iterator[list[Hypothesis]]:
    """Yield the dictionaries with a hypothesis added, and with it in the place of each member."""
    yield [*members, new]
    for dropped in members:
        yield [new if one is dropped else one for one in members]


def best_addition(
    training: TrainingSet, seeds: Seeds, frozen: Sequence[Hypothesis]
) -> Hypothesis | None:
    """Return the best hypothesis from the unexplained seeds, relearned while it improves."""

    def worth(one: Hypothesis) -> float:
        return objective(training, [*frozen, one])

    chosen = seeds.promising(unexplained(training, frozen, seeds), SEEDS[bool(frozen)])
    best = max(each_thread(partial(seeded, training, seeds), chosen), key=worth, default=None)
    if best is None:
        return None
    for _ in range(min(training.settings.learning.iterations, RELEARNINGS)):
        shares = shares_left(training, frozen, best)
        again = relearned(training, seeds, best, shares, training.settings.sketch.crops)
        before, after = worth(best), worth(again)
        best = again if after > before - TIE * abs(before) else best
        if after <= before:
            break
    return best
