"""Which discovered templates are variants of one object."""

from collections.abc import Sequence

import numpy as np

from activebasis.learning.draft import Draft
from activebasis.learning.rivalry import explained, merit

VARIANT = 0.7
"""A variant's objects get at least this share of their score from the earlier template too."""
DISTINCT = 4.0
"""Unless they lose this many times their own spread: rigid shapes differ by little, but surely."""


def kinds_of(drafts: Sequence[Draft]) -> list[int]:
    """Return each draft's kind, numbered from the most convincing."""
    founders: list[int] = []
    for index, draft in enumerate(drafts):
        shares = [_share(earlier, draft) for earlier in drafts[:index]]
        founders.append(founders[np.argmax(shares)] if max(shares, default=0) > VARIANT else index)
    merits = (
        np.bincount(founders, [merit(drafts[:i], draft) for i, draft in enumerate(drafts)])
        if drafts
        else np.zeros(0)
    )
    order = sorted(set(founders), key=lambda founder: -merits[founder])
    return [order.index(founder) for founder in founders]


def _share(earlier: Draft, draft: Draft) -> float:
    """Return the share of their score that a draft's objects get from an earlier template."""
    own, other = (explained([d], draft.learned, draft.template.girth) for d in (draft, earlier))
    surely_worse = np.median(own - other) > DISTINCT * (own.std() + 0.005)
    return 0.0 if surely_worse else float(np.median(other) / (np.median(own) + 1e-9))
