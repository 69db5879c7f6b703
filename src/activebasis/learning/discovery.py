"""Discovering what repeats: templates grown one at a time from the most promising seeds."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from activebasis.learning.acceptance import finish
from activebasis.learning.album import Album
from activebasis.learning.draft import Draft, survey
from activebasis.learning.fitting import (
    blank_template,
    fit_template,
    with_palette,
)
from activebasis.learning.framing import reframed, shared_outline
from activebasis.learning.greedy import grow
from activebasis.learning.kinds import name_kinds
from activebasis.learning.noise import beats_noise, noise_like
from activebasis.learning.patches import best_of_each
from activebasis.learning.refine import FIRST_CROPS, relearn, surest
from activebasis.learning.rivalry import convincing, explained, merit, won
from activebasis.learning.seeds import Seeds, find_seeds
from activebasis.parallel import each_thread
from activebasis.templates.template import Template

FIRST_SEEDS, LATER_SEEDS = 10, 3
"""Seeds tried for the first template, and added for each later one."""
FIRST_RIVALS, LATER_RIVALS = 5, 3
"""The best of all that have been tried, which are then relearned."""
UNLEARNED_LEEWAY = 0.4
"""A seed's template has seen one object, so it shows only about this share of its merit."""
MOST_TEMPLATES = 8


def discover(
    album: Album, size: float | None, count: int | None, rng: np.random.Generator
) -> list[Template]:
    """Return the templates of what recurs, the best kind first; `count` of them, if given."""
    seeds, noise, salt = find_seeds(album, size), noise_like(album, rng), int(rng.integers(2**32))
    untried, tried = np.ones(sum(map(len, seeds.placed))), list[Draft]()

    def worthwhile(frozen: Sequence[Draft], draft: Draft, leeway: float = 1.0) -> bool:
        return merit(frozen, draft) > 0 if count else convincing(frozen, draft, leeway)

    def propose(frozen: Sequence[Draft]) -> list[Draft]:
        fresh, rivals = (LATER_SEEDS, LATER_RIVALS) if frozen else (FIRST_SEEDS, FIRST_RIVALS)
        chosen = seeds.promising(explained(frozen, seeds.placed, 1.0), untried, fresh)
        tried.extend(each_thread(partial(_sprout, album, seeds, salt), chosen))
        best = sorted(tried, key=lambda draft: -merit(frozen, draft))[:rivals]
        return [draft for draft in best if worthwhile(frozen, draft, UNLEARNED_LEEWAY)]

    def improve(frozen: Sequence[Draft], draft: Draft) -> tuple[Draft, float] | None:
        first = draft.learned is draft.anchors
        matches = surest(
            album, draft, won(frozen, draft), FIRST_CROPS if first else album.settings.sketch.crops
        )
        draft = relearn(album, *reframed(album, draft, matches))
        if worthwhile(frozen, draft, 0.7 if first else 1) and (
            first or count or beats_noise(draft, noise)
        ):
            return draft, merit(frozen, draft)
        return None

    survivors = [2] + [1] * max(album.settings.learning.iterations - 2, 1)
    drafts = grow(propose, improve, survivors, count or MOST_TEMPLATES)
    return name_kinds(album, drafts, each_thread(partial(finish, album), drafts))


def _sprout(album: Album, seeds: Seeds, salt: int, seed: int) -> Draft:
    """Return the draft of one seed, as if it were an example."""
    anchors, extent = seeds.example(seed)
    template = fit_template(album, blank_template(album, *extent), anchors)
    template = with_palette(album, template, anchors, np.random.default_rng((salt, seed)))
    found = survey(album, template)
    best = best_of_each(found, FIRST_CROPS) if any(map(len, found)) else anchors
    return Draft(
        template, anchors, anchors, found, clarity=shared_outline(album, template, best)[-1]
    )
