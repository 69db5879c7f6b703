"""Which discovered templates are variants of one object."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from activebasis.learning.album import Album
from activebasis.learning.draft import Draft
from activebasis.learning.rivalry import CHANCE, explained
from activebasis.search.encode import encode
from activebasis.search.matches import Matches
from activebasis.templates.template import Dictionary, Template

VARIANT = 0.7
"""A variant's objects get at least this share of their score from the earlier template too."""
DISTINCT = 4.0
"""Unless they lose this many times their own spread: rigid shapes differ by little, but surely."""


def name_kinds(
    album: Album, drafts: Sequence[Draft], templates: Sequence[Template]
) -> list[Template]:
    """Return the drafts' finished templates by kind, from the one that wins most clear outline."""
    founders: list[int] = []
    for index, draft in enumerate(drafts):
        shares = [_share(earlier, draft) for earlier in drafts[:index]]
        founders.append(founders[np.argmax(shares)] if max(shares, default=0) > VARIANT else index)
    order = sorted(set(founders))
    if len(order) > 1:
        dictionary = Dictionary(tuple(templates), album.settings, album.colour)
        won = Matches.join(album.map(partial(encode, dictionary=dictionary)))
        worth = np.array([draft.template.girth * draft.clarity for draft in drafts])
        evidence = np.maximum(won.score - CHANCE, 0) * won.scale * worth[won.template]
        merits = np.bincount(np.array(founders)[won.template], evidence, len(drafts))
        order.sort(key=lambda founder: -merits[founder])
    return [
        replace(template, kind=f"shape-{number}")
        for number, kind in enumerate(order)
        for template, founder in zip(templates, founders, strict=True)
        if founder == kind
    ]


def _share(earlier: Draft, draft: Draft) -> float:
    """Return the share of their score that a draft's objects get from an earlier template."""
    own, other = (explained([d], draft.learned, draft.template.girth) for d in (draft, earlier))
    surely_worse = np.median(own - other) > DISTINCT * (own.std() + 0.005)
    return 0.0 if surely_worse else float(np.median(other) / (np.median(own) + 1e-9))
