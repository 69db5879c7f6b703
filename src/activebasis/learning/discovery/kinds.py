"""Which discovered templates are variants of one object."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from activebasis.learning.discovery.acceptance import CLEAR_CUT, best_score, finish
from activebasis.learning.discovery.draft import Draft
from activebasis.learning.discovery.rivalry import doubt, evidence, explained
from activebasis.learning.training_set import TrainingSet
from activebasis.parallel import each_thread
from activebasis.search.encode import encode
from activebasis.search.matches import Matches
from activebasis.templates.template import Dictionary, Template

VARIANT = 0.6
"""A variant's objects get at least this share of their score from the earlier template too."""
DISTINCT = 4.0
"""Unless they lose this many times their own spread: rigid shapes differ by little, but surely."""


Kind = list[Draft]
"""The variants of one object, in the order in which they were learned."""


def by_kind(drafts: Sequence[Draft]) -> list[Kind]:
    """Put each draft with the earlier one that it is a variant of, or else in a kind of its own."""
    kinds: list[Kind] = []
    for draft in drafts:
        shares = [max(_share(earlier, draft) for earlier in kind) for kind in kinds]
        if max(shares, default=0) > VARIANT:
            kinds[np.argmax(shares)].append(draft)
        else:
            kinds.append([draft])
    return kinds


def named(training: TrainingSet, kinds: Sequence[Kind], least: int) -> list[Template]:
    """Return the finished templates, from the kind that wins most clear outline downwards.

    A kind that wins fewer than the `least` objects is left out.
    """
    drafts = [draft for kind in kinds for draft in kind]
    owner = np.repeat(np.arange(len(kinds)), [len(kind) for kind in kinds]).astype(int)
    templates, order = each_thread(partial(finish, training), drafts), list(range(len(kinds)))
    # A variant is there for what it fits well. Leniency in each would add up their false matches.
    for index in np.flatnonzero(np.diff(owner) == 0) + 1:
        strict = round(CLEAR_CUT * best_score(drafts[index].found), 3)
        templates[index] = replace(
            templates[index], threshold=max(templates[index].threshold, strict)
        )
    if len(kinds) > 1 or (kinds and least):
        dictionary = Dictionary(tuple(templates), training.settings, training.colour)
        won = Matches.join(training.map(partial(encode, dictionary=dictionary)))
        worth = [evidence(d, [won[won.template == i]]).sum() for i, d in enumerate(drafts)]
        counts = np.bincount(owner[won.template], minlength=len(kinds))
        ranked = np.argsort(-np.bincount(owner, worth), kind="stable")
        order = [kind for kind in ranked if counts[kind] >= least]
    return [
        replace(templates[index], kind=f"shape-{number}")
        for number, kind in enumerate(order)
        for index in np.flatnonzero(owner == kind)
    ]


def _share(earlier: Draft, draft: Draft) -> float:
    """Return the share of their score that a draft's objects get from an earlier template."""
    own, other = (
        explained([d], draft.learned, draft.template.equivalent_size) for d in (draft, earlier)
    )
    surely_worse = doubt(draft) < 0.5 and np.median(own - other) > DISTINCT * (own.std() + 0.005)
    return 0.0 if surely_worse else float(np.median(other) / (np.median(own) + 1e-9))
