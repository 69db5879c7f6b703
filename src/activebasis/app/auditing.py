"""The audit on the page: drawing its windows, and the total that a person's counts give."""

from functools import reduce
from typing import Any
from uuid import uuid4

import numpy as np
import shapely

from activebasis.analysis.audit import Surveyed, draw_audit
from activebasis.api.audits import BY_SLICE, audit_methods
from activebasis.api.provenance import digest
from activebasis.app.edits import Survey
from activebasis.app.results import Summary
from activebasis.app.workspace import Workspace
from activebasis.errors import require


def start_audit(space: Workspace, windows: int) -> None:
    """Draw windows on the images that are counted, and keep them as an edit."""
    with space.lock:
        results = list(map(space.result_of, space.counted))
        require(all(results), "an audit begins once every image is counted")
        summaries = [one for one in results if one and not one.problem]
        require(summaries, "no image is counted, so there is nothing to audit")
        for image in space.counted:
            require(not space.search_of(image).stack, f"{image.page.name}: {BY_SLICE}")
        # Another audit of the same counts must be a new sample.
        seed = sum(isinstance(edit, Survey) for edit in space.history.done)
        drawn = draw_audit([_surveyed(space, summary) for summary in summaries], windows, seed)
        keys = [summary.search.image for summary in summaries]
        space.edit(Survey(uuid4().hex, drawn, keys, _scope(space)))


def _surveyed(space: Workspace, summary: Summary) -> Surveyed:
    found = summary.search.objects(space.store)
    centres = np.reshape([(mark.x, mark.y) for mark in found.marks if mark.accepted], (-1, 2))
    # A ring inside another is a hole.
    regions = {
        name: reduce(shapely.symmetric_difference, shapely.make_valid([*map(shapely.Polygon, own)]))
        for name, own in found.edges
    }
    return Surveyed(found.shape, centres, summary.doubtful, found.size, regions)


def _scope(space: Workspace) -> str:
    """Return a digest of the images, regions and rules. An audit holds for any model."""
    regions = [(image.key, space.search_of(image).region) for image in space.counted]
    return digest((sorted(regions), sorted(space.history.rules().items())))


def audit_of(space: Workspace) -> dict[str, Any] | None:
    """Return the latest audit as the page shows it."""
    survey, tallies = space.history.audit
    if not survey:
        return None
    drawn, counts = survey.audit, [tally.count for tally in tallies if tally]
    estimate = drawn.estimate(counts) if len(counts) == len(tallies) else None
    return {
        "id": survey.id,
        "windows": [
            {"image": survey.images[window.index], "box": window.box, "tally": tally}
            for window, tally in zip(drawn.windows, tallies, strict=True)
        ],
        "found": drawn.found,
        "total": estimate and str(estimate),
        "methods": estimate and audit_methods(drawn, estimate),
        "outdated": survey.scope != _scope(space),
    }
